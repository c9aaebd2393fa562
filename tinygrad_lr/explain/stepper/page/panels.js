// What is said below the graph: the current step, and the node that was clicked.

const PHASES = { forward: "Forward →", backward: "← Backward", update: "Update" };
const SHORT_EQUATION = 60; // letters, up to which there is room to write it large

function stepPanel(step, arrays, practice) {
  const hidden = practice.hides(step);
  const ruleShown = !hidden || practice.hinted.has(step.node);
  const found = practice.on && step.phase === "backward" && practice.solved.get(step.node);
  const heading = element(
    "div",
    "tl-heading",
    element("span", "tl-phase", PHASES[step.phase]),
    ruleText(ruleShown ? step.rule : `${step.label} = ?`),
    found && element("span", "tl-correct", "✓ Right"),
  );
  if (hidden) {
    const worked = ruleShown && equation(step.pieces, arrays, operator("?"));
    return [heading, worked, practice.question(step, arrays[step.value])];
  }
  const outcome = [
    matrix(step.label, arrays[step.value], "tl-result"),
    step.learner !== null && matrix(`your ${step.label}`, arrays[step.learner], "tl-learner"),
  ];
  const worked = step.paths.length ? paths(step, arrays, ...outcome) : equation(step.pieces, arrays, ...outcome);
  const notes = (wanted) =>
    step.notes
      .filter(([kind]) => (kind !== "plain") === wanted)
      .map(([kind, text]) => element("p", `tl-note tl-${kind}`, text));
  return [heading, ...notes(true), worked, ...notes(false)];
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

// A formula with each array's numbers and shape in place of its name, and then what it comes to.
function equation(pieces, arrays, ...outcome) {
  const parts = pieces.map((piece) =>
    typeof piece === "string" ? operator(piece.trim()) : matrix(piece[0], arrays[piece[1]]),
  );
  const line = element("div", "tl-equation", ...parts, element("span", "tl-outcome", parts.length > 0 && operator("="), ...outcome));
  const letters = pieces.reduce((sum, piece) => sum + (typeof piece === "string" ? piece.length : width(arrays[piece[1]])), 0);
  line.classList.toggle("tl-short", letters <= SHORT_EQUATION);
  return line;
}

function width(array) {
  return Math.max(array.cells[0].join("  ").length + 2, array.summary.length, array.shape.length + 3);
}

// One line for each path, and their total beside them, as a sum is set out on a blackboard.
function paths(step, arrays, ...outcome) {
  const lines = step.paths.map(([through, pieces, share]) =>
    equation(pieces, arrays, matrix(`through ${through}`, arrays[share], "tl-share")),
  );
  const total = element("span", "tl-outcome", element("span", "tl-total", "add up to"), ...outcome);
  return element("div", "tl-paths", element("div", "tl-addends", ...lines), total);
}

// `gradientShown` is false for a gradient that practice mode has yet to ask for.
function nodePanel(node, arrays, gradientShown, ...buttons) {
  const title = element("span", "tl-rule", node.formula ? `${node.name} = ${node.formula}` : node.name);
  const gradient =
    node.gradient !== null && gradientShown
      ? matrix(node.gradientName, arrays[node.gradient], "tl-gradient")
      : element("p", "tl-note", node.gradient === null ? "It has no gradient." : "Its gradient is still to come.");
  return [
    element("div", "tl-heading", element("span", "tl-kind", node.kind), ...buttons),
    title,
    element("div", "tl-equation", matrix(node.name, arrays[node.value], "tl-value"), gradient),
  ];
}
