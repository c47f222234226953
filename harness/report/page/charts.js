// Both charts measure error as a multiple of its allowance, so that 1 is the tolerance.

function histogram(counts) {
  const edges = digest.histogram_edges;
  const most = Math.max(...counts);
  const line = (count, bucket) => {
    const isWrong = bucket > 0 && edges[bucket - 1] >= 1;
    const range =
      bucket === 0 ? "exact" : bucket < edges.length ? `≤ ${edges[bucket]}×` : `> ${edges.at(-1)}×`;
    // A log scale keeps one wrong element visible among a million right ones.
    const width = (100 * Math.log1p(count)) / Math.log1p(most || 1);
    return [
      isWrong &&
        edges[bucket - 1] === 1 &&
        el("div", { class: "limit" }, "tolerance: wrong from here on"),
      el("span", {}, range),
      el("span", {}, el("i", { class: isWrong ? "bad" : "good", style: `width: ${width}%` })),
      el("span", {}, grouped(count)),
    ];
  };
  return el(
    "figure",
    {},
    el("figcaption", {}, "Elements by error, as a multiple of the tolerance (log scale)"),
    el("div", { class: "histogram" }, counts.map(line)),
  );
}

// Places errors on a log axis, which has a rung of its own for 0 and for infinity. It covers
// at least the powers of ten in `span`, in about `steps` steps.
function errorAxis(values, top, bottom, { span = [-1, 1], steps = 7, unit = "×" } = {}) {
  let [low, high] = span;
  for (const value of values.filter((value) => value > 0 && value < Infinity)) {
    low = Math.min(low, Math.floor(Math.log10(value)));
    high = Math.max(high, Math.ceil(Math.log10(value)));
  }
  const step = Math.ceil((high - low) / steps);
  [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  const hasInfinity = values.includes(Infinity);
  const [floor, ceiling] = [low - step, hasInfinity ? high + step : high];
  const place = (power) =>
    bottom +
    ((top - bottom) * (Math.min(Math.max(power, floor), ceiling) - floor)) / (ceiling - floor);
  const ticks = [["0", bottom]];
  for (let power = low; power <= high; power += step) {
    const text = Math.abs(power) < 4 ? Number(`1e${power}`) : `1e${power}`;
    ticks.push([`${text}${unit}`, place(power)]);
  }
  if (hasInfinity) ticks.push(["∞", top]);
  return { y: (value) => place(Math.log10(value)), ticks };
}

const nodeText = (node) => `${node.name} (${node.op})`;
const inheritedText = (error) =>
  "inherited" in error ? `${brief(error.inherited)}×` : "not measured";

function errorChart(errors, culprit, width) {
  const [left, right, top, bottom] = [58, width - 12, 26, 236];
  const values = errors.flatMap((error) => [real(error.own), real(error.inherited ?? 0)]);
  const { y, ticks } = errorAxis(values, top, bottom);
  const x = (position) => left + ((right - left) * (position + 0.5)) / errors.length;
  const rule = (height, kind) =>
    svg("line", { class: kind, x1: left, x2: right, y1: height, y2: height });
  const label = (at, height, anchor, text) =>
    svg("text", { x: at, y: height, "text-anchor": anchor }, text);

  const inherited = errors.flatMap((error, position) =>
    "inherited" in error ? [`${x(position)},${y(real(error.inherited))}`] : [],
  );
  const mark = (error, position) => {
    const isWrong = real(error.own) > 1;
    const shape = isWrong ? "l5 9h-10z" : "a3 3 0 1 0 0.01 0z";
    return svg(
      "path",
      {
        class: isWrong ? "mark bad" : "mark",
        d: `M${x(position)} ${y(real(error.own)) - (isWrong ? 5 : 3)}${shape}`,
      },
      svg(
        "title",
        {},
        `${nodeText(error.node)}: own ${brief(error.own)}×, inherited ${inheritedText(error)}`,
      ),
    );
  };
  const fault = errors.findIndex(
    ({ node }) => node.name === culprit?.name && node.op === culprit.op,
  );
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: `0 0 ${width} 262`,
      width,
      role: "img",
      "aria-label": "Error at each node. The table below has the values.",
    },
    ticks.map(([text, height]) => [rule(height, "grid"), label(left - 8, height + 4, "end", text)]),
    rule(y(1), "limit"),
    label(left + 4, y(1) - 5, "start", "tolerance"),
    fault >= 0 && [
      svg("line", { class: "fault", x1: x(fault), x2: x(fault), y1: top - 8, y2: bottom }),
      label(
        x(fault),
        top - 13,
        fault < errors.length / 2 ? "start" : "end",
        `at fault: ${culprit.op}`,
      ),
    ],
    svg("polyline", { class: "inherited", points: inherited.join(" ") }),
    errors.map(mark),
    label(left, 257, "start", "first node"),
    label(right, 257, "end", `last of ${grouped(errors.length)}`),
  );
}

function errorPlot({ node_errors: errors, node }) {
  const draw = (error) => row([nodeText(error.node), `${brief(error.own)}×`, inheritedText(error)]);
  const frame = (rows) => table("numbers", ["node", "own error", "inherited error"], rows);
  return el(
    "figure",
    {},
    el("figcaption", {}, "Error along the graph, as a multiple of the tolerance (log scale)"),
    fitted(900, 66, (width) => errorChart(errors, node, width)),
    note(
      "● own error: the node run alone on the reference's inputs (▲ over the tolerance).",
      el("br"),
      "━ inherited error: the node run on this backend's earlier results.",
    ),
    el("details", {}, el("summary", {}, "Values for each node"), paged(errors, 200, draw, frame)),
  );
}
