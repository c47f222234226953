// Every result, with a search and filters.

// What the "Result" menu can ask of a result. The totals' headings use the same words.
function labelsOf(result) {
  return [
    result.verdict,
    stateOf(result),
    result.parity === "differ" && "differ",
    result.gradient && `gradient ${result.gradient}`,
    result.tolerance && "tolerance override",
  ];
}

function searchText(result) {
  const ops = (result.ops ?? []).map((use) => use.op);
  return [
    result.case,
    messageOf(result),
    result.cause,
    result.node?.name,
    result.node?.op,
    ...ops,
    ...(result.model?.ops ?? []),
  ].join(" ");
}

// The results behind the cell of the matrix that a query names, and what that cell is called.
function cellResults({ op, variant, part }) {
  const line = digest.matrix.find((candidate) => candidate.op === op);
  const chosen = line?.variants[variant] ?? line;
  const positions = (chosen?.cells ?? []).flatMap((cell) => cell[part ?? "values"]?.results ?? []);
  const title = [op, chosen?.label, part === "gradient" && "gradient"].filter(Boolean).join(", ");
  return [resultsAt(positions.sort((a, b) => a - b)), title];
}

function resultsView(query) {
  const [candidates, cellTitle] = query.op ? cellResults(query) : [report.results];
  const draw = ({ q, backend, verdict, standing }) => {
    const isFound = searchFor(q, opNames);
    const results = candidates.filter(
      (result) =>
        (!backend || result.backend === backend) &&
        (!verdict || labelsOf(result).includes(verdict)) &&
        (!standing || result.standing.startsWith(standing)) &&
        (!q || isFound(searchText(result))),
    );
    const rank = (result) => (isUnexpected(result) ? 0 : result.standing === "clean" ? 2 : 1);
    results.sort((a, b) => rank(a) - rank(b));
    return [
      `${counted(results.length, "result")}, failures first`,
      results.length > 0
        ? resultTable(results, 100, query.op)
        : note("No result matches these filters."),
    ];
  };
  const labels = [...new Set(report.results.flatMap(labelsOf))].filter(Boolean).sort();
  const standings = [
    ["unexpected", "unexpected"],
    ["known-failure", "known failure"],
    ["clean", "no failure"],
  ];
  const menus = [
    backendMenu,
    ["verdict", "Result", labels.map((label) => [label, label])],
    ["standing", "Standing", standings],
  ];
  return [
    el("h1", {}, cellTitle ? `Results for ${cellTitle}` : "Results"),
    cellTitle && note(link("results", {}, "Show every op's results")),
    filtered("results", query, "case, op, node or message", menus, draw),
  ];
}
