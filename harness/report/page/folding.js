// Which groups of a folded model are open, and what that leaves to be drawn.

// These bound the time that a layout takes.
const MOST_BOXES = 120;
const MOST_EDGES = 300;
const MOST_EDGE_ROWS = 4000;

class Folding {
  root;
  #nodes;
  #leaves;
  // The group that was opened longest ago comes first.
  #opened = new Set();

  constructor(nodes) {
    this.#nodes = nodes;
    ({ root: this.root, leaves: this.#leaves } = foldByScope(nodes));
  }

  itemOf(position) {
    return this.#leaves[position];
  }

  isShown(item) {
    return this.#groupsAround(item).every((group) => this.#opened.has(group));
  }

  // Opens the groups around an item, and the item if it is a group. Others close to make room.
  open(item) {
    const needed = [...(item.children ? [item] : []), ...this.#groupsAround(item)];
    for (const group of needed) {
      this.#opened.delete(group);
      this.#opened.add(group);
    }
    for (const group of this.#opened) {
      if (this.#boxes().length <= MOST_BOXES || needed.includes(group)) break;
      this.#opened.delete(group);
    }
  }

  close(group) {
    this.#opened.delete(group);
  }

  closeAll() {
    this.#opened.clear();
  }

  isOpen(item) {
    return this.#opened.has(item);
  }

  // The edges between boxes as [from, to], and how many of the longest had to be left out.
  edges() {
    const boxes = this.#boxes().sort((a, b) => a.positions[0] - b.positions[0]);
    const boxOf = [];
    for (const [box, { positions }] of boxes.entries()) {
      for (const position of positions) boxOf[position] = box;
    }
    const rows = [];
    const all = boxes.flatMap(({ positions }, to) => {
      const inputs = positions.flatMap((position) => this.#nodes[position].inputs);
      const sources = [...new Set(inputs.map((input) => boxOf[input]))].filter((box) => box !== to);
      rows[to] = 1 + Math.max(0, ...sources.map((from) => rows[from] ?? 0));
      return sources.map((from) => [from, to]);
    });
    const length = ([from, to]) => Math.max(1, Math.abs(rows[to] - rows[from]));
    let room = MOST_EDGE_ROWS;
    const kept = new Set();
    for (const edge of all.toSorted((a, b) => length(a) - length(b))) {
      room -= length(edge);
      if (room >= 0 && kept.size < MOST_EDGES) kept.add(edge);
    }
    return {
      edges: all.filter((edge) => kept.has(edge)).map((edge) => edge.map((box) => boxes[box])),
      leftOut: all.length - kept.size,
    };
  }

  #boxes(group = this.root) {
    return group.children.flatMap((item) => (this.isOpen(item) ? this.#boxes(item) : [item]));
  }

  #groupsAround({ parent }) {
    return parent === this.root ? [] : [parent, ...this.#groupsAround(parent)];
  }
}
