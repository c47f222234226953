// Where the boxes, frames and edges of a folded graph go.
//
// dagre lays out each open group by itself, from the inside out, and the group is then one large box
// in its parent. That is quicker than one nested layout, and opening a group moves nothing inside
// the others. An edge passes through a frame at a port, which stands for the box that it comes from.

const BOX = { width: 168, height: 38 };
const PORT = { width: 1, height: 1 };
const FRAME_PADDING = 14;
const ROW_GAP = 26;

// `sizes` maps each key to a size, in an order in which most `links` point forwards. The keys in
// `entries` come on the first row, and those in `exits` on the last. Gives each key's middle, and a
// function for the points at which a link turns.
function layOutRows(sizes, links, entries, exits) {
  const [head, foot] = [{}, {}];
  const keys = [head, ...sizes.keys(), foot];
  const ids = new Map(keys.map((key, id) => [key, id]));
  const ends = (from, to) => [ids.get(from), ids.get(to)].sort((a, b) => a - b).map(String);
  const lines = new Map();
  const join = (from, to, options) => {
    const [v, w] = ends(from, to);
    lines.set(`${v} ${w}`, { v, w, ...options });
  };
  for (const [from, to] of links) join(from, to);
  // Lines that are not drawn tie the ports to the two ends, and keep all else between them.
  const [fed, read] = ["w", "v"].map(
    (end) => new Set([...lines.values()].map((line) => line[end])),
  );
  const tie = (key, ports) => (ports.includes(key) ? { weight: 1000 } : { minlen: 2 });
  for (const key of sizes.keys()) {
    const id = String(ids.get(key));
    if (entries.length > 0 && !fed.has(id)) join(head, key, tie(key, entries));
    if (exits.length > 0 && !read.has(id)) join(key, foot, tie(key, exits));
  }
  const boxes = keys.map((key, id) => {
    const { width, height } = sizes.get(key) ?? PORT;
    return { v: String(id), width, height };
  });
  const used = boxes.slice(entries.length > 0 ? 0 : 1, exits.length > 0 ? undefined : -1);
  // Boxes that no edge joins would make one long row.
  const rankdir = lines.size > 0 ? "TB" : "LR";
  dagre.layout(
    used,
    [...lines.values()],
    { rankdir, nodesep: 16, edgesep: 8, ranksep: ROW_GAP },
    {},
  );
  const turnsOf = (from, to) => {
    const points = lines.get(ends(from, to).join(" ")).points.slice(1, -1);
    return ids.get(from) < ids.get(to) ? points : points.toReversed();
  };
  return { middleOf: (key) => boxes[ids.get(key)], turnsOf };
}

// The edges as one group sees them: from a child or an entry, to a child or an exit.
function linksIn(group, edges) {
  const childOf = (item) => (!item || item.parent === group ? item : childOf(item.parent));
  const [entries, exits] = [new Map(), new Map()];
  const portOf = (ports, source) => ports.get(source) ?? ports.set(source, {}).get(source);
  const links = [];
  for (const [source, target] of edges) {
    const [first, last] = [childOf(source), childOf(target)];
    if (first === last) continue;
    const [from, to] = [first ?? portOf(entries, source), last ?? portOf(exits, source)];
    const isKnown = links.some((link) => link[0] === from && link[1] === to && link[2] === source);
    if (!isKnown) links.push([from, to, source]);
  }
  return { links, entries, exits };
}

function boundsOf(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

const isPort = (key) => !("positions" in key);
const movedBy = (offset, point) => ({ ...point, x: point.x + offset.x, y: point.y + offset.y });

// Gives the group's size and, from its top left corner: the rectangle of each item that is shown
// in it, the paths of its edges, and its ports by the box that they stand for.
function placeGroup(group, edges, isOpen) {
  const { links, entries, exits } = linksIn(group, edges);
  const inner = new Map(
    group.children.filter(isOpen).map((child) => [child, placeGroup(child, edges, isOpen)]),
  );
  const sizes = new Map([
    ...[...entries.values()].map((port) => [port, PORT]),
    ...group.children.map((child) => [child, inner.get(child) ?? BOX]),
    ...[...exits.values()].map((port) => [port, PORT]),
  ]);
  const { middleOf, turnsOf } = layOutRows(
    sizes,
    links,
    [...entries.values()],
    [...exits.values()],
  );
  const rectangleOf = (key) => {
    const { x, y, width, height } = middleOf(key);
    return { x: x - width / 2, y: y - height / 2, width, height };
  };

  // An edge leaves from the bottom of a box and enters at the top, as near as it can to `next`.
  const endOn = (key, side, source, next) => {
    if (isPort(key)) return middleOf(key);
    const place = rectangleOf(key);
    if (inner.has(key)) return movedBy(place, inner.get(key)[side].get(source));
    const reach = 0.4 * place.width;
    const { x } = middleOf(key);
    return {
      x: x + Math.max(-reach, Math.min(reach, next.x - x)),
      y: place.y + (side === "exits" ? place.height : 0),
    };
  };
  const paths = links.map(([from, to, source]) => {
    const turns = turnsOf(from, to);
    const start = endOn(from, "exits", source, turns[0]);
    const end = endOn(to, "entries", source, turns.at(-1));
    const isShort = turns.length === 1 && Math.abs(end.y - start.y) < 2 * ROW_GAP;
    const points = [start, ...(isShort ? [] : turns), end];
    return { points, hasArrow: !isPort(to) && !inner.has(to) };
  });
  // A port moves into line with its first edge, which then runs straight through nested frames.
  for (const [index, [from, to]] of [...links.entries()].reverse()) {
    const { points } = paths[index];
    if (isPort(from)) middleOf(from).x = points[1].x;
    if (isPort(to)) middleOf(to).x = points.at(-2).x;
  }

  const places = [];
  for (const child of group.children) {
    const place = rectangleOf(child);
    const { places: held = [], paths: within = [] } = inner.get(child) ?? {};
    places.push([child, place], ...held.map(([item, at]) => [item, movedBy(place, at)]));
    paths.push(...within.map((path) => movedPath(place, path)));
  }

  const corners = [...sizes.keys()].map(rectangleOf).flatMap(({ x, y, width, height }) => [
    { x, y },
    { x: x + width, y: y + height },
  ]);
  const [left, top, right, bottom] = boundsOf([
    ...corners,
    ...paths.flatMap(({ points }) => points),
  ]);
  const [above, below] = [entries, exits].map((ports) => (ports.size > 0 ? 0 : FRAME_PADDING + 8));
  const origin = { x: FRAME_PADDING - left, y: above - top };
  const placed = (ports) =>
    new Map([...ports].map(([source, port]) => [source, movedBy(origin, middleOf(port))]));
  return {
    width: right - left + 2 * FRAME_PADDING,
    height: bottom - top + above + below,
    places: places.map(([item, place]) => [item, movedBy(origin, place)]),
    paths: paths.map((path) => movedPath(origin, path)),
    entries: placed(entries),
    exits: placed(exits),
  };
}

function movedPath(offset, path) {
  return { ...path, points: path.points.map((point) => movedBy(offset, point)) };
}
