// `report` is report.json. `digest` holds the counts and groups that the other forms show too, and
// refers to results by position.
const { report, digest } = JSON.parse(document.getElementById("data").textContent);
const backendNames = report.backends.map((backend) => backend.name);
for (const [position, result] of report.results.entries()) result.position = position;

// A search for "Mod" means the op, and not every case in models/.
const opNames = new Set(
  digest.matrix.map(({ op }) => op.toLowerCase()).filter((op) => /^[a-z0-9]+$/.test(op)),
);

const resultsAt = (positions) => positions.map((position) => report.results[position]);
const isUnexpected = (result) => result.standing.startsWith("unexpected");
const stateOf = (result) => {
  if (result.verdict !== "pass") return result.verdict;
  if (result.node_places && result.placement !== "device") return "fall-back";
  return result.placement === "host" ? "host" : "pass";
};
const messageOf = (result) =>
  result.gradient === "mismatch" ? result.gradient_check.message : result.message;
// The first line of a failure, and what was found or else its first reason.
function gistOf(result) {
  const lines = digest.failures[result.position];
  if (!lines || !result.failure) return messageOf(result);
  const [, detail] = lines.find(([label]) => label === "found" || label === "why") ?? [];
  return [result.failure.what, detail ?? result.reason].filter(Boolean).join(": ");
}
const toleranceText = ({ rtol, atol, reason }) => `rtol ${rtol}, atol ${atol}: ${reason}`;

const caseLink = (result, text = result.case) =>
  link("case", { id: result.case, backend: result.backend }, text);

// The verdict, and all that qualifies it.
function outcome(result) {
  const state = stateOf(result);
  const tag = (text) => el("span", { class: "tag" }, text);
  return el(
    "span",
    { class: "outcome" },
    badge(state, state === "host" ? "pass on host" : state),
    result.cause && tag(result.cause),
    result.parity === "differ" && result.verdict !== "mismatch" && badge("fail", "differs"),
    result.gradient === "mismatch" && badge("fail", "gradient mismatch"),
    result.standing === "known-failure" && tag("known"),
    isUnexpected(result) && el("span", { class: "tag alarm" }, "unexpected"),
    result.tolerance && tag("† tolerance override"),
  );
}

// A case may run on the device, and leave one of its ops to the host.
function hostTag(result, op) {
  const uses = (result.ops ?? []).filter((use) => use.op === op);
  const isOnHost = uses.some((use) => use.placement === "host");
  return isOnHost && [" ", badge("host", `${op} on ${result.node_places ? "the CPU" : "host"}`)];
}

function resultTable(results, pageSize, op) {
  const draw = (result) =>
    row([caseLink(result), result.backend, [outcome(result), hostTag(result, op)], gistOf(result)]);
  const frame = (rows) => table("results", ["case", "backend", "result", "message"], rows);
  return paged(results, pageSize, draw, frame);
}
