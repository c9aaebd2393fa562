// One drawing that can be zoomed and panned. Stepping changes its classes and never its geometry.

const LEGIBLE_SCALE = 0.97; // gives letters of 12 pixels. A drawing that would need less is panned instead
const LARGEST_FIT = 1.3; // at a font size of 16 pixels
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
      button("Fit", () => this.fit(0), "Fit the whole graph (0)"),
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
    this.boxes = [...this.svg.querySelectorAll(".node")];
    this.arrows = [...this.svg.querySelectorAll(".edge")];
    this.timed = [...this.svg.querySelectorAll("[data-known]")];
    for (const box of this.boxes) {
      Object.assign(box, { tabIndex: 0, role: "button", ariaLabel: `${nodes[box.dataset.node].name}: show its values` });
    }
    this.focus = null;
    this.fit();
  }

  paint({ phase, current, chosen, isKnown }) {
    for (const part of this.timed) part.classList.toggle("unknown", !isKnown(Number(part.dataset.known)));
    for (const box of this.boxes) {
      box.classList.toggle("current", Number(box.dataset.node) === current);
      box.classList.toggle("chosen", Number(box.dataset.node) === chosen);
    }
    for (const arrow of this.arrows) {
      for (const pass of ["forward", "backward"]) {
        arrow.classList.toggle(pass, phase === pass && Number(arrow.dataset[pass]) === current);
      }
    }
    const focus = this.svg.querySelector(".current:not(.repeat)");
    if (focus !== this.focus) {
      this.focus = focus;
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
    this.resize(Math.max(smallest, Math.min(whole, LARGEST_FIT * unit)));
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
    this.hint.textContent = whole ? "Click a box to see its values" : "Drag to see the rest of the graph";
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
    this.window.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !isPlainKey(event)) return;
      event.stopPropagation(); // or a notebook would start to edit the cell
      choose(event);
    });
    this.window.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad arrives as ctrl + wheel
      event.preventDefault();
      const view = this.window.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 300), event.clientX - view.left, event.clientY - view.top);
    }, { passive: false });
  }
}
