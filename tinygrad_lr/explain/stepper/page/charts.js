// The training view's pictures. Each has an `element`, and `show(frame)` moves it to one update.

const CLASS_COLOURS = ["#2f7ed8", "#e8710a", "#1e9e6a", "#d6336c", "#8a5cd6", "#a6761d", "#12a4b8", "#8b93a1", "#9aad00", "#d94fd0"];
const REGION_PIXELS = 160;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function figure(title, ...children) {
  return element("figure", "", element("figcaption", "", title), ...children);
}

// Axes around some layers. Their labels are HTML, so they keep their size when the plot shrinks.
function plot(across, up, ...layers) {
  const ends = (role, [low, name, high]) =>
    element("div", `tl-axis ${role}`, element("span", "", low), element("i", "", name), element("span", "", high));
  return element("div", "tl-plot", ends("tl-up", up), element("div", "tl-area", ...layers), ends("tl-across", across));
}

// `x` and `y` are in hundredths of the plot, from its top left corner.
function moveTo(dot, [x, y]) {
  Object.assign(dot.style, { left: `${x}%`, top: `${y}%` });
  return dot;
}

class CostCurve {
  constructor({ points, across, up }) {
    const path = (role) => shape("polyline", { class: role, points: points.join(" ") });
    this.points = points;
    this.done = path("tl-done");
    this.dot = element("span", "tl-dot");
    this.value = element("b");
    const drawing = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, path("tl-to-come"), this.done);
    this.element = figure(element("span", "", "Cost ", this.value), plot(across, up, drawing, this.dot));
  }

  show(frame) {
    const reached = this.points.slice(0, frame.points);
    this.done.setAttribute("points", reached.join(" "));
    this.value.textContent = frame.cost;
    this.dot.hidden = reached.length === 0;
    if (reached.length) moveTo(this.dot, reached.at(-1));
  }
}

class Boundary {
  constructor({ points, classes, across, up, side }) {
    this.side = side;
    this.canvas = Object.assign(element("canvas"), { width: REGION_PIXELS, height: REGION_PIXELS });
    this.value = element("b");
    // Classes differ in shape as well as in colour.
    const marker = (label) => {
      const made = element("span", `tl-point tl-shape-${label % 3}`);
      made.style.background = CLASS_COLOURS[label];
      return made;
    };
    const markers = points.map(([x, y, label]) => moveTo(marker(label), [x, y]));
    const key = element("p", "tl-key", ...classes.map((name, label) => element("span", "", marker(label), name)));
    this.element = figure(element("span", "", "Decision boundary ", this.value), plot(across, up, this.canvas, ...markers), key);
  }

  show(frame) {
    const grid = Uint8Array.from(atob(frame.regions), (letter) => letter.charCodeAt(0));
    const winners = Array.from({ length: REGION_PIXELS ** 2 }, (_, pixel) =>
      this.winnerAt(grid, (pixel % REGION_PIXELS) + 0.5, Math.floor(pixel / REGION_PIXELS) + 0.5),
    );
    const colours = CLASS_COLOURS.map((colour) => colour.match(/\w\w/g).map((pair) => parseInt(pair, 16)));
    const image = new ImageData(REGION_PIXELS, REGION_PIXELS);
    winners.forEach((winner, pixel) => {
      const neighbours = [(pixel + 1) % REGION_PIXELS ? winners[pixel + 1] : winner, winners[pixel + REGION_PIXELS] ?? winner];
      const onEdge = neighbours.some((other) => other !== winner);
      if (winner !== null) image.data.set(onEdge ? [128, 128, 128, 255] : [...colours[winner], 56], 4 * pixel);
    });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    this.value.textContent = frame.accuracy;
  }

  // Each grid point has two bytes: the class that wins there, and by how much. The four nearest points vote.
  winnerAt(grid, x, y) {
    const [column, row] = [x, y].map((pixel) => (pixel / REGION_PIXELS) * (this.side - 1));
    const votes = CLASS_COLOURS.map(() => 0);
    for (const i of [Math.floor(row), Math.floor(row) + 1]) {
      for (const j of [Math.floor(column), Math.floor(column) + 1]) {
        const place = 2 * (i * this.side + j);
        votes[grid[place]] += grid[place + 1] * (1 - Math.abs(row - i)) * (1 - Math.abs(column - j));
      }
    }
    const most = Math.max(...votes);
    return most > 0 ? votes.indexOf(most) : null;
  }
}

class GradientBars {
  constructor({ names, across }) {
    this.rows = names.map((name) => ({ name, bar: element("span", "tl-fill"), value: element("span", "tl-size") }));
    const cells = this.rows.flatMap(({ name, bar, value }) => [element("span", "", name), element("span", "tl-track", bar), value]);
    const scale = element("div", "tl-axis", ...across.map((text) => element("span", "", text)));
    this.element = figure("Size of each gradient", element("div", "tl-bars", ...cells, element("span"), scale));
  }

  show(frame) {
    frame.sizes.forEach(([text, length], index) => {
      this.rows[index].value.textContent = text;
      this.rows[index].bar.style.width = `${length}%`;
    });
  }
}

class Weights {
  constructor(parameters) {
    this.parameters = parameters;
    this.matrices = element("div", "tl-equation");
    this.element = figure("Parameters", this.matrices);
    this.element.className = "tl-weights";
  }

  show(frame) {
    const shown = this.parameters.map(([name, shape], index) => {
      const cells = frame.weights[index].split(";").map((row) => row.split(","));
      return matrix(name, { shape, cells, summary: "" }, "tl-value");
    });
    this.matrices.replaceChildren(...shown);
    numberWrappedColumns(this.matrices);
  }
}
