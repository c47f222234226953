// The graph of a model: boxes for nodes and closed groups, frames for open groups.

// Names differ most at their ends.
function clipped(text, length) {
  const characters = [...visible(text)];
  return characters.length > length ? `…${characters.slice(1 - length).join("")}` : text;
}

// The curve is upright at each of its points.
function edgeShape({ points, hasArrow }) {
  const curves = points.slice(1).map(({ x, y }, index) => {
    const last = points[index];
    const middle = (last.y + y) / 2;
    return `C${last.x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  const d = `M${points[0].x} ${points[0].y}${curves.join("")}`;
  return svg("path", { class: "edge", d, "marker-end": hasArrow && "url(#arrow)" });
}

function arrowHead() {
  const size = { markerWidth: 6, markerHeight: 6, refX: 6, refY: 3, orient: "auto" };
  return svg("marker", { id: "arrow", ...size }, svg("path", { d: "M0 0L6 3L0 6z" }));
}

class ModelGraph {
  viewport = new Viewport();
  status = el("span", { class: "note" });
  #nodes;
  #folding;
  #onChoose;
  #layout;
  #shapes;
  #chosen;
  #measure;

  constructor(nodes, onChoose) {
    this.#nodes = nodes;
    this.#folding = new Folding(nodes);
    this.#onChoose = onChoose;
  }

  // `measure` is "own" or "total". A node that is newly chosen is brought into sight.
  show(position, measure, isInSight) {
    const item = this.#folding.itemOf(position);
    [this.#chosen, this.#measure] = [position, measure];
    if (!this.#layout || !(isInSight || this.#folding.isShown(item))) {
      this.#folding.open(item);
      this.#arrange();
    }
    this.#draw();
    if (isInSight) return;
    const { x, y, width, height } = this.#layout.places.get(item);
    this.viewport.bring({ x: x + width / 2, y: y + height / 2 });
  }

  foldAll() {
    this.#folding.closeAll();
    this.#arrange();
    this.#draw();
  }

  #arrange() {
    const { edges, leftOut } = this.#folding.edges();
    const placed = placeGroup(this.#folding.root, edges, (item) => this.#folding.isOpen(item));
    this.#layout = { ...placed, places: new Map(placed.places) };
    this.status.textContent = leftOut > 0 ? `${counted(leftOut, "long edge")} not drawn` : "";
  }

  #activate(item) {
    const top = () => {
      const { x, y, width } = this.#layout.places.get(item);
      return { x: x + width / 2, y };
    };
    if (item.children) {
      // The group stays where it was on the screen, while the rest moves to make room.
      const spot = this.viewport.spotOf(top());
      if (this.#folding.isOpen(item)) this.#folding.close(item);
      else this.#folding.open(item);
      this.#arrange();
      this.#draw();
      this.viewport.bring(top(), spot);
    } else {
      this.#onChoose(item.position);
    }
    this.#shapes.get(item).focus({ preventScroll: true });
  }

  #draw() {
    const { places, paths, width, height } = this.#layout;
    const frames = [...places].filter(([item]) => this.#folding.isOpen(item));
    this.#shapes = new Map([...places].map(([item, place]) => [item, this.#button(item, place)]));
    this.viewport.show(
      svg(
        "svg",
        { class: "graph", viewBox: `0 0 ${width} ${height}` },
        arrowHead(),
        frames.map(([, place]) => svg("rect", { class: "frame", rx: 8, ...place })),
        paths.map(edgeShape),
        [...this.#shapes.values()],
      ),
    );
  }

  #button(item, { x, y, width }) {
    const isOpen = this.#folding.isOpen(item);
    const [kind, title, content] = isOpen ? this.#tab(item, width) : this.#box(item);
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#activate(item);
    };
    const attributes = {
      class: kind,
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: 0,
      "aria-expanded": item.children && String(isOpen),
      "aria-current": !isOpen && item.positions.includes(this.#chosen) && "true",
      onclick: () => this.#activate(item),
      onkeydown,
    };
    return svg("g", attributes, svg("title", {}, title), content);
  }

  // The name on the top edge of a frame, which closes it.
  #tab({ label, path }, frameWidth) {
    const text = `▾ ${clipped(label, Math.floor(frameWidth / 6.6) - 6)}`;
    const width = 6.6 * [...visible(text)].length + 10;
    const back = svg("rect", { x: 6, y: -8, width, height: 16, rx: 4 });
    return ["tab", path, [back, svg("text", { x: 11, y: 4 }, text)]];
  }

  #box(item) {
    const members = item.positions.map((position) => this.#nodes[position]);
    const errors = members.map((node) => real(node[this.#measure])).filter((error) => error >= 0);
    const worst = errors.length > 0 ? errors.reduce((a, b) => Math.max(a, b)) : undefined;
    const isAtFault = members.some((node) => node.at_fault);
    const [node] = members;
    const count = counted(members.length, "node");
    const [heading, detail, name] = item.children
      ? [`▸ ${clipped(item.label, LONGEST_LABEL)}`, count, `${item.path}, ${count}, worst`]
      : [clipped(node.op, 23), shortName(node), `${nodeText(node)},`];
    const value = worst === undefined ? "" : errorText(worst);
    const content = [
      item.children && svg("rect", { x: 3, y: 3, rx: 5, ...BOX }),
      svg("rect", { class: "face", rx: 5, ...BOX }),
      svg("text", { class: "heading", x: 8, y: 16 }, heading),
      svg("text", { x: 8, y: 31 }, clipped(detail, 22 - value.length)),
      svg("text", { x: BOX.width - 8, y: 31, "text-anchor": "end" }, value),
      isAtFault && [
        svg("rect", { class: "flag", x: BOX.width - 66, y: -11, width: 62, height: 15, rx: 4 }),
        svg("text", { class: "flag", x: BOX.width - 35, y: 0 }, "at fault"),
      ],
    ];
    const title = `${name} ${this.#measure} error ${errorText(worst)}${isAtFault ? ", at fault" : ""}`;
    return [`box level-${levelOf(worst)}`, title, content];
  }
}
