// Practice mode: each gradient stays hidden until the learner has worked it out, or has asked for it.
// A gradient goes by `step.known`, the time at which it is first computed.

class Practice {
  constructor(onChange) {
    this.onChange = onChange;
    this.switchTo(false);
  }

  switchTo(on) {
    this.on = on;
    this.solved = new Map(); // to the praise for it, which is empty if the learner asked for the answer
    this.hinted = new Set();
    this.drafts = new Map(); // what was typed, which must outlast a look at another node
  }

  asks(step) {
    return this.on && step.question !== null && !this.solved.has(step.known);
  }

  // Whether what is computed at `time` may be seen from `step`. The work inside a step gives its answer away.
  allows(step, time) {
    if (!this.asks(step)) return time <= step.time;
    return time < Math.min(step.known, (step.inside[0] ?? step).time) || (time < step.time && this.solved.has(time));
  }

  // Later steps show the answer too, so a jump forward stops at the first question on its way.
  stop(steps, from, to) {
    const first = steps.findIndex((step, index) => from <= index && index < to && this.asks(step));
    return first < 0 ? to : first;
  }

  reveal(step, praise = "") {
    this.solved.set(step.known, praise);
    this.onChange();
  }

  question(step, array) {
    const count = step.question.entries.length;
    const wanted = count > 1 ? `Its ${count} entries` : step.question.whole ? "Its value" : "Its first entry";
    const input = Object.assign(element("input"), { type: "text", autocomplete: "off", spellcheck: false });
    const verdict = Object.assign(element("p", "tl-verdict"), { role: "status" });
    const check = () => {
      const { right, message } = mark(input.value, step.question);
      if (right) this.reveal(step, message);
      else verdict.textContent = message;
    };
    const hint = () => {
      this.hinted.add(step.known);
      this.onChange();
    };
    input.value = this.drafts.get(step.known) ?? "";
    input.addEventListener("input", () => this.drafts.set(step.known, input.value));
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !isPlainKey(event)) return;
      event.stopPropagation();
      check();
    });
    return element(
      "div",
      "tl-question",
      element("label", "", `${step.label} has shape ${array.shape}. ${wanted}:`, input),
      button("Check", check),
      !this.hinted.has(step.known) && button("Show the rule", hint),
      button("Show the answer", () => this.reveal(step)),
      verdict,
    );
  }
}
