// Folds a model's nodes into a tree in which no group has many children, so that any node can be
// shown with few boxes around it.
//
// An item is a node, { position }, or a group, { label, path, children }. Both have `positions`,
// the nodes that they hold in order, and `parent`.

const MOST_CHILDREN = 24;
const MOST_RUNS = 10;
const DEEPEST_SCOPE = 8;
const LONGEST_LABEL = 21;

// "/encoder/layer.0/Add" and "encoder.layer.0.Add" are both in "encoder", then "layer.0".
function partsOfName(name) {
  return name.split(name.includes("/") ? "/" : /\.(?!\d+(?:\.|$))/).filter(Boolean);
}

const shortName = (node) => partsOfName(node.name).at(-1) ?? node.name;

function sharedStart(paths) {
  return paths.reduce((shared, path) => {
    const length = shared.findIndex((part, depth) => part !== path[depth]);
    return length < 0 ? shared : shared.slice(0, length);
  });
}

// Converters insert casts and fused nodes that have no scope. In a model that has scopes, such a
// node joins the scope of the nodes that read it, and so does not tear that scope apart.
function scopesOf(nodes) {
  const scopes = nodes.map(({ name }) => partsOfName(name).slice(0, -1).slice(0, DEEPEST_SCOPE));
  if (scopes.filter((scope) => scope.length > 0).length < nodes.length / 2) return scopes;
  const readers = nodes.map(() => []);
  for (let position = nodes.length - 1; position >= 0; position--) {
    const { name, inputs } = nodes[position];
    const isStray = scopes[position].length === 0 && !name.startsWith("/");
    if (isStray && readers[position].length > 0) scopes[position] = sharedStart(readers[position]);
    for (const input of inputs) readers[input].push(scopes[position]);
  }
  return scopes;
}

// For each child, the number of edges that a cut just before it would cross.
function edgesAcross(children, nodes) {
  const childOf = new Map(
    children.flatMap(({ positions }, child) => positions.map((position) => [position, child])),
  );
  const counts = new Array(children.length + 1).fill(0);
  for (const [position, child] of childOf) {
    for (const input of nodes[position].inputs.filter((input) => childOf.has(input))) {
      counts[Math.min(child, childOf.get(input)) + 1]++;
      counts[Math.max(child, childOf.get(input)) + 1]--;
    }
  }
  for (let child = 1; child < counts.length; child++) counts[child] += counts[child - 1];
  return counts;
}

function groupOf(label, path, children) {
  const positions = children.flatMap((child) => child.positions).sort((a, b) => a - b);
  const group = { label, path, children, positions };
  for (const child of children) child.parent = group;
  return group;
}

// Too many children become runs of about equal length. Each cut moves to where the fewest edges
// cross, which tends to be the end of a block.
function inRuns(children, nodes) {
  if (children.length <= MOST_CHILDREN) return children;
  const count = Math.min(MOST_RUNS, Math.ceil((1.5 * children.length) / MOST_CHILDREN));
  const across = edgesAcross(children, nodes);
  const reach = Math.floor(children.length / count / 3);
  const cuts = [0];
  for (let run = 1; run < count; run++) {
    const even = Math.round((run * children.length) / count);
    let best = even;
    for (let step = 1; step <= reach; step++) {
      for (const cut of [even - step, even + step]) if (across[cut] < across[best]) best = cut;
    }
    cuts.push(best);
  }
  return cuts.map((cut, run) => {
    const members = children.slice(cut, cuts[run + 1]);
    const [first, last] = [members[0], members.at(-1)].map(
      (item) => item.label ?? shortName(nodes[item.position]),
    );
    const path = `${first} to ${last}`;
    return groupOf(
      path.length <= LONGEST_LABEL ? path : `${first} onward`,
      path,
      inRuns(members, nodes),
    );
  });
}

// Gives the root, and the item of each node.
function foldByScope(nodes) {
  const scopes = scopesOf(nodes);
  const leaves = nodes.map((_, position) => ({ position, positions: [position] }));
  const childrenAt = (members, depth) => {
    const byScope = Map.groupBy(members, (leaf) => scopes[leaf.position][depth] ?? leaf);
    return [...byScope].map(([name, inside]) => {
      if (inside.length === 1) return inside[0];
      const children = childrenAt(inside, depth + 1);
      // A scope that holds only another is one box, with both names.
      if (children.length === 1) {
        return Object.assign(children[0], { label: `${name}/${children[0].label}` });
      }
      const path = scopes[inside[0].position].slice(0, depth + 1).join("/");
      return groupOf(name, path, inRuns(children, nodes));
    });
  };
  const top = childrenAt(leaves, 0);
  const isWrapped = top.length === 1 && top[0].children;
  return { root: isWrapped ? top[0] : groupOf("", "", inRuns(top, nodes)), leaves };
}
