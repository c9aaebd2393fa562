// Where we are: at a step, or at one operation inside it.

class Timeline {
  constructor(steps) {
    this.steps = steps;
    this.index = 0;
    this.inner = null;
  }

  get outer() {
    return this.steps[this.index];
  }

  get step() {
    return this.inner === null ? this.outer : this.outer.inside[this.inner];
  }

  get atStart() {
    return this.index === 0 && this.inner === null;
  }

  get atEnd() {
    return this.index === this.steps.length - 1 && this.inner === null;
  }

  get canStepInto() {
    return this.inner === null && this.outer.inside.length > 0;
  }

  // "7" for a step, and "7.2" for the second operation inside it.
  get address() {
    return this.inner === null ? `${this.index}` : `${this.index}.${this.inner + 1}`;
  }

  goTo(index, inner = null) {
    this.index = Math.max(0, Math.min(index, this.steps.length - 1));
    this.inner = this.outer.inside[inner] ? inner : null;
  }

  next() {
    if (this.inner !== null && this.inner + 1 < this.outer.inside.length) this.inner += 1;
    else this.goTo(this.index + 1);
  }

  back() {
    if (this.inner === null) this.goTo(this.index - 1);
    else this.goTo(this.index, this.inner - 1);
  }

  into() {
    if (this.canStepInto) this.inner = 0;
  }

  over() {
    this.goTo(this.inner === null ? this.index + 1 : this.index);
  }
}
