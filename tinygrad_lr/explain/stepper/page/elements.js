// Making elements. A name only ever enters the page as a text node, so it can never become markup.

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
  if (title) made.title = title;
  if (title && label.length === 1) made.ariaLabel = title; // a lone symbol says little to a screen reader
  return made;
}

function slider(label, last, onMove) {
  const made = Object.assign(element("input"), { type: "range", min: 0, max: last, value: 0, ariaLabel: label });
  made.addEventListener("input", () => onMove(Number(made.value)));
  return made;
}

// An array as a matrix in brackets, with its name and shape above it and any summary below.
// It is built column by column, so that the columns which do not fit go on to a second row.
function matrix(name, array, role = "") {
  const columns = array.cells[0].map((_, column) => {
    const cells = array.cells.map((row, index) => {
      const differs = array.marked?.[index][column];
      return element(differs ? "mark" : "span", "tl-cell", row[column] || " ");
    });
    return element("span", "tl-column", element("small", "", `col ${column}`), ...cells);
  });
  const grid = element("span", array.shape === "()" ? "tl-cells" : "tl-cells tl-brackets", ...columns);
  grid.style.setProperty("--widest", `${Math.max(...array.cells.flat().map((cell) => cell.length))}ch`);
  const heading = element("span", "tl-array-name", element("b", "", name), " ", array.shape);
  const summary = element("span", "tl-summary", array.summary);
  return element("span", `tl-array ${role}`, heading, grid, summary);
}

// Number the columns of each matrix that had to go on to a second row.
function numberWrappedColumns(root) {
  for (const grid of root.querySelectorAll(".tl-cells")) {
    grid.classList.remove("tl-wrapped"); // it widens the columns, so measure without it
    grid.classList.toggle("tl-wrapped", grid.lastChild.offsetTop > grid.firstChild.offsetTop);
  }
}

// Calls `tick` again and again, until it is paused or its widget has left the page.
class Player {
  constructor(root, tick) {
    this.root = root;
    this.tick = tick;
    this.timer = null;
  }

  get playing() {
    return this.timer !== null;
  }

  play(milliseconds) {
    this.timer = setInterval(() => (this.root.isConnected ? this.tick() : this.pause()), milliseconds);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
  }
}

// Keys with Ctrl, Alt or Meta belong to the browser or the notebook, and so does Shift+Enter.
function isPlainKey(event) {
  return !(event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter"));
}

// Bring each new widget of this kind to life. An untrusted notebook holds widgets whose data was removed.
function start(kind, label, Widget) {
  for (const source of document.querySelectorAll(`.tl-${kind}:not(.tl-ready) > script[type="application/json"]`)) {
    const root = source.parentElement;
    root.classList.add("tl-ready");
    root.querySelector(".tl-fallback").remove();
    Object.assign(root, { tabIndex: 0, role: "group", ariaLabel: label });
    new Widget(root, JSON.parse(source.textContent));
  }
}
