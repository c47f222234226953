// Op by backend. An op opens into its types and opsets.

const STATES = [
  ["pass", "every case passed"],
  ["partial", "some passed"],
  ["fail", "none passed"],
  ["unsupported", "refused"],
  ["host", "passed, but the backend did none of the work"],
  ["unverified", "ran, with nothing to compare"],
  ["untested", "no case was judged"],
];

// A column is a backend's values, or its gradients.
const matrixColumns = backendNames.flatMap((backend, index) => [
  { backend, index, heading: backend, part: "values" },
  ...(digest.differentiates[index]
    ? [{ backend, index, heading: `${backend} gradient`, part: "gradient" }]
    : []),
]);
const scoreAt = (line, column) => line.cells[column.index][column.part];

// `place` has the op, and for a variant its position.
function matrixCells(line, place, columns) {
  return columns.map((column) => {
    const score = scoreAt(line, column);
    if (!score) return null;
    // A narrow cell breaks between its counts, and not inside one.
    const parts = score.text.split(/ (?=\()|(?<=,) /).map((part) => [el("span", {}, part), " "]);
    const shown = badge(score.state, parts);
    if (score.state === "untested") return shown;
    return link("results", { ...place, backend: column.backend, part: column.part }, shown);
  });
}

// `found` holds the positions of the variants that a filter has picked out, and opens the op on them.
function opRows(line, columns, found) {
  const variantRow = (position) => {
    const variant = line.variants[position];
    const cells = matrixCells(variant, { op: line.op, variant: String(position) }, columns);
    return row([variant.label, ...cells], { class: "variant" });
  };
  let variantRows = found.map(variantRow);
  const toggle = () => {
    const opens = variantRows.length === 0;
    for (const shown of variantRows) shown.remove();
    variantRows = opens ? [...line.variants.keys()].map(variantRow) : [];
    own.after(...variantRows);
    button.setAttribute("aria-expanded", opens);
  };
  const button = el(
    "button",
    { class: "opener", "aria-expanded": String(found.length > 0), onclick: toggle },
    line.op,
  );
  const name = line.variants.length > 0 ? button : el("span", { class: "opener" }, line.op);
  const own = row([name, ...matrixCells(line, { op: line.op }, columns)]);
  return [own, variantRows];
}

function drawMatrix({ q, backend, state }) {
  const columns = matrixColumns.filter((column) => !backend || column.backend === backend);
  const states = state === "problem" ? ["partial", "fail", "unsupported"] : [state];
  const isFound = searchFor(q);
  const hasState = (line) =>
    columns.some((column) => states.includes(scoreAt(line, column)?.state));
  const matches = (line, text) => isFound(text) && (!state || hasState(line));
  const variantsFound = (line) =>
    matches(line, line.op)
      ? []
      : [...line.variants.keys()].filter((position) =>
          matches(line.variants[position], `${line.op} ${line.variants[position].label}`),
        );
  const lines = digest.matrix.filter(
    (line) => matches(line, line.op) || variantsFound(line).length > 0,
  );
  // A short run leaves most ops untested, and they would bury the rest.
  const isUntested = (line) => line.cells.every((cell) => cell.values?.state === "untested");
  lines.sort((a, b) => isUntested(a) - isUntested(b));
  const headings = ["op", ...columns.map((column) => column.heading)];
  return [
    `${lines.length} of ${counted(digest.matrix.length, "op")}`,
    lines.length > 0
      ? table(
          "matrix",
          headings,
          lines.map((line) => opRows(line, columns, variantsFound(line))),
        )
      : note("No op matches these filters."),
  ];
}

const backendMenu = ["backend", "Backend", backendNames.map((name) => [name, name])];

function matrixView(query) {
  const states = [
    ["problem", "partial, fail or unsupported"],
    ...STATES.map(([state]) => [state, state]),
  ];
  if (report.hunt) {
    return [
      el("h1", {}, "Findings by op"),
      note("A finding counts for each op of its minimal case. Open a cell for its findings."),
      filtered("matrix", query, "op", [], drawMatrix),
    ];
  }
  return [
    el("h1", {}, "Feature matrix"),
    note(
      "Cases passed, out of those judged. Open an op for its types and opsets, or a cell for its cases. ",
      "A failure counts against the op at fault, or else under (unattributed).",
    ),
    el(
      "ul",
      { class: "legend" },
      STATES.map(([state, meaning]) => el("li", {}, badge(state), " ", meaning)),
      el(
        "li",
        {},
        "bits: the fewest correct bits in a case of this op alone, by default in float32",
      ),
      el("li", {}, "† a case has a tolerance override"),
    ),
    filtered(
      "matrix",
      query,
      "op, type or opset",
      [backendMenu, ["state", "State", states]],
      drawMatrix,
    ),
  ];
}
