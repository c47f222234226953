// One colour scale for the graph and the heat maps. A level is a character of a picture's `heat`:
// 0 is exact, 1 to 8 are up to 1e-7 ... 1, 9 is more, and x is not finite.

const LEVELS = [..."0123456789x"];
const LEVEL_LIMITS = ["0", "1e-7", "1e-6", "1e-5", "1e-4", "0.001", "0.01", "0.1", "1"];

function levelOf(error) {
  if (error === undefined) return "none";
  if (real(error) === Infinity) return "x";
  const level = LEVEL_LIMITS.findIndex((limit) => error <= Number(limit));
  return level < 0 ? "9" : String(level);
}

function levelText(level) {
  if (level === "0") return "exact";
  if (level === "9") return "over 1";
  return level === "x" ? "NaN or ∞" : `up to ${LEVEL_LIMITS[level]}`;
}

const errorText = (error) =>
  error === undefined ? "not measured" : error === 0 ? "exact" : brief(error);

function levelLegend(levels = LEVELS, textOf = levelText) {
  const entry = (level) =>
    el(
      "li",
      {},
      el("i", { class: `swatch level-${level}` }),
      level === "none" ? errorText() : textOf(level).replace("up to ", "≤ "),
    );
  return el("ul", { class: "legend levels" }, levels.map(entry));
}
