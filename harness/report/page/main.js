// The address names the view and its filters, so that links and the Back button work.

const VIEWS = new Map([
  ["overview", overviewView],
  ["matrix", matrixView],
  ["results", resultsView],
  ["case", caseView],
  ["model", modelView],
  ["backends", backendsView],
]);

const MOST_KEPT_VIEWS = 30;

// The views that Back and Forward lead to, as they were left, by their entry in the history.
const keptViews = new Map();
let shownView;

function keepPlace(view) {
  const isScrolled = (element) => element.scrollLeft > 0 || element.scrollTop > 0;
  const scrolled = [document.scrollingElement, ...view.content.querySelectorAll("div")];
  view.places = scrolled.filter(isScrolled).map((it) => [it, it.scrollLeft, it.scrollTop]);
}

function show() {
  if (shownView) keepPlace(shownView);
  const [asked, search] = location.hash.slice(1).split("?");
  const name = VIEWS.has(asked) ? asked : "overview";
  if (!keptViews.has(history.state)) {
    history.replaceState(Math.random(), "");
    const content = VIEWS.get(name)(Object.fromEntries(new URLSearchParams(search)));
    keptViews.set(history.state, { content: el("div", {}, content), places: [] });
    if (keptViews.size > MOST_KEPT_VIEWS) keptViews.delete(keptViews.keys().next().value);
  }
  shownView = keptViews.get(history.state);
  const main = document.querySelector("main");
  main.replaceChildren(shownView.content);
  scrollTo(0, 0);
  for (const [element, left, top] of shownView.places) element.scrollTo(left, top);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.setAttribute("aria-current", tab.hash === `#${name}` ? "page" : "false");
  }
  document.title = `${main.querySelector("h1").textContent} · onnx-parity`;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  show();
  document.querySelector("main").focus({ preventScroll: true });
});
document.querySelector("nav [href='#model']").hidden = !report.results.some(hasView);
show();
