// One drawing that can be zoomed and panned. Stepping changes its classes and never its geometry.

// Scales, at a font size of 16px. A drawing too large to be legible as a whole is panned instead.
const LEGIBLE_SCALE = 0.68;
const PANNING_SCALE = 0.85;
const LARGEST_FIT = 1.25;
const ZOOM_STEP = 1.3;

class Stage {
  constructor(host, onChoose, ...buttons) {
    this.host = host;
    this.title = element("span", "tl-stage-title");
    this.window = element("div", "tl-window");
    this.hint = element("span", "tl-hint");
    const zoom = element(
      "span",
      "tl-zoom",
      button("−", () => this.zoom(1 / ZOOM_STEP), "Zoom out"),
      button("+", () => this.zoom(ZOOM_STEP), "Zoom in"),
      button("Fit", () => this.fit(0), "Fit the whole graph"),
    );
    host.append(element("div", "tl-stage-bar", ...buttons, this.title, this.hint, zoom), this.window);
    this.listen(onChoose);
    // A notebook attaches its output after the script has run, so wait to be given a width.
    new ResizeObserver(() => {
      if (this.svg && this.window.offsetWidth !== this.fittedWidth) requestAnimationFrame(() => this.fit());
    }).observe(this.window);
  }

  load(svg, title, nodes) {
    this.title.textContent = title;
    if (svg === this.source) return;
    this.source = svg;
    this.window.innerHTML = svg;
    this.svg = this.window.firstElementChild;
    const numbered = (group, prefix) => Number(group.getAttribute("class").match(` ${prefix}(\\d+)`)[1]);
    this.boxes = [...this.svg.querySelectorAll(".node")].map((group) => ({ group, node: numbered(group, "n") }));
    this.arrows = [...this.svg.querySelectorAll(".edge")].map((group) => ({
      group,
      from: numbered(group, "from"),
      to: numbered(group, "to"),
    }));
    for (const { group, node } of this.boxes) {
      Object.assign(group, { tabIndex: 0, role: "button", ariaLabel: `${nodes[node].name}: show its values` });
      group.dataset.node = node;
    }
    this.focus = null;
    this.fit();
  }

  // `state` says which node is current, which is chosen, and whose values and gradients are known.
  paint(state) {
    for (const { group, node } of this.boxes) {
      group.classList.toggle("current", node === state.current);
      group.classList.toggle("chosen", node === state.chosen);
      group.classList.toggle("no-value", !state.hasValue(node));
      group.classList.toggle("no-gradient", !state.hasGradient(node));
    }
    for (const { group, from, to } of this.arrows) {
      group.classList.toggle("forward", state.phase === "forward" && to === state.current);
      group.classList.toggle("backward", state.phase === "backward" && state.comesBack(from, to));
    }
    const box = this.boxes.find(({ group }) => group.matches(".current:not(.repeat)"));
    if (box?.group !== this.focus) {
      this.focus = box?.group;
      this.follow();
    }
  }

  fit(smallest = LEGIBLE_SCALE) {
    this.fittedWidth = this.window.offsetWidth;
    if (!this.fittedWidth) return;
    const { width, height } = this.svg.viewBox.baseVal;
    const style = getComputedStyle(this.window);
    const unit = parseFloat(style.fontSize) / 16;
    const covering = this.host.matches(".tl-inside"); // then the window is as tall as the one that it covers
    const room = covering || !smallest ? this.window.offsetHeight : parseFloat(style.maxHeight);
    const whole = Math.min((this.fittedWidth - 1) / width, (room - 2) / height);
    this.resize(whole < smallest * unit ? PANNING_SCALE * unit : Math.min(whole, LARGEST_FIT * unit));
    if (smallest && !covering) {
      // From here on the window keeps its height, so that zooming moves nothing else on the page.
      this.window.style.height = "";
      this.window.style.height = `${this.window.offsetHeight + 1}px`;
    }
    this.follow();
  }

  resize(scale) {
    const { width, height } = this.svg.viewBox.baseVal;
    this.scale = scale;
    this.svg.style.width = `${width * scale}px`;
    this.svg.style.height = `${height * scale}px`;
    const whole = width * scale <= this.window.offsetWidth && height * scale <= this.window.offsetHeight + 1;
    this.hint.textContent = whole ? "Click a box to see its values" : "Drag to see the rest";
  }

  // Zoom about a point of the window, by default its middle.
  zoom(factor, x = this.window.clientWidth / 2, y = this.window.clientHeight / 2) {
    const { scrollLeft, scrollTop } = this.window;
    factor = Math.min(factor, 5 / this.scale);
    this.resize(this.scale * factor);
    this.window.scrollTo((scrollLeft + x) * factor - x, (scrollTop + y) * factor - y);
  }

  // Pan only when the current box is out of sight.
  follow() {
    if (!this.focus) return;
    const box = this.focus.getBoundingClientRect();
    const view = this.window.getBoundingClientRect();
    const shift = (start, end) =>
      box[start] < view[start] || box[end] > view[end] ? (box[start] + box[end] - view[start] - view[end]) / 2 : 0;
    this.window.scrollBy(shift("left", "right"), shift("top", "bottom"));
  }

  listen(onChoose) {
    let dragged = 0;
    const choose = (event) => {
      const group = event.target.closest(".node");
      if (group) onChoose(Number(group.dataset.node));
    };
    this.window.addEventListener("pointerdown", () => (dragged = 0));
    this.window.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1) return; // a finger scrolls by itself
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.window.scrollBy(-event.movementX, -event.movementY);
    });
    this.window.addEventListener("click", (event) => dragged < 5 && choose(event));
    this.window.addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
    this.window.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad arrives as ctrl + wheel
      event.preventDefault();
      const view = this.window.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 300), event.clientX - view.left, event.clientY - view.top);
    }, { passive: false });
  }
}
