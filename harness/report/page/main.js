// The address names the view and its filters, so that links and the Back button work.

const VIEWS = new Map([
  ["overview", overviewView],
  ["matrix", matrixView],
  ["results", resultsView],
  ["case", caseView],
  ["model", modelView],
  ["backends", backendsView],
]);

function show() {
  const [asked, search] = location.hash.slice(1).split("?");
  const name = VIEWS.has(asked) ? asked : "overview";
  const content = VIEWS.get(name)(Object.fromEntries(new URLSearchParams(search)));
  const main = document.querySelector("main");
  main.replaceChildren(el("div", {}, content));
  for (const tab of document.querySelectorAll("nav a")) {
    tab.setAttribute("aria-current", tab.hash === `#${name}` ? "page" : "false");
  }
  document.title = `${main.querySelector("h1").textContent} · onnx-parity`;
}

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
});
document.querySelector("nav [href='#model']").hidden = !report.results.some(hasView);
show();
