// Marking an answer in practice mode. `question` has the right entries, formulas and the number of examples.

const RIGHT = "✓ Right";

// { right, message } for what the learner typed.
function mark(typed, question) {
  const { entries, examples } = question;
  const perExample = `${RIGHT}, for one example at a time. The cost is a mean, so here it is divided by ${examples}.`;
  const formula = question.formulas.find(([code]) => bare(code) === bare(typed));
  if (formula) return { right: true, message: formula[1] ? perExample : RIGHT };

  const given = readNumbers(typed);
  const wanted = entries.map(readNumber);
  if (given.length !== wanted.length || given.includes(undefined)) {
    const message = wanted.length > 1 ? `Give ${wanted.length} numbers, such as 0.25 -1/3.` : "Give one number, such as -1/3.";
    return { right: false, message };
  }
  const matching = (factor) => wanted.filter((entry, index) => isNear(given[index], factor * entry)).length;
  if (matching(1) === wanted.length) return { right: true, message: RIGHT };
  if (examples && matching(examples) === wanted.length) return { right: true, message: perExample };
  if (matching(-1) === wanted.length) return { right: false, message: "Not yet: check the sign." };
  const hint = matching(1) ? `Not yet: ${matching(1)} of ${wanted.length} are right.` : "Not yet. Try again, or look at the rule.";
  return { right: false, message: hint };
}

// Pencil work is good to two digits. Each entry is held to its own size, and not to that of its neighbours.
function isNear(given, wanted) {
  if (!Number.isFinite(wanted)) return Object.is(given, wanted);
  const secondDigit = 10 ** (Math.floor(Math.log10(Math.abs(wanted))) - 1);
  return Math.abs(given - wanted) <= Math.max(0.02 * Math.abs(wanted), 0.501 * secondDigit);
}

function withPlainSigns(text) {
  return text.replace(/[−–]/g, "-");
}

function bare(code) {
  return withPlainSigns(code).replace(/^[^=<>]*=(?!=)/, "").replace(/\s/g, "");
}

// Numbers may stand in any brackets, as NumPy prints them, and a fraction may have spaces in it.
function readNumbers(text) {
  const joined = withPlainSigns(text)
    .replace(/^[^=]*=|(np\.)?array/g, "")
    .replace(/\s*\/\s*/g, "/")
    .replace(/-[\s(]+/g, "-");
  return joined.split(/[\s,;[\]()]+/).filter(Boolean).map(readNumber);
}

function readNumber(text) {
  const plain = text.toLowerCase().replace("inf", "Infinity");
  if (plain === "nan") return NaN;
  const [top, bottom = 1, ...more] = plain.split("/").map((part) => (part ? Number(part) : NaN));
  return Number.isNaN(top / bottom) || more.length ? undefined : top / bottom;
}
