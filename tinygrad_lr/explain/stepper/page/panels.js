// What is said below the graph: the current step, and the node that was clicked.

const PHASES = { forward: "Forward →", backward: "← Backward", update: "Update" };

function stepPanel(step, arrays, practice) {
  const hidden = practice.hides(step);
  const ruleShown = !hidden || practice.hinted.has(step.node);
  const found = practice.on && step.phase === "backward" && practice.solved.get(step.node);
  const heading = element(
    "div",
    "tl-heading",
    element("span", "tl-phase", PHASES[step.phase]),
    element("span", "tl-rule", ruleShown ? step.rule : `${step.label} = ?`),
    found && element("span", "tl-correct", "✓ Right"),
  );
  if (hidden) {
    const worked = ruleShown && equation(step, arrays, element("span", "tl-operator", "?"));
    return [heading, worked, practice.question(step, arrays[step.value])];
  }
  const result = matrix(step.label, arrays[step.value], "tl-result");
  const worked = equation(step, arrays, result);
  if (step.learner !== null) result.after(matrix(`your ${step.label}`, arrays[step.learner], "tl-learner"));
  const notes = (wanted) =>
    step.notes
      .filter(([kind]) => (kind !== "plain") === wanted)
      .map(([kind, text]) => element("p", `tl-note tl-${kind}`, text));
  return [heading, ...notes(true), worked, ...notes(false), step.paths.length > 0 && paths(step, arrays)];
}

// The rule again, with each array's numbers and shape in place of its name.
function equation(step, arrays, result) {
  const pieces = step.pieces.map((piece) =>
    typeof piece === "string" ? element("span", "tl-operator", piece.trim()) : matrix(piece[0], arrays[piece[1]]),
  );
  const equals = pieces.length > 0 && element("span", "tl-operator", "=");
  const short = pieces.length <= 5 && step.paths.length === 0; // so there is room to write it large
  return element("div", short ? "tl-equation tl-short" : "tl-equation", ...pieces, element("span", "tl-outcome", equals, result));
}

function paths(step, arrays) {
  const parts = step.paths.flatMap(([through, formula, share], index) => [
    index > 0 && element("span", "tl-operator", "+"),
    element("span", "tl-path", matrix(`through ${through}`, arrays[share]), element("span", "tl-formula", formula)),
  ]);
  return element("div", "tl-paths", ...parts);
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
