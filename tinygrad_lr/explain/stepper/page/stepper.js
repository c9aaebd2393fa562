// The stepper: it carries out each action, and then shows the current step.

const PLAY_PAUSE_MS = 1800;

class Stepper {
  constructor(root, data) {
    this.root = root;
    this.data = data;
    this.alone = document.body.classList.contains("tl-page"); // then the keyboard and the address are ours
    this.timeline = new Timeline(data.steps);
    this.practice = new Practice(() => this.show());
    this.player = new Player(root, () => this.tick());
    this.chosen = null; // the node that was clicked
    this.opened = null; // the fold that was opened from it
    this.layer = null; // the layer that lies open
    this.build();
    (this.alone ? document.documentElement : root).addEventListener("keydown", (event) => this.onKey(event));
    if (this.alone) window.addEventListener("hashchange", () => this.followAddress());
    new ResizeObserver(() => requestAnimationFrame(() => numberWrappedColumns(root))).observe(root);
    this.followAddress();
  }

  build() {
    const { data } = this;
    const act = (action, target) => this.act(action, target);
    const choose = (node) => act("choose", node);
    this.controls = new Controls(data, act);
    this.overview = new Stage(element("div", "tl-stage tl-overview"), choose);
    this.inside = new Stage(element("div", "tl-stage tl-inside"), choose, button("↑ Go back out", () => act("leave")));
    this.panel = Object.assign(element("section", "tl-step"), { ariaLive: "polite" });
    this.inspector = Object.assign(element("section", "tl-inspector"), { ariaLabel: "The chosen node" });
    const alerts = data.alerts.map(([index, text]) => button(text, () => act("jump", index), "Go to this step"));
    const stages = element("div", "tl-stages", this.overview.host, this.inside.host);
    this.root.append(
      this.controls.element,
      element("div", "tl-alerts", ...alerts),
      data.overview ? stages : element("p", "tl-note tl-no-picture", data.noPicture),
      element("div", "tl-panels", this.panel, this.inspector),
      element("ul", "tl-legend", ...data.legend.map((line) => element("li", "", line))),
    );
    if (data.overview) this.overview.load(data.overview, "", data.nodes);
  }

  get stage() {
    return this.inside.host.hidden ? this.overview : this.inside;
  }

  get answerField() {
    return this.panel.querySelector("input");
  }

  onKey(event) {
    if (!isPlainKey(event) || event.target.closest(".tl-training")) return;
    // While a question is open, what is typed is the answer, wherever the focus was.
    const typed = event.key.length === 1 && event.key !== "p" && !(event.key === " " && event.target.matches("button"));
    if (this.answerField && typed) {
      this.answerField.focus();
      event.stopPropagation();
      return;
    }
    const action = actionOf(event, this.timeline);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    this.act(action);
  }

  // The address is "#step=8.2&practice". With none, the page is as it first opened.
  followAddress() {
    const address = new URLSearchParams(this.alone ? location.hash.slice(1) : "");
    const [, index, inner] = address.get("step")?.match(/^(\d+)(?:\.(\d+))?$/) ?? [];
    if (address.has("practice") !== this.practice.on) this.practice.switchTo(address.has("practice"));
    this.timeline.goTo(Number(index ?? this.data.start), inner ? Number(inner) - 1 : null);
    this.show();
  }

  writeAddress() {
    const address = `#step=${this.timeline.address}${this.practice.on ? "&practice" : ""}`;
    if (address !== (location.hash || `#step=${this.data.start}`)) history.replaceState(null, "", address);
  }

  act(action, target) {
    const { timeline, practice, player, data } = this;
    const before = timeline.step;
    const asking = practice.asks(before);
    const wasPlaying = player.playing;
    const jump = (index) => timeline.goTo(practice.stop(data.steps, timeline.index, index));
    player.pause();
    ({
      next: () => (asking ? practice.reveal(before) : timeline.next()),
      over: () => (asking && timeline.inner === null ? practice.reveal(before) : timeline.over()),
      back: () => timeline.back(),
      into: () => timeline.into(),
      first: () => jump(0),
      last: () => jump(Infinity),
      jump: () => jump(target),
      play: () => wasPlaying || this.play(),
      practice: () => practice.switchTo(!practice.on),
      training: () => this.goToTraining(),
      theme: () => this.switchTheme(),
      choose: () => this.choose(target),
      unfold: () => {
        this.opened = this.opened === this.chosen ? null : this.chosen;
        timeline.goTo(timeline.index);
      },
      leave: () => {
        if (this.opened === null && timeline.inner === null) this.layer = null;
        this.opened = null;
        timeline.goTo(timeline.index);
      },
      close: () => (this.chosen = this.opened = this.layer = null),
      larger: () => this.stage.zoom(ZOOM_STEP),
      smaller: () => this.stage.zoom(1 / ZOOM_STEP),
      fit: () => this.stage.fit(0),
    })[action]();
    if (timeline.step !== before) this.moved();
    this.show();
    if (action !== "jump" && (action === "practice" || timeline.step !== before)) {
      this.answerField?.focus({ preventScroll: true });
    }
  }

  choose(node) {
    if (this.data.nodes[node].isLayer) this.layer = node;
    else this.chosen = node === this.chosen ? null : node;
  }

  // A fold that was opened by hand closes. An open layer gives way to the layer of the new step.
  moved() {
    this.opened = null;
    if (this.layer !== null) this.layer = this.timeline.outer.box;
  }

  play() {
    if (this.timeline.atEnd && !this.practice.asks(this.timeline.step)) this.timeline.goTo(0);
    this.player.play(PLAY_PAUSE_MS);
  }

  tick() {
    const { timeline, practice } = this;
    if (!practice.asks(timeline.step)) timeline.next();
    if (timeline.atEnd || practice.asks(timeline.step)) this.player.pause();
    this.moved();
    this.show();
  }

  goToTraining() {
    const training = this.root.parentElement.querySelector(".tl-training");
    training.scrollIntoView();
    training.focus({ preventScroll: true });
  }

  switchTheme() {
    const scheme = getComputedStyle(this.root).colorScheme;
    const dark = scheme === "dark" || (scheme !== "light" && matchMedia("(prefers-color-scheme: dark)").matches);
    const parts = [...this.root.parentElement.querySelectorAll(".tl-widget"), this.alone && document.documentElement];
    for (const part of parts.filter(Boolean)) part.style.colorScheme = dark ? "light" : "dark";
  }

  show() {
    const { timeline, practice, data } = this;
    const hadFocus = this.root.contains(document.activeElement);
    const isKnown = (time) => practice.allows(timeline.step, time);
    this.root.dataset.phase = timeline.step.phase;
    if (data.overview) this.showStages(isKnown);
    this.controls.show(timeline, practice, this.player);
    this.inspector.hidden = this.chosen === null;
    if (this.chosen !== null) this.showChosen(isKnown);
    this.panel.replaceChildren(...stepPanel(timeline.step, data.arrays, practice).filter(Boolean));
    numberWrappedColumns(this.root);
    // Keep the keys working when the focused button has just been replaced or hidden.
    const lost = !this.root.contains(document.activeElement) || !document.activeElement.checkVisibility({ visibilityProperty: true });
    if (hadFocus && lost) this.root.focus({ preventScroll: true });
    if (this.alone) this.writeAddress();
  }

  showStages(isKnown) {
    const { data, chosen } = this;
    const { step, outer } = this.timeline;
    this.overview.paint({ phase: step.phase, current: outer.box, chosen, isKnown });
    const open = step.fold ?? this.opened ?? (data.nodes[this.layer]?.isLayer ? this.layer : null);
    this.inside.host.hidden = open === null;
    if (open === null) return;
    const goal = step.fold !== null && step.phase === "backward" ? `, on the way to ${outer.label}` : "";
    this.inside.load(data.insides[open], `Inside ${data.nodes[open].name}${goal}`, data.nodes);
    this.inside.paint({ phase: step.phase, current: step.node, chosen, isKnown });
  }

  showChosen(isKnown) {
    const { chosen, data } = this;
    const node = data.nodes[chosen];
    const label = this.opened === chosen ? "Fold up" : "Open the fold";
    const unfold = chosen in data.insides && button(label, () => this.act("unfold"));
    const close = button("×", () => this.act("close"), "Close");
    const gradientShown = !this.practice.on || isKnown(node.gradientKnown);
    this.inspector.replaceChildren(...nodePanel(node, data.arrays, gradientShown, unfold, close));
  }
}

start("stepper", "Backprop stepper", Stepper);
