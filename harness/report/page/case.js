// One case, on each backend.

const PLACEMENTS = {
  device: "The backend did the work.",
  assisted: "The host did part of the work.",
  host: "The backend did none of the work.",
};
const PARITIES = { agree: "agrees with", differ: "differs from" };

function commandBox(command) {
  // A line may break between words, and not after an option's dashes.
  const words = command.split(" ").flatMap((word) => [" ", el("span", {}, word)]);
  const code = el("code", {}, words.slice(1));
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    // Where the browser keeps its clipboard closed, the selection is ready for Ctrl-C.
    await navigator.clipboard?.writeText(command).then(
      () => (target.textContent = "Copied"),
      () => (target.textContent = "Press Ctrl-C"),
    );
  };
  return el("div", { class: "command" }, code, el("button", { onclick: copy }, "Copy"));
}

function facts(result) {
  const { gradient_check: check, node, ops } = result;
  const useText = ({ op, version, type, placement }) =>
    [op, version && `opset ${version}`, type, placement === "host" && "(on host)"]
      .filter(Boolean)
      .join(" ");
  // A wrong shape or type has no error to measure.
  const hasError =
    result.verdict === "mismatch" ? real(result.error_ratio) > 1 : "error_ratio" in result;
  const subject = result.cause === "storage-dtype" ? "In its values, it" : "It";
  const pairs = [
    ["At fault", node && `node ${nodeText(node)}`],
    ["Model view", hasView(result) && modelLink(result, undefined, "See the graph and its errors")],
    [
      "Compared with",
      result.comparison && `${result.comparison.baseline} (A), on ${result.comparison.data_set}`,
    ],
    ["Optimizer at fault", result.optimizer],
    [
      "Found by a hunt",
      result.discovery &&
        `in ${counted(result.discovery.graphs, "graph")}; ${result.discovery.witnesses.join(" and ")} agree against it`,
    ],
    [result.standing === "known-failure" ? "Known because" : "Unexpected because", result.reason],
    ["Tolerance override", result.tolerance && toleranceText(result.tolerance)],
    ["Largest error", hasError && `${brief(result.error_ratio)}× the tolerance`],
    ["Tolerance", result.computed && "computed from the model and its inputs"],
    [
      "Resolution",
      "resolution" in result &&
        `${brief(result.resolution)}: a relative fault of this size in any node would have been caught`,
    ],
    [
      "Traced",
      result.tracing &&
        `${counted(result.tracing.nodes, "node")}, in ${counted(result.tracing.sessions, "more session")}`,
    ],
    [
      "Tried",
      result.tried &&
        el("div", {}, ...digest.tried[result.position].map((line) => el("div", {}, line))),
    ],
    ["Runs that show it", result.sequence?.join(", then ")],
    ["Fail together", result.piece?.map(({ name, op }) => `${name} (${op})`).join(", ")],
    ["Correct bits", "bits" in result && `${result.bits.count}, in ${result.bits.type}`],
    [
      "Parity",
      result.parity &&
        `${subject} ${PARITIES[result.parity]} the reference, ${report.reference.name}.`,
    ],
    ["Placement", PLACEMENTS[result.placement]],
    ["Ran on the CPU", result.node_places?.cpu.map(nodeText).join(", ")],
    [
      "Gradient",
      result.gradient &&
        [result.gradient, check.message, check.node && `at ${nodeText(check.node)}`]
          .filter(Boolean)
          .join(": "),
    ],
    ...(result.warnings ?? []).map((warning) => ["Warning", warning]),
    ["Ops", ops?.map(useText).join(", ")],
    ["Minimal case", result.repro],
    ["Run it again", commandBox(digest.commands[result.position])],
  ];
  return definitions(pairs);
}

function differenceSection({ output, message, elements }) {
  const title = el("h3", {}, "Output ", el("code", {}, output));
  if (!elements) return [title, el("p", {}, message)];
  const draw = ({ index, got, want, absolute_error, relative_error, ulp_error }) =>
    row([
      `[${index.join(", ")}]`,
      got,
      want,
      ...[absolute_error, relative_error, ulp_error].map(brief),
    ]);
  const worst = el(
    "figure",
    {},
    el(
      "figcaption",
      {},
      `${grouped(elements.wrong)} of ${counted(elements.count, "element")} wrong. The worst:`,
    ),
    table(
      "numbers",
      ["index", "got", "want", "error", "relative", "ULP"],
      elements.worst.map(draw),
    ),
  );
  return [title, el("div", { class: "beside" }, worst, histogram(elements.histogram))];
}

function account(result) {
  const lines = digest.failures[result.position];
  if (!lines) return el("p", { class: "message" }, messageOf(result));
  const capital = (text) => text[0].toUpperCase() + text.slice(1);
  return [
    el("p", { class: "message" }, el("strong", {}, result.failure.what)),
    el(
      "div",
      { class: "account" },
      definitions(lines.map(([label, text]) => [capital(label), text])),
    ),
  ];
}

function resultCard(result, isOpen) {
  const printed = result.stderr?.split("\n").map((line) => el("div", {}, line));
  return el(
    "details",
    { class: "card", open: isOpen },
    el("summary", {}, el("strong", {}, result.backend), " ", outcome(result)),
    imitationBanner(result),
    account(result),
    facts(result),
    result.comparison && comparisonSection(result),
    result.node_errors && errorPlot(result),
    result.differences?.map(differenceSection),
    printed && [el("h3", {}, "What the backend printed last"), el("pre", {}, printed)],
  );
}

function caseView({ id, backend }) {
  const results = report.results.filter((result) => result.case === id);
  const chosen = backend ? results.find((result) => result.backend === backend) : results[0];
  const lack = results.length > 0 ? `no result for it on ${backend}` : "no such case";
  const others = results.filter((result) => result !== chosen);
  return [
    el("h1", {}, id),
    chosen ? resultCard(chosen, true) : note(`This report has ${lack}.`),
    others.length > 0 && el("h2", {}, "On the other backends"),
    others.map((result) => resultCard(result, false)),
  ];
}
