// The controls, and showing the current step.

const PLAY_PAUSE_MS = 1800;
const KEYS = {
  ArrowRight: "next", PageDown: "next", // a presenter's clicker sends the page keys
  ArrowLeft: "back", PageUp: "back",
  ArrowDown: "into", ArrowUp: "over",
  Home: "first", End: "last",
  " ": "play", p: "practice", Escape: "close",
  "+": "larger", "=": "larger", "-": "smaller", 0: "fit",
};

class Stepper {
  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.data = JSON.parse(this.find('script[type="application/json"]').textContent);
    this.alone = document.body.classList.contains("tl-page"); // then the keyboard and the address are ours
    this.timeline = new Timeline(this.data.steps);
    this.practice = new Practice(() => this.show());
    this.chosen = null; // the node that was clicked
    this.opened = null; // the fold that was opened from it
    this.timer = null;
    root.classList.add("tl-ready");

    const choose = (node) => {
      this.chosen = node === this.chosen ? null : node;
      this.show();
    };
    this.overview = new Stage(this.find(".tl-overview"), choose);
    this.inside = new Stage(this.find(".tl-inside"), choose, button("↑ Whole graph", () => this.act("leave")));
    this.overview.load(this.data.overview, "", this.data.nodes);
    this.slider = this.find('input[type="range"]');
    this.slider.max = this.data.steps.length - 1;
    this.listen();
    this.timeline.goTo(this.data.start);
    this.readAddress();
    this.show();
  }

  get stage() {
    return this.inside.host.hidden ? this.overview : this.inside;
  }

  listen() {
    for (const control of this.root.querySelectorAll("[data-action]")) {
      control.addEventListener("click", () => this.act(control.dataset.action));
    }
    this.slider.addEventListener("input", () => this.act("slide"));
    (this.alone ? document : this.root).addEventListener("keydown", (event) => {
      const action = KEYS[event.key];
      const theirs = event.target.matches?.(event.key === " " ? "input, button" : 'input[type="text"]');
      if (!action || theirs || event.ctrlKey || event.metaKey || event.altKey) return;
      // Up and down scroll the page, unless there is a fold to enter or to leave.
      if ((action === "into" && !this.timeline.canStepInto) || (action === "over" && this.timeline.inner === null)) return;
      event.preventDefault();
      event.stopPropagation();
      this.act(action);
    });
    if (this.alone) {
      window.addEventListener("hashchange", () => {
        this.readAddress();
        this.show();
      });
    }
  }

  readAddress() {
    const [, index, inner] = (this.alone && location.hash.match(/^#step=(\d+)(?:\.(\d+))?$/)) || [];
    if (index) this.timeline.goTo(Number(index), inner ? Number(inner) - 1 : null);
  }

  act(action) {
    const { timeline, practice } = this;
    const before = timeline.step;
    const asking = practice.hides(before);
    const wasPlaying = this.timer !== null;
    this.pause();
    ({
      next: () => (asking ? practice.reveal(before) : timeline.next()),
      over: () => (asking && timeline.inner === null ? practice.reveal(before) : timeline.over()),
      back: () => timeline.back(),
      into: () => timeline.into(),
      first: () => timeline.goTo(0),
      last: () => timeline.goTo(Infinity),
      slide: () => timeline.goTo(Number(this.slider.value)),
      play: () => wasPlaying || this.play(),
      practice: () => practice.toggle(),
      theme: () => this.switchTheme(),
      leave: () => {
        this.opened = null;
        timeline.goTo(timeline.index);
      },
      close: () => (this.chosen = this.opened = null),
      larger: () => this.stage.zoom(ZOOM_STEP),
      smaller: () => this.stage.zoom(1 / ZOOM_STEP),
      fit: () => this.stage.fit(0),
    })[action]();
    if (timeline.step !== before) this.opened = null;
    this.show();
  }

  play() {
    const { timeline, practice } = this;
    if (timeline.atEnd) timeline.goTo(0);
    this.opened = null;
    this.timer = setInterval(() => {
      if (!practice.hides(timeline.step)) timeline.next();
      if (timeline.atEnd || practice.hides(timeline.step) || !this.root.isConnected) this.pause();
      this.show();
    }, PLAY_PAUSE_MS);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
  }

  switchTheme() {
    const scheme = getComputedStyle(this.root).colorScheme;
    const dark = scheme === "dark" || (scheme !== "light" && matchMedia("(prefers-color-scheme: dark)").matches);
    this.root.style.colorScheme = dark ? "light" : "dark";
  }

  show() {
    const { timeline, practice, data } = this;
    const { step, outer } = timeline;
    const hadFocus = this.root.contains(document.activeElement);
    const hasGradient = (node) =>
      timeline.hasReached("backward", node) && !(node === step.node && practice.hides(step));
    this.root.dataset.phase = step.phase;
    this.showStages(step, outer, hasGradient);
    this.showControls();
    if (this.chosen !== null) this.showChosen(!practice.on || hasGradient(this.chosen));
    this.find(".tl-inspector").hidden = this.chosen === null;
    this.find(".tl-step").replaceChildren(...stepPanel(step, data.arrays, practice).filter(Boolean));
    // Keep the keys working when the focused button has just been replaced or hidden.
    const lost = !this.root.contains(document.activeElement) || !document.activeElement.checkVisibility({ visibilityProperty: true });
    if (hadFocus && lost) this.root.focus({ preventScroll: true });
    if (this.alone && (location.hash || timeline.address !== `${data.start}`)) {
      history.replaceState(null, "", `#step=${timeline.address}`);
    }
  }

  showStages(step, outer, hasGradient) {
    const { timeline, data } = this;
    const state = {
      phase: step.phase,
      chosen: this.chosen,
      hasValue: (node) => timeline.hasReached("forward", node),
      hasGradient,
    };
    const comesBackTo = (current) => (from, to) => from === current && timeline.hasReached("backward", to);
    this.overview.paint({ ...state, current: outer.node, comesBack: comesBackTo(outer.node) });
    const fold = step.fold ?? this.opened;
    this.inside.host.hidden = fold === null;
    if (fold === null) return;
    const goal = step.fold !== null && step.phase === "backward" ? `, on the way to ${outer.label}` : "";
    this.inside.load(data.folds[fold], `Inside ${data.nodes[fold].name}${goal}`, data.nodes);
    this.inside.paint({ ...state, current: step.node, comesBack: comesBackTo(step.node) });
  }

  showControls() {
    const { timeline } = this;
    const control = (action) => this.find(`[data-action="${action}"]`);
    const finished = timeline.atEnd && !this.practice.hides(timeline.step);
    // aria-disabled, as a button that is truly disabled would drop the keyboard's focus.
    control("back").ariaDisabled = timeline.atStart;
    control("next").ariaDisabled = control("over").ariaDisabled = finished;
    control("into").ariaDisabled = !timeline.canStepInto;
    control("play").textContent = this.timer === null ? "Play" : "Pause";
    control("practice").ariaPressed = this.practice.on;
    this.slider.value = timeline.index;
    this.slider.ariaValueText = this.find(".tl-count > :last-child").textContent = `${timeline.address} of ${this.slider.max}`;
  }

  showChosen(gradientShown) {
    const { chosen, data } = this;
    const toggle = () => {
      this.opened = this.opened === chosen ? null : chosen;
      if (this.timeline.inner !== null) this.timeline.over();
      this.show();
    };
    const unfold = chosen in data.folds && button(this.opened === chosen ? "Fold up" : "Open the fold", toggle);
    const close = button("×", () => this.act("close"), "Close");
    this.find(".tl-inspector").replaceChildren(...nodePanel(data.nodes[chosen], data.arrays, gradientShown, unfold, close));
  }
}

for (const root of document.querySelectorAll(".tl-stepper:not(.tl-ready)")) new Stepper(root);
