// Building elements. Strings only ever become text nodes and attribute values.

// Control and format characters could hide or reorder the text around them.
function visible(text) {
  return String(text).replace(
    /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0).toString(16)}}`,
  );
}

// Children may be nested in lists. False, null and undefined are left out, as attributes too.
function fill(node, attributes, children) {
  const isPresent = (value) => value !== false && value !== null && value !== undefined;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isPresent)) {
    node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const grouped = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const note = (...text) => el("p", { class: "note" }, text);

// report.json spells infinity "inf".
const real = (value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : value);
function brief(value) {
  const number = real(value);
  if (number < 0) return `-${brief(-number)}`;
  if (number === Infinity) return "∞";
  const isPlain = number === 0 || (number >= 1e-3 && number < 1e5);
  return isPlain ? String(Number(number.toPrecision(3))) : number.toExponential(2);
}

function address(view, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `#${view}?${text}` : `#${view}`;
}
const link = (view, query, ...text) => el("a", { href: address(view, query) }, text);

// Each state has a sign and a word, so that colour is never the only difference.
const LOOKS = {
  pass: ["good", "✓"],
  host: ["host", "⌂"],
  "fall-back": ["host", "⌂"],
  partial: ["mixed", "◐"],
  unsupported: ["absent", "⊘"],
  unverified: ["unknown", "?"],
  untested: ["empty", "–"],
};
const lookOf = (state) => LOOKS[state] ?? ["bad", "✕"];

function badge(state, text = state) {
  const [tone, sign] = lookOf(state);
  return el("span", { class: `badge ${tone}` }, el("b", { "aria-hidden": "true" }, sign), text);
}

// Each pair is [term, value]. One without a value is left out.
function definitions(pairs) {
  return el(
    "dl",
    {},
    pairs.map(([term, value]) => (value ? [el("dt", {}, term), el("dd", {}, value)] : null)),
  );
}

// The first cell heads its row.
function row([first, ...rest], attributes = {}) {
  return el(
    "tr",
    attributes,
    el("th", { scope: "row" }, first),
    rest.map((cell) => el("td", {}, cell)),
  );
}

// A table scrolls sideways by itself on a narrow screen.
function table(kind, headings, rows) {
  const head = headings.map((heading) => el("th", { scope: "col" }, heading));
  return el(
    "div",
    { class: `table ${kind}` },
    el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, rows)),
  );
}

// Draws a long list a page at a time. `frame` wraps the first page, and the rest follow it.
function paged(items, size, draw, frame) {
  let drawn = items.slice(0, size).map(draw);
  let shown = drawn.length;
  const label = () => `Show more (${grouped(items.length - shown)} left)`;
  const showMore = () => {
    const last = drawn.at(-1);
    drawn = items.slice(shown, shown + size).map(draw);
    last.after(...drawn);
    shown += drawn.length;
    drawn[0].querySelector("summary, a")?.focus();
    more.textContent = label();
    more.hidden = shown === items.length;
  };
  const more = el("button", { class: "more", onclick: showMore }, label());
  more.hidden = shown === items.length;
  return [frame(drawn), more];
}

// A search box and menus, and under them draw(query). The address follows the filters, so a link
// keeps them. Each menu is [key, label, [[value, text], ...]].
function filtered(view, query, hint, menus, draw) {
  const status = el("span", { class: "note", role: "status" });
  const output = el("div");
  const update = () => {
    const [count, content] = draw(query);
    status.textContent = count;
    output.replaceChildren(el("div", {}, content));
  };
  const oninput = ({ target }) => {
    query[target.name] = target.value;
    history.replaceState(history.state, "", address(view, query));
    update();
  };
  const menu = ([name, label, choices]) => {
    const option = ([value, text]) =>
      el("option", { value, selected: value === query[name] }, text);
    const isStray = query[name] && !choices.some(([value]) => value === query[name]);
    const stray = isStray ? [[query[name], `${query[name]} (not in this report)`]] : [];
    const options = [["", "any"], ...choices, ...stray].map(option);
    const select = el("select", { name, onchange: oninput }, options);
    return el("label", {}, label, select);
  };
  const search = el("input", {
    type: "search",
    name: "q",
    placeholder: hint,
    value: query.q,
    oninput,
  });
  update();
  return [
    el(
      "div",
      { class: "filters" },
      el("label", { class: "search" }, "Search", search),
      menus.map(menu),
      status,
    ),
    output,
  ];
}

// Whether a text holds every word of a search. Those among `names` must stand alone in it.
function searchFor(search = "", names = new Set()) {
  const words = search.toLowerCase().split(/\s+/);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) =>
      names.has(word) ? lower.split(/[^a-z0-9]+/).includes(word) : lower.includes(word),
    );
  };
}

// A chart that draw(width) makes at the size at which it shows, so that its labels stay readable.
function fitted(most, margin, draw) {
  const frame = el("div");
  let drawn;
  const redraw = () => {
    const width = Math.min(most, document.querySelector("main").clientWidth - margin);
    // A scroll bar that comes or goes is not worth the loss of the focus.
    if (Math.abs(width - drawn) < 20) return;
    drawn = width;
    frame.replaceChildren(draw(width));
  };
  redraw();
  // Drawing inside the observer's own call would change what it has just measured.
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(frame);
  return frame;
}
