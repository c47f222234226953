// The pictures of one tensor. `sides` names the two that are compared, as { want, got }.

const PICTURE = { width: 420, left: 52, right: 412 };

const pictureLabel = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const sideLabel = (middle, text) =>
  svg("text", { transform: `translate(10 ${middle}) rotate(-90)`, "text-anchor": "middle" }, text);
const pictureFrame = (kind, height, label, ...content) =>
  svg(
    "svg",
    { class: `plot ${kind}`, viewBox: `0 0 ${PICTURE.width} ${height}`, role: "img" },
    svg("title", {}, label),
    content,
  );

function distributions(picture, sides) {
  const { left, right } = PICTURE;
  const [top, bottom] = [8, 88];
  const [low, high] = [real(picture.low), real(picture.high)];
  const powers = Math.max(1, Math.ceil(Math.log10(Math.max(1, ...picture.want, ...picture.got))));
  // A log scale keeps a few outliers visible. A count of 1 stands half a step above none.
  const y = (count) =>
    count > 0 ? bottom + ((top - bottom) * (Math.log10(count) + 0.5)) / (powers + 0.5) : bottom;
  const x = (share) => left + (right - left) * share;
  const outline = (side) => {
    const steps = picture[side].map(
      (count, bin, { length }) => `V${y(count)}H${x((bin + 1) / length)}`,
    );
    return svg("path", { class: side, d: `M${left} ${bottom}${steps.join("")}V${bottom}` });
  };
  const rule = (power) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(10 ** power), y2: y(10 ** power) }),
    pictureLabel(left - 5, y(10 ** power) + 4, "end", power < 4 ? 10 ** power : `1e${power}`),
  ];
  const tick = (share) => [
    svg("line", { class: "axis", x1: x(share), x2: x(share), y1: bottom, y2: bottom + 4 }),
    pictureLabel(
      x(share),
      bottom + 16,
      share === 0 ? "start" : share === 1 ? "end" : "middle",
      brief(low * (1 - share) + high * share),
    ),
  ];
  const key = (side) => {
    const count = picture[`${side}_non_finite`];
    return el(
      "li",
      {},
      el("i", { class: `swatch ${side}` }),
      sides[side],
      count > 0 && el("b", { class: "culprit" }, ` and ${grouped(count)} NaN or ∞`),
    );
  };
  const ruled = [...Array(powers + 1).keys()].filter(
    (power) => power % Math.ceil(powers / 4) === 0,
  );
  return el(
    "figure",
    {},
    el("figcaption", {}, el("strong", {}, "How many elements have each value"), " (log scale)"),
    pictureFrame(
      "values",
      bottom + 20,
      `The values of ${sides.want} and ${sides.got}, from ${brief(low)} to ${brief(high)}`,
      ruled.map(rule),
      sideLabel((top + bottom) / 2, "elements"),
      outline("want"),
      outline("got"),
      (low === high ? [0] : [0, 0.25, 0.5, 0.75, 1]).map(tick),
    ),
    el("ul", { class: "legend" }, key("want"), key("got")),
  );
}

// One side of a heat map: the axes of `shape` from `start` to `end`, pooled into `cells`.
function heatSide(shape, start, end, cells) {
  const sizes = shape.slice(start, end);
  const length = sizes.reduce((a, b) => a * b, 1);
  const indexOf = (flat) => {
    let stride = length;
    return sizes.map((size) => {
      stride /= size;
      return Math.floor(flat / stride) % size;
    });
  };
  const startOf = (cell) => Math.floor((cell * length) / cells);
  // An axis of one element says nothing about where a cell is.
  const axes = sizes.flatMap((size, axis) => (size > 1 ? [axis] : []));
  const numbers = axes.map((axis) => start + axis).join(", ");
  return {
    title: axes.length > 0 ? `${axes.length > 1 ? "axes" : "axis"} ${numbers}` : "",
    label: (index) => axes.map((axis) => index[axis]).join(","),
    first: (cell) => indexOf(startOf(cell)),
    last: (cell) => indexOf(Math.max(startOf(cell), startOf(cell + 1) - 1)),
  };
}

// What each level stands for, on a scale from the least to the largest error of a cell.
function fineLevelText([least, largest]) {
  return (level) =>
    level === "0" || level === "x"
      ? levelText(level)
      : `up to ${brief(least * (largest / least) ** (level / 9))}`;
}

function heatMap({ shape, split, rows, columns, rms, fine_range: range, ...maps }) {
  const heat = maps.fine_heat ?? maps.heat;
  const textOf = range ? fineLevelText(range) : levelText;
  const title = el("figcaption", {}, el("strong", {}, "Where the errors lie"));
  if (!heat) return el("figure", {}, title, note("Every element is exact."));
  const { left, right } = PICTURE;
  const [top, height] = [4, Math.min(150, 30 * rows)];
  const down = heatSide(shape, 0, split, rows);
  const along = heatSide(shape, split, shape.length, columns);
  const describe = (cell) => {
    const [row, column] = [Math.floor(cell / columns), cell % columns];
    const [first, last] = ["first", "last"].map(
      (end) => `[${[...down[end](row), ...along[end](column)].join(", ")}]`,
    );
    return `${first === last ? first : `${first} to ${last}`}: ${textOf(heat[cell])}`;
  };
  const levels = LEVELS.filter((level) => heat.includes(level));
  const worst =
    levels.length === 1 && heat.length > 1
      ? `The errors are spread throughout. Every cell: ${textOf(levels[0])}`
      : `First of the worst cells, ${describe(heat.indexOf(levels.at(-1)))}`;
  const reading = el("p", { class: "note reading" }, worst);
  const cellsOf = (level) => {
    const squares = [...heat].map((found, cell) =>
      found === level ? `M${cell % columns} ${Math.floor(cell / columns)}h1v1h-1z` : "",
    );
    return svg("path", { class: `level-${level}`, d: squares.join("") });
  };
  const onpointermove = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(cells.getScreenCTM().inverse());
    const within = (at, count) => Math.max(0, Math.min(count - 1, Math.floor(at)));
    reading.textContent = describe(within(y, rows) * columns + within(x, columns));
  };
  const cells = svg(
    "g",
    {
      class: "cells",
      transform: `translate(${left} ${top}) scale(${(right - left) / columns} ${height / rows})`,
      onpointermove,
      onpointerleave: () => (reading.textContent = worst),
    },
    levels.map(cellsOf),
  );
  const bottom = top + height;
  return el(
    "figure",
    {},
    title,
    pictureFrame(
      "heat",
      bottom + 20,
      `Heat map of ${rows} by ${columns} cells`,
      cells,
      svg("rect", { class: "axis", x: left, y: top, width: right - left, height }),
      sideLabel(top + height / 2, down.title),
      pictureLabel(left - 5, top + 10, "end", down.label(down.first(0))),
      pictureLabel(left - 5, bottom, "end", down.label(down.last(rows - 1))),
      pictureLabel(left, bottom + 15, "start", along.label(along.first(0))),
      pictureLabel((left + right) / 2, bottom + 15, "middle", along.title),
      pictureLabel(right, bottom + 15, "end", along.label(along.last(columns - 1))),
    ),
    levelLegend(levels, textOf),
    reading,
    note(
      `A cell shows its largest difference, divided by the expected values' RMS (${brief(rms)}).`,
      range && " The colours span this tensor's own errors, and are not those of the graph.",
    ),
  );
}
