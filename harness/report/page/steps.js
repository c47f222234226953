// How far a conversion's next tokens are from the original's, step by step.

function divergenceChart(steps) {
  const width = Math.min(900, document.querySelector("main").clientWidth - 66);
  const [left, right, top, bottom] = [58, width - 12, 16, 196];
  const values = steps.map(({ kl }) => real(kl));
  const { y, ticks } = errorAxis(values, top, bottom, { span: [-3, -1], steps: 5, unit: "" });
  const x = (step) => left + ((right - left) * (step + 0.5)) / steps.length;
  const label = (at, height, anchor, text) =>
    svg("text", { x: at, y: height, "text-anchor": anchor }, text);
  const mark = ({ kl, top_token: agreement }, step) =>
    svg(
      "path",
      {
        class: agreement < 1 ? "mark bad" : "mark",
        d: `M${x(step)} ${y(real(kl)) - (agreement < 1 ? 5 : 3)}${agreement < 1 ? "l5 9h-10z" : "a3 3 0 1 0 0.01 0z"}`,
      },
      svg("title", {}, `step ${step}: KL ${brief(kl)}, same top token ${shareText(agreement)}`),
    );
  return svg(
    "svg",
    {
      class: "plot divergence",
      viewBox: `0 0 ${width} 222`,
      width,
      role: "img",
      "aria-label": "KL divergence at each step. The table below has the values.",
    },
    ticks.map(([text, height]) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: height, y2: height }),
      label(left - 8, height + 4, "end", text),
    ]),
    svg("polyline", {
      class: "inherited",
      points: values.map((kl, step) => `${x(step)},${y(kl)}`).join(" "),
    }),
    steps.map(mark),
    label(left, 217, "start", "the prompt"),
    label(right, 217, "end", `step ${grouped(steps.length - 1)}`),
  );
}

function stepsSection(steps) {
  const draw = ([step, { kl, top_token: agreement, rows }]) =>
    row([step, brief(kl), shareText(agreement), rows].map(String));
  const headings = ["step", "KL divergence", "same top token", "rows"];
  return [
    el("h3", {}, "Next tokens, step by step"),
    note(
      "Each model is fed its own cache, and both get A's tokens. The line is the KL divergence in ",
      "nats. A triangle marks a step at which B prefers another token.",
    ),
    divergenceChart(steps),
    paged([...steps.entries()], 10, draw, (rows) => table("numbers steps", headings, rows)),
  ];
}
