// A window on a large drawing. It scrolls as any element does, which serves the wheel, touch and
// the arrow keys. This adds dragging and zoom.

class Viewport {
  element = el("div", { class: "viewport", tabindex: 0, role: "group", "aria-label": "Graph" });
  #drawing;
  #scale = 1;

  constructor() {
    let press;
    const onpointerdown = ({ target, clientX: x, clientY: y }) => {
      const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
      const { left, top } = this.element.getBoundingClientRect();
      const isOnScrollBar =
        target === this.element && (x - left > clientWidth || y - top > clientHeight);
      press = isOnScrollBar ? undefined : { x, y, scrollLeft, scrollTop };
    };
    const onpointermove = (event) => {
      if (event.buttons !== 1 || event.pointerType !== "mouse") press = undefined;
      if (!press) return;
      const [across, down] = [event.clientX - press.x, event.clientY - press.y];
      if (Math.hypot(across, down) < 5) return;
      // The capture also keeps the end of a drag from being a click on a box.
      this.element.setPointerCapture(event.pointerId);
      this.element.scrollTo(press.scrollLeft - across, press.scrollTop - down);
    };
    const onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const steps = Math.max(-25, Math.min(25, event.deltaY));
      this.zoom(Math.exp(-steps / 100), { x: event.clientX, y: event.clientY });
    };
    fill(this.element, { onpointerdown, onpointermove, onwheel }, []);
  }

  show(drawing) {
    this.#drawing = drawing;
    this.#resize();
    this.element.replaceChildren(drawing);
  }

  // What is at `spot` on the screen stays there.
  zoom(factor, spot = this.#middle()) {
    const { left, top } = this.#drawing.getBoundingClientRect();
    const point = { x: (spot.x - left) / this.#scale, y: (spot.y - top) / this.#scale };
    this.#scale = Math.max(Math.min(0.2, this.#scaleToFit()), Math.min(2, this.#scale * factor));
    this.#resize();
    this.bring(point, spot);
  }

  fit() {
    this.zoom(Math.min(1, this.#scaleToFit()) / this.#scale);
  }

  // Scrolls a point of the drawing to a spot on the screen, or as near as it goes.
  bring(point, spot = this.#middle()) {
    const now = this.spotOf(point);
    this.element.scrollBy(now.x - spot.x, now.y - spot.y);
  }

  spotOf({ x, y }) {
    const { left, top } = this.#drawing.getBoundingClientRect();
    return { x: left + x * this.#scale, y: top + y * this.#scale };
  }

  #middle() {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: left + this.element.clientWidth / 2, y: top + this.element.clientHeight / 2 };
  }

  #scaleToFit() {
    const { width, height } = this.#drawing.viewBox.baseVal;
    return Math.min(this.element.clientWidth / width, this.element.clientHeight / height);
  }

  #resize() {
    const { width, height } = this.#drawing.viewBox.baseVal;
    fill(this.#drawing, { width: width * this.#scale, height: height * this.#scale }, []);
  }
}
