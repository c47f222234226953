// The view of a model: its graph, its error along the depth, and one chosen node.

const MEASURES = [
  ["own", "own error"],
  ["total", "total error"],
];
const hasView = (result) => result.view?.nodes.length > 0;

const modelQuery = (result, position) => ({
  id: result.case,
  backend: result.backend,
  node: position?.toString(),
});
const modelLink = (result, position, text) => link("model", modelQuery(result, position), text);

// The positions of the nodes, with the largest error first.
function worstFirst(nodes, measure) {
  const error = (position) => Math.min(real(nodes[position][measure] ?? -1), Number.MAX_VALUE);
  return [...nodes.keys()].sort((a, b) => error(b) - error(a));
}

function nodeSearch(nodes, onChoose) {
  const ranked = worstFirst(nodes, "own");
  const list = el("div", { class: "found" });
  let found = [];
  const pick = (position) => {
    input.focus();
    list.replaceChildren();
    onChoose(position);
  };
  const offer = (position) =>
    el(
      "button",
      { onclick: () => pick(position) },
      el("span", {}, nodeText(nodes[position])),
      el("span", { class: "note" }, errorText(nodes[position].own)),
    );
  const oninput = () => {
    const isFound = searchFor(input.value, opNames);
    const textOf = (node) => `${nodeText(node)} ${node.tensor ?? ""}`;
    const isNamed = (position) => nodes[position].name === input.value;
    found = input.value ? ranked.filter((position) => isFound(textOf(nodes[position]))) : [];
    found.sort((a, b) => isNamed(b) - isNamed(a));
    const count = `${counted(found.length, "node")}, largest own error first`;
    const status = el("span", { class: "note", role: "status" }, count);
    list.replaceChildren(...(input.value ? [status, ...found.slice(0, 8).map(offer)] : []));
  };
  const onkeydown = ({ key, target }) => {
    if (key === "Escape") list.replaceChildren();
    if (key === "Enter" && target === input && found.length > 0) pick(found[0]);
  };
  const input = el("input", {
    type: "search",
    name: "q",
    placeholder: "name, op or tensor",
    oninput,
  });
  return el("div", { class: "search", onkeydown }, el("label", {}, "Find a node", input), list);
}

function nodePanel(result, position, measure) {
  const { nodes } = result.view;
  const chosen = nodes[position];
  const layers = result.comparison?.layers ?? [];
  // A layer may be several nodes. It is named after one of them, and measured at the last.
  const layer =
    layers.find(({ tensor }) => tensor === chosen.tensor) ??
    layers.find(({ node }) => nodeText(node) === nodeText(chosen));
  const node = (layer && nodes.find(({ tensor }) => tensor === layer.tensor)) ?? chosen;
  const sides = result.comparison
    ? { want: "A (expected)", got: "B" }
    : { want: "the reference (expected)", got: result.backend };
  const pictured = [measure, "own", "total"].find((which) => `${which}_picture` in node);
  const picture = node[`${pictured}_picture`];
  const amount = (which) =>
    node[which] !== 0 && layer?.[which]
      ? `${errorText(node[which])} (SQNR ${decibels(layer[which].sqnr)})`
      : errorText(node[which]);
  const pairs = [
    ["Tensor", node.tensor],
    ["Shape", picture && `[${picture.shape.join(", ")}]`],
    [
      "In A",
      layer && layer.counterpart !== node.tensor && `${layer.counterpart}, by ${layer.matched_by}`,
    ],
    ["Measured at", node !== chosen && nodeText(node)],
    ["Error due to", layer && nodeText(layer.node) !== nodeText(chosen) && nodeText(layer.node)],
    ["State", layer && [layerBadge(layer), " ", layer.note ?? LAYER_STATES[layer.state]?.[1]]],
    ["Own error", amount("own")],
    ["Total error", amount("total")],
  ];
  const isMeasured = "own" in node || "total" in node;
  return [
    el("h2", {}, nodeText(chosen), chosen.at_fault && [" ", badge("fail", "at fault")]),
    definitions(pairs),
    picture && pictured !== measure && note(`These pictures show the ${pictured} error.`),
    picture
      ? [distributions(picture, sides), heatMap(picture)]
      : note(
          isMeasured
            ? "The report holds no pictures of this tensor."
            : "Nothing was found to compare this node's result with.",
        ),
  ];
}

function graphControls(graph, measure, onMeasure, search) {
  const option = ([value, text]) => el("option", { value, selected: value === measure }, text);
  const onchange = ({ target }) => onMeasure(target.value);
  const button = (text, onclick, name) => el("button", { onclick, "aria-label": name }, text);
  return el(
    "div",
    { class: "filters" },
    search,
    el("label", {}, "Colour by", el("select", { name: "error", onchange }, MEASURES.map(option))),
    button("−", () => graph.viewport.zoom(0.8), "Zoom out"),
    button("+", () => graph.viewport.zoom(1.25), "Zoom in"),
    button("Fit", () => graph.viewport.fit()),
    button("Fold all", () => graph.foldAll()),
    graph.status,
  );
}

function modelExplorer(result, query) {
  const { nodes } = result.view;
  const fault = nodes.findIndex((node) => node.at_fault);
  const first = fault >= 0 ? fault : worstFirst(nodes, "own")[0];
  let chosen = /^\d+$/.test(query.node) && query.node < nodes.length ? Number(query.node) : first;
  let measure = query.error === "total" ? "total" : "own";

  const panel = el("section", { class: "chosen", "aria-label": "The chosen node" });
  const draw = (isInSight) => {
    graph.show(chosen, measure, isInSight);
    markDepth(chosen);
    panel.replaceChildren(el("div", {}, nodePanel(result, chosen, measure)));
  };
  const change = (position, which, isInSight) => {
    [chosen, measure] = [position, which];
    const error = measure === "total" && measure;
    history.replaceState(
      history.state,
      "",
      address("model", { ...modelQuery(result, chosen), error }),
    );
    draw(isInSight);
  };
  const goTo = (position) => change(position, measure, false);
  const graph = new ModelGraph(nodes, (position) => change(position, measure, true));
  let markDepth;
  const depth = fitted(1240, 32, (width) => {
    const [chart, mark] = depthChart(nodes, width, goTo);
    markDepth = mark;
    mark(chosen);
    return chart;
  });
  // The graph can only be scrolled to a node once it is on the page.
  queueMicrotask(() => draw(false));

  const onMeasure = (which) => change(chosen, which, true);
  const graphSide = el(
    "div",
    {},
    graphControls(graph, measure, onMeasure, nodeSearch(nodes, goTo)),
    graph.viewport.element,
    levelLegend([...LEVELS, "none"]),
    note(
      "An error is the RMS of the difference over the RMS of the expected values, so 0.01 is 1%. ",
      "A folded group shows its worst. Click one to open it, drag to pan, and Ctrl-scroll to zoom.",
    ),
  );
  return [depth, el("div", { class: "model" }, graphSide, panel)];
}

function modelView(query) {
  const results = report.results.filter(hasView);
  const result = query.id
    ? results.find(
        ({ case: id, backend }) => id === query.id && backend === (query.backend ?? backend),
      )
    : results[0];
  if (!result) return [el("h1", {}, "Model"), note("This report has no view of such a model.")];
  const titleOf = (shown) => `${shown.case} on ${shown.backend}`;
  const others = results.filter((other) => other !== result);
  const draw = (other) => el("li", {}, modelLink(other, undefined, titleOf(other)));
  return [
    el("h1", {}, titleOf(result)),
    el(
      "p",
      {},
      outcome(result),
      result.comparison && ` This is B, and A is ${result.comparison.baseline}.`,
      " ",
      caseLink(result, result.comparison ? "Outputs and ranked layers" : "The whole result"),
    ),
    imitationBanner(result),
    modelExplorer(result, query),
    others.length > 0 && [
      el("h2", {}, "Other models in this report"),
      paged(others, 20, draw, (items) => el("ul", {}, items)),
    ],
  ];
}
