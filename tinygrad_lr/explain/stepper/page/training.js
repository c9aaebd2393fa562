// The training view: a slider and Play over the updates, which move all of its pictures together.

const RUN_MS = 10_000; // to play a whole run
const LONGEST_FRAME_MS = 500;

class Training {
  constructor(root, data) {
    this.data = data;
    this.index = 0;
    this.player = new Player(root, () => this.goTo(this.index + 1));
    this.playButton = button("Play", () => this.toggle(), "Space");
    this.playButton.dataset.action = "play";
    this.slider = slider("Update", data.frames.length - 1, (index) => this.jump(index));
    this.count = element("span", "tl-count");
    this.charts = [
      data.cost && new CostCurve(data.cost),
      data.boundary && new Boundary(data.boundary),
      data.gradients && new GradientBars(data.gradients),
      new Weights(data.parameters),
    ].filter(Boolean);
    const progress = element("div", "tl-progress", this.playButton, this.slider, this.count);
    root.append(
      element("div", "tl-controls", element("b", "", "Training"), progress),
      ...data.notes.map(([kind, text]) => element("p", `tl-note tl-${kind}`, text)),
      element("div", "tl-charts", ...this.charts.map((chart) => chart.element)),
      element("ul", "tl-legend", ...data.legend.map((line) => element("li", "", line))),
    );
    root.addEventListener("keydown", (event) => this.onKey(event));
    this.goTo(0);
  }

  get last() {
    return this.data.frames.length - 1;
  }

  onKey(event) {
    const target = { ArrowRight: this.index + 1, ArrowLeft: this.index - 1, Home: 0, End: this.last }[event.key];
    const toggles = event.key === " " && !event.target.matches("button");
    if (!isPlainKey(event) || (target === undefined && !toggles)) return;
    event.preventDefault();
    event.stopPropagation();
    if (toggles) this.toggle();
    else this.jump(target);
  }

  toggle() {
    if (this.player.playing) return this.jump(this.index);
    this.player.play(Math.min(RUN_MS / this.data.frames.length, LONGEST_FRAME_MS));
    this.goTo(this.index === this.last ? 0 : this.index);
  }

  jump(index) {
    this.player.pause();
    this.goTo(index);
  }

  goTo(index) {
    const { frames } = this.data;
    this.index = this.slider.value = Math.max(0, Math.min(index, this.last));
    if (this.index === this.last) this.player.pause();
    this.playButton.textContent = this.player.playing ? "Pause" : "Play";
    this.slider.ariaValueText = this.count.textContent = `Update ${frames[this.index].update} of ${frames.at(-1).update}`;
    for (const chart of this.charts) chart.show(frames[this.index]);
  }
}

start("training", "Training view", Training);
