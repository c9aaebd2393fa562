// The buttons, the slider and the keys. Each asks the stepper for an action, by name.

const KEYS = {
  ArrowRight: "next", PageDown: "next", // a presenter's clicker sends the page keys
  ArrowLeft: "back", PageUp: "back",
  ArrowDown: "into", ArrowUp: "over",
  Home: "first", End: "last",
  " ": "play", p: "practice", Escape: "close",
  "+": "larger", "=": "larger", "-": "smaller", 0: "fit",
};

class Controls {
  constructor(data, act) {
    this.buttons = {};
    const control = (action, label, title) => {
      this.buttons[action] = button(label, () => act(action), title);
      this.buttons[action].dataset.action = action;
      return this.buttons[action];
    };
    const moves = [
      control("back", "Back", "Left arrow"),
      control("next", "Next", "Right arrow"),
      control("into", "Step into", "Down arrow: go through this step one operation at a time"),
      control("over", "Step over", "Up arrow: finish this fold in one step"),
    ];
    const modes = [
      control("practice", "Practice", "P: hide each gradient until you have answered"),
      data.training && control("training", "Training", "Go down to the training view"),
      control("theme", "◐", "Light / dark"),
    ];
    this.slider = slider("Step", data.steps.length - 1, (index) => act("jump", index));
    this.count = element("span");
    const count = element("span", "tl-count", element("span", "tl-wide", "Step "), this.count);
    this.element = element(
      "div",
      "tl-controls",
      element("div", "tl-buttons tl-moves", ...moves),
      element("div", "tl-progress", control("play", "Play", "Space"), this.slider, count),
      element("div", "tl-buttons", ...modes),
    );
  }

  show(timeline, practice, player) {
    const { back, next, over, into, play } = this.buttons;
    // aria-disabled, as a button that is truly disabled would drop the keyboard's focus.
    back.ariaDisabled = timeline.atStart;
    next.ariaDisabled = over.ariaDisabled = timeline.atEnd && !practice.asks(timeline.step);
    into.ariaDisabled = !timeline.canStepInto;
    play.textContent = player.playing ? "Pause" : "Play";
    this.buttons.practice.ariaPressed = practice.on;
    this.slider.value = timeline.index;
    this.slider.ariaValueText = this.count.textContent = `${timeline.address} of ${this.slider.max}`;
  }
}

// The action that a key asks for, unless the key belongs to the field or the button that has the focus.
function actionOf(event, timeline) {
  const action = KEYS[event.key];
  const { target } = event;
  if (target.matches('input[type="text"]')) {
    // An empty field has no use for the keys that go back, nor for a clicker's.
    const free = event.key.startsWith("Page") || (!target.value && ["back", "into", "over", "close"].includes(action));
    if (!free) return null;
  }
  if (event.key === " " && target.matches("button, summary")) return null;
  // Up and down scroll the page, unless there is a fold to enter or to leave.
  if ((action === "into" && !timeline.canStepInto) || (action === "over" && timeline.inner === null)) return null;
  return action;
}
