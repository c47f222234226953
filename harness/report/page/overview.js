// The first view: the answer, the totals, and the failures by root cause.

function headline() {
  const unexpected = report.results.some(isUnexpected);
  const state = unexpected ? "fail" : digest.caveats.length > 0 ? "partial" : "pass";
  const [tone, sign] = lookOf(state);
  const cases = new Set(report.results.map((result) => result.case)).size;
  return el(
    "div",
    { class: `headline ${tone}` },
    el(
      "h1",
      {},
      el("span", { "aria-hidden": "true" }, sign, " "),
      digest.headline.replace(/\d+/g, grouped),
    ),
    digest.caveats.map((caveat) => el("p", {}, el("strong", {}, caveat))),
    el(
      "p",
      {},
      `${report.hunt ? "A hunt" : counted(cases, "case")} on ${counted(backendNames.length, "backend")}`,
    ),
    digest.options.length > 0 && el("p", {}, "Options: ", el("code", {}, digest.options.join(" "))),
  );
}

// The filter that lists the results behind a column of the totals.
function filterOfColumn(heading) {
  if (heading === "with fall-back") return { verdict: "fall-back" };
  if (heading === "of which host") return { verdict: "host" };
  if (heading === "unexpected") return { standing: heading };
  return { verdict: heading };
}

function totals() {
  // The last column, the unexpected results, comes first here, where a phone shows it too.
  const [headings, ...lines] = digest.totals.map(([name, ...rest]) => [name, rest.pop(), ...rest]);
  const draw = ([backend, ...counts]) => {
    const cell = (count, column) => {
      const heading = headings[column + 1];
      if (count === "0" || count === "-") return el("span", { class: "note" }, count);
      const text = heading === "unexpected" ? badge("fail", grouped(count)) : grouped(count);
      if (!report.hunt) return link("results", { backend, ...filterOfColumn(heading) }, text);
      if (heading === "unexpected") return link("results", { standing: heading }, text);
      return heading === "findings" ? link("results", {}, text) : text;
    };
    return row([backend, ...counts.map(cell)]);
  };
  return [
    table("numbers", headings, lines.map(draw)),
    report.hunt
      ? note("Each drawn graph counts once. Graphs that fail alike make one finding.")
      : note(
          "host: it passed, but the backend did none of the work. ",
          "unverified: it ran, with nothing to hold it against. ",
          `differ: its outputs are not those of the reference, ${report.reference.name}.`,
        ),
  ];
}

function groupCard(group) {
  const results = resultsAt(group.results);
  const reasons = new Set(results.map((result) => result.reason)).size;
  const own = (result) => group.known && reasons > 1 && note("Known because: ", result.reason);
  const draw = (result) => row([caseLink(result), [gistOf(result), own(result)]]);
  const known = reasons > 1 ? `${grouped(reasons)} different reasons` : results[0].reason;
  const example = `${results.length > 1 ? "In the smallest, " : ""}${gistOf(results[0])}`;
  const frame = (rows) => table("results", ["case, smallest first", "message"], rows);
  const summary = el(
    "summary",
    {},
    badge(group.kind === "unsupported" ? group.kind : "fail", group.kind),
    group.subject && [" ", el("strong", {}, group.subject)],
    ` on ${group.backend}: ${counted(results.length, "case")}`,
    el("span", { class: "note preview" }, group.known ? known : example),
  );
  return el("details", { class: "card" }, summary, paged(results, 20, draw, frame));
}

function failureGroups(title, isKnown) {
  const groups = digest.groups.filter((group) => group.known === isKnown);
  return (
    groups.length > 0 && [
      el("h2", {}, title),
      paged(groups, 20, groupCard, (cards) => el("div", {}, cards)),
    ]
  );
}

// A table of what `notesOf` finds in the results, if it finds anything.
function notesSection(title, heading, notesOf) {
  const notes = report.results.flatMap((result) => notesOf(result).map((text) => [result, text]));
  const draw = ([result, text]) => row([caseLink(result), `${result.backend}: ${text}`]);
  const frame = (rows) => table("results", ["case", heading], rows);
  return notes.length > 0 && [el("h2", {}, title), paged(notes, 20, draw, frame)];
}

function oneCaseOverview() {
  const results = report.results.toSorted((a, b) => isUnexpected(b) - isUnexpected(a));
  // A bare model's reference has nothing to say of itself.
  const isTelling = (result) => result.doubt !== "is-reference";
  results.sort((a, b) => isTelling(b) - isTelling(a));
  return [
    headline(),
    el("h2", {}, results[0].case),
    results.map((result, place) => resultCard(result, place === 0 || isUnexpected(result))),
    el("h2", {}, "Totals"),
    totals(),
  ];
}

function overviewView() {
  if (digest.one_case) return oneCaseOverview();
  const isExamined = (result) => result.node_errors || result.comparison || hasView(result);
  const examined = report.results.filter(isExamined).slice(0, 3);
  return [
    headline(),
    el("h2", {}, "Totals"),
    totals(),
    examined.map((result) => [
      el("h2", {}, result.comparison ? "Comparison of " : "Triage of ", caseLink(result)),
      resultCard(result, true),
    ]),
    failureGroups("Unexpected results, by root cause", false),
    failureGroups("Known failures, by root cause", true),
    notesSection("Storage that cases need", "type to hold at full width", ({ needs }) =>
      needs ? [needs.join(" and ")] : [],
    ),
    notesSection("Tolerance overrides", "tolerance and reason", ({ tolerance }) =>
      tolerance ? [toleranceText(tolerance)] : [],
    ),
    notesSection("Warnings", "warning", ({ warnings }) => warnings ?? []),
  ];
}
