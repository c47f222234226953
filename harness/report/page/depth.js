// Error along the depth of a model. Each series is one shape, however many nodes there are.

// Gives the chart, and a function that marks a node as the chosen one.
function depthChart(nodes, width, onChoose) {
  const [left, right, top, bottom] = [46, width - 8, 8, 122];
  const values = nodes.flatMap(({ own, total }) => [real(own), real(total)]);
  const { y, ticks } = errorAxis(values, top, bottom, { span: [-1, 0], steps: 4, unit: "" });
  const x = (position) => left + ((right - left) * (position + 0.5)) / nodes.length;
  const pointsOf = (measure) =>
    nodes.flatMap((node, position) =>
      measure in node ? [{ position, x: x(position), y: y(real(node[measure])) }] : [],
    );
  const own = pointsOf("own");
  // Side branches that stay exact, such as arithmetic on shapes, would drag the line down to 0.
  const firstError = nodes.findIndex((node) => real(node.total) > 0);
  const total = pointsOf("total").filter(
    ({ position }) => firstError < 0 || position < firstError || nodes[position].total !== 0,
  );
  const text = (point) => `${point.x.toFixed(1)} ${point.y.toFixed(1)}`;
  const label = (at, height, anchor, words) =>
    svg("text", { x: at, y: height, "text-anchor": anchor }, words);
  const rule = ([words, height]) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: height, y2: height }),
    label(left - 8, height + 4, "end", words),
  ];
  const culprit = nodes.findIndex((node) => node.at_fault);
  // A node that is measured with a later one has no height of its own.
  const fault = culprit >= 0 && { x: x(culprit), y: y(real(nodes[culprit].own ?? Infinity)) };
  const cursor = svg("line", { class: "cursor", y1: 0, y2: bottom + 5 });

  let chosen;
  // Many nodes share a column of pixels, so the height of the click counts too.
  const onclick = ({ clientX, clientY }) => {
    const click = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
    const distance = (point) => Math.hypot(point.x - click.x, (point.y - click.y) / 4);
    const [nearest] = [...own, ...total].sort((a, b) => distance(a) - distance(b));
    if (nearest) onChoose(nearest.position);
  };
  const onkeydown = (event) => {
    const targets = {
      ArrowLeft: chosen - 1,
      ArrowRight: chosen + 1,
      Home: 0,
      End: nodes.length - 1,
    };
    if (!nodes[targets[event.key]] || event.altKey) return;
    event.preventDefault();
    onChoose(targets[event.key]);
  };
  const chart = svg(
    "svg",
    {
      class: `plot depth${nodes.length > width / 4 ? " dense" : ""}`,
      viewBox: `0 0 ${width} ${bottom + 22}`,
      width,
      tabindex: 0,
      role: "slider",
      "aria-label": "Error along the depth",
      "aria-valuemin": 1,
      "aria-valuemax": nodes.length,
      onclick,
      onkeydown,
    },
    ticks.map(rule),
    cursor,
    svg("polyline", { class: "total", points: total.map(text).join(" ") }),
    svg("path", { class: "own", d: own.map((point) => `M${text(point)}h0`).join("") }),
    fault && svg("path", { class: "mark bad", d: `M${text(fault)}m0 -7l7 12h-14z` }),
    label(left, bottom + 19, "start", "first node"),
    label(right, bottom + 19, "end", `last of ${grouped(nodes.length)}`),
  );
  const mark = (position) => {
    chosen = position;
    fill(cursor, { x1: x(position), x2: x(position) }, []);
    fill(chart, { "aria-valuenow": position + 1, "aria-valuetext": nodeText(nodes[position]) }, []);
  };
  const caption = el(
    "figcaption",
    { class: "legend" },
    el("strong", {}, "Error along the depth (log scale)"),
    el("span", {}, el("i", { class: "swatch own" }), "own: the node alone, given the right inputs"),
    el("span", {}, el("i", { class: "swatch total" }), "total: with the error that it inherits"),
    fault && el("span", {}, el("b", { class: "culprit" }, "▲ "), "at fault"),
  );
  return [el("figure", {}, caption, chart), mark];
}
