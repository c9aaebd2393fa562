// Practice mode: each gradient stays hidden until the learner has worked it out, or has asked for it.

const MOST_ENTRIES_ASKED = 6;

class Practice {
  constructor(onChange) {
    this.onChange = onChange;
    this.on = false;
    this.solved = new Map(); // by node: whether the learner found the gradient themselves
    this.hinted = new Set();
    this.drafts = new Map(); // what was typed, which must outlast a look at another node
  }

  toggle() {
    this.on = !this.on;
    this.solved.clear();
    this.hinted.clear();
    this.drafts.clear();
  }

  hides(step) {
    return this.on && step.phase === "backward" && step.pieces.length > 0 && !this.solved.has(step.node);
  }

  reveal(step, found = false) {
    this.solved.set(step.node, found);
    this.onChange();
  }

  question(step, array) {
    const entries = array.cells.flat();
    const all = !array.summary && entries.length <= MOST_ENTRIES_ASKED;
    const expected = all ? entries : entries.slice(0, 1);
    const wanted = expected.length > 1 ? `Its ${expected.length} entries` : all ? "Its value" : "Its first entry";
    const input = Object.assign(element("input"), { type: "text", autocomplete: "off", spellcheck: false });
    const verdict = Object.assign(element("p", "tl-verdict"), { role: "status" });
    const check = () => {
      verdict.textContent = complaint(input.value, expected);
      if (!verdict.textContent) this.reveal(step, true);
    };
    const hint = () => {
      this.hinted.add(step.node);
      this.onChange();
    };
    input.value = this.drafts.get(step.node) ?? "";
    input.addEventListener("input", () => this.drafts.set(step.node, input.value));
    input.addEventListener("keydown", (event) => event.key === "Enter" && check());
    return element(
      "div",
      "tl-question",
      element("label", "", `${step.label} has shape ${array.shape}. ${wanted}:`, input),
      button("Check", check),
      !this.hinted.has(step.node) && button("Show the rule", hint),
      button("Show the answer", () => this.reveal(step)),
      verdict,
    );
  }
}

// What is wrong with an answer, or nothing. Pencil work is good to about two digits.
function complaint(answer, expected) {
  const given = answer.split(/[\s,;[\]]+/).filter(Boolean).map(readNumber);
  const right = expected.map(readNumber);
  if (given.length !== right.length || given.includes(undefined)) {
    return right.length > 1 ? `Give ${right.length} numbers, such as 0.25 -1/3.` : "Give one number, such as -1/3.";
  }
  const largest = Math.max(0, ...right.filter(Number.isFinite).map(Math.abs));
  const near = (a, b) =>
    Number.isFinite(b) ? Math.abs(a - b) <= 0.02 * Math.abs(b) + 0.005 * largest : Object.is(a, b);
  const matching = right.filter((entry, index) => near(given[index], entry)).length;
  if (matching === right.length) return "";
  if (right.every((entry, index) => near(-given[index], entry))) return "Not yet: check the sign.";
  return matching ? `Not yet: ${matching} of ${right.length} are right.` : "Not yet. Try again, or look at the rule.";
}

function readNumber(text) {
  const plain = text.toLowerCase().replaceAll("−", "-").replace("inf", "Infinity");
  if (plain === "nan") return NaN;
  const [top, bottom = 1] = plain.split("/").map(Number);
  return Number.isNaN(top / bottom) ? undefined : top / bottom;
}
