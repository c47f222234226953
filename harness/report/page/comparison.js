// What `compare` found: the outputs, the faults of types, the proposal and the ranked layers.

// Each state of a layer: the look that it borrows, and what it means.
const LAYER_STATES = {
  exact: ["pass", "It gives the same values."],
  rounding: ["pass", "It differs by no more than rounding."],
  lossy: ["partial", "It is quantised, which explains its error."],
  harmless: ["partial", "It differs by more than rounding, but that does not reach the outputs."],
  fault: ["fail", "It differs by more than its types explain."],
};
const layerBadge = ({ state }) => badge(LAYER_STATES[state]?.[0], state);

function decibels(sqnr) {
  if (sqnr === undefined) return "–";
  if (sqnr === "inf") return "exact";
  return `${sqnr === "-inf" ? "-∞" : sqnr.toFixed(1)} dB`;
}

// The cosines that matter differ from 1 only after many nines.
const cosineText = (cosine) => (Number.isFinite(cosine) ? cosine.toFixed(7) : "–");
const shareText = (share) => (share === undefined ? "–" : `${Number((100 * share).toFixed(1))}%`);

function imitationBanner({ comparison }) {
  if (!comparison?.imitates) return null;
  return el(
    "p",
    { class: "headline mixed imitated" },
    el("strong", {}, "The device is imitated. "),
    `The cpu backend imitated ${comparison.imitates}. No real device ran this model.`,
  );
}

function outputsTable({ outputs, top_k: k }) {
  const draw = ({ name, counterpart, closeness, top_label: labels }) =>
    row([
      name === counterpart ? name : `${name} (A's ${counterpart})`,
      decibels(closeness.sqnr),
      cosineText(closeness.cosine),
      shareText(closeness.top_k),
      brief(closeness.largest_error),
      labels ? `${grouped(labels.reached)} of ${grouped(labels.total)}` : "–",
    ]);
  const headings = [
    "output",
    "SQNR",
    "cosine",
    `top-${k} agreement`,
    "largest error",
    "same top label",
  ];
  return [
    el("h3", {}, "Outputs"),
    note(
      "SQNR is the signal over the error. Higher is closer: 20 dB more is a tenth of the error.",
    ),
    paged(outputs, 20, draw, (rows) => table("numbers outputs", headings, rows)),
  ];
}

function dtypeFaults({ layers }, linkTo) {
  const faults = layers.filter((layer) => layer.dtype_fault);
  const draw = (layer) => row([linkTo(layer), badge("fail", layer.dtype_fault), layer.note]);
  const frame = (rows) => table("results faults", ["node", "fault", "what happened"], rows);
  return (
    faults.length > 0 && [
      el("h3", {}, "Values that do not fit their type"),
      paged(faults, 10, draw, frame),
    ]
  );
}

function proposalSection({ nodes, sqnr, minimal }, linkTo) {
  const draw = (node) => el("li", {}, linkTo({ node }));
  return [
    el("h3", {}, "Proposal"),
    el(
      "p",
      {},
      `Keep ${counted(nodes.length, "node")} in higher precision. `,
      `When that was run, the outputs were ${sqnr === "inf" ? "" : "at an SQNR of "}${decibels(sqnr)}. `,
      minimal ? "No node can be left out." : "A smaller set may do.",
    ),
    paged(nodes, 20, draw, (items) => el("ul", { class: "proposal" }, items)),
  ];
}

function repairSection({ path, works, finding, bytes, sqnr, ...before }) {
  const figures = (size, ratio) => `${decibels(ratio)} and ${grouped(size)} bytes`;
  const outcome = `${path} ${works ? "passes" : "does not pass"} on this backend: ${figures(bytes, sqnr)}, from ${figures(before.bytes_before, before.sqnr_before)}.`;
  return [el("h3", {}, "Repair"), bytes > 0 && el("p", {}, outcome), !works && note(finding)];
}

function layersTable({ layers, tensors, top_k: k }, linkTo) {
  const draw = (layer) =>
    row([
      [linkTo(layer), layer.note && el("div", { class: "note" }, layer.note)],
      layerBadge(layer),
      ...[layer.own.sqnr, layer.inherited_sqnr, layer.total?.sqnr, layer.effect_sqnr].map(decibels),
      cosineText(layer.total?.cosine),
      shareText(layer.total?.top_k),
    ]);
  const headings = ["node", "state", "own", "inherited", "total", "effect", "cosine", `top-${k}`];
  return [
    el("h3", {}, "Layers, worst first"),
    note(
      `${grouped(layers.length)} of B's ${counted(tensors, "tensor")} were lined up with A's. `,
      "own: the SQNR of the layer alone, given A's inputs. inherited: that of the error which ",
      "reaches it. total: that of the whole run, as are cosine and top-k. ",
      "effect: that of the model's outputs, with this layer's own error alone.",
    ),
    paged(layers, 25, draw, (rows) => table("numbers layers", headings, rows)),
  ];
}

function comparisonSection(result) {
  const { comparison } = result;
  const nodes = result.view?.nodes ?? [];
  const positionsBy = (key) => new Map(nodes.map((node, position) => [key(node), position]));
  const [byTensor, byNode] = [positionsBy((node) => node.tensor ?? null), positionsBy(nodeText)];
  // A fused group is measured at its last node, which is where its pictures are.
  const linkTo = ({ node, tensor }) => {
    const position = byTensor.get(tensor) ?? byNode.get(nodeText(node));
    return position === undefined ? nodeText(node) : modelLink(result, position, nodeText(node));
  };
  return [
    outputsTable(comparison),
    result.generation?.divergences && stepsSection(result.generation.divergences),
    dtypeFaults(comparison, linkTo),
    comparison.proposal && proposalSection(comparison.proposal, linkTo),
    comparison.repair && repairSection(comparison.repair),
    comparison.layers.length > 0 && layersTable(comparison, linkTo),
  ];
}
