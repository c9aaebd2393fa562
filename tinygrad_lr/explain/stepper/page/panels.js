// What is said below the graph: the current step, and the node that was clicked.

const PHASES = { forward: "Forward →", backward: "← Backward", update: "Update" };
const SHORT_EQUATION = 100; // letters, up to which there is room to write it large

function stepPanel(step, arrays, practice) {
  const phase = element("span", "tl-phase", PHASES[step.phase]);
  if (practice.asks(step)) {
    const question = practice.question(step, arrays[step.value]);
    if (!practice.hinted.has(step.known)) return [element("div", "tl-heading", phase, ruleText(`${step.label} = ?`)), question];
    return [heading(phase, step, null), question, equation(operator("?"), step.pieces, arrays)];
  }
  const praise = practice.on && practice.solved.get(step.known);
  const outcome = element(
    "span",
    "tl-outcome",
    step.learner !== null && matrix(`your ${step.label}`, arrays[step.learner], "tl-learner"),
    matrix(step.label, arrays[step.value], "tl-result"),
  );
  const notes = (urgent) =>
    step.notes
      .filter(([kind]) => (kind !== "plain") === urgent)
      .map(([kind, text]) => element("p", `tl-note tl-${kind}`, text));
  return [
    heading(phase, step, step.simplified),
    praise && element("p", "tl-correct", praise),
    ...notes(true),
    step.paths.length ? paths(outcome, step.paths, arrays) : equation(outcome, step.pieces, arrays),
    ...step.where.map((definition) => element("p", "tl-note", "where ", element("code", "", definition))),
    ...notes(false),
  ];
}

// The rule as maths and as NumPy, with the learner's own lines beside it.
function heading(phase, step, simplified) {
  const maths = element("div", "tl-maths", phase, typeset(step.maths), typeset(simplified?.maths, "tl-simplified"));
  const short = simplified && element("span", "tl-simplified", element("small", "", "which is "), simplified.code);
  const lines = step.lines.map(([place, text]) => element("div", "", element("small", "", place), element("code", "", text)));
  const source = lines.length > 0 && element("div", "tl-source", ...lines);
  return element("div", "tl-heading", maths, element("div", "tl-code", element("div", "", ruleText(step.rule), short), source));
}

// Python made this MathML, and escaped the names in it.
function typeset(mathml, role = "") {
  return mathml && Object.assign(element("span", `tl-typeset ${role}`), { innerHTML: mathml });
}

// A rule too long for one line breaks between its terms, and not inside their brackets.
function ruleText(rule) {
  const terms = [""];
  let depth = 0;
  for (const word of rule.split(" ")) {
    if (depth === 0 && (word === "+" || word === "-")) terms.push("");
    terms[terms.length - 1] += `${word} `;
    depth += word.split("(").length - word.split(")").length;
  }
  return element("span", "tl-rule", ...terms.flatMap((term) => [element("span", "", term.slice(0, -1)), " "]).slice(0, -1));
}

function operator(text) {
  return element("span", "tl-operator", text);
}

// The rule with each array's numbers in place of its name. The result comes first, so it is always in view.
function equation(outcome, pieces, arrays) {
  const parts = pieces.map((piece) =>
    typeof piece === "string" ? operator(piece.trim()) : matrix(piece[0], arrays[piece[1]]),
  );
  const line = element("div", "tl-equation", outcome, parts.length > 0 && operator("="), ...parts);
  const letters = [...line.querySelectorAll(".tl-operator, .tl-column > :nth-child(2)")].map((part) => part.textContent);
  const rows = Math.max(0, ...[...line.querySelectorAll(".tl-column")].map((column) => column.children.length - 1));
  line.classList.toggle("tl-short", letters.join("  ").length <= SHORT_EQUATION && rows <= 4);
  return line;
}

// The total, and beside it one line for each path, as a sum is set out on a blackboard.
function paths(outcome, addends, arrays) {
  const lines = addends.map(([through, pieces, share]) =>
    equation(matrix(`through ${through}`, arrays[share], "tl-share"), pieces, arrays),
  );
  return element("div", "tl-paths", outcome, element("span", "tl-total", "is the sum of"), element("div", "tl-addends", ...lines));
}

// `gradientShown` is false for a gradient that practice mode has yet to ask for.
function nodePanel(node, arrays, gradientShown, ...buttons) {
  const title = element("span", "tl-rule", node.formula ? `${node.name} = ${node.formula}` : node.name);
  const gradient =
    node.gradient !== null && gradientShown
      ? matrix(node.gradientName, arrays[node.gradient], "tl-gradient")
      : element("p", "tl-note", node.gradient === null ? "It has no gradient." : "Its gradient is still to come.");
  return [
    element("div", "tl-bar", element("span", "tl-kind", node.kind), ...buttons),
    title,
    element("div", "tl-equation", matrix(node.name, arrays[node.value], "tl-value"), gradient),
  ];
}
