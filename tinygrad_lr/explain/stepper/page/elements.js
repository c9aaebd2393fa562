// Making elements. Text only ever enters the page as text nodes, so a name can never become markup.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(label, onClick, title) {
  const made = element("button", "", label);
  made.type = "button";
  made.addEventListener("click", onClick);
  if (title) made.title = made.ariaLabel = title;
  return made;
}

function operator(text) {
  return element("span", "tl-operator", text);
}

// An array as a matrix in brackets, with its name and shape above it and any summary below.
function matrix(name, array, role = "") {
  const grid = element("span", array.shape === "()" ? "tl-cells" : "tl-cells tl-brackets");
  grid.style.gridTemplateColumns = `repeat(${array.cells[0].length}, auto)`;
  grid.append(...array.cells.flat().map((cell) => element("span", "", cell)));
  const heading = element("span", "tl-array-name", element("b", "", name), " ", array.shape);
  const summary = element("span", "tl-summary", array.summary);
  return element("span", `tl-array ${role}`, heading, grid, summary);
}
