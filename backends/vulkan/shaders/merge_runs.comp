#version 450
// Merges pairs of sorted runs. Each element searches the other run of its pair for its place.
// Elements: 4 8
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Address keys;
  Address order;
  Address merged_keys;
  Address merged_order;
  uint length;
  uint width;  // Of a run: a power of two.
  uint count;
};

void main() {
  uint index = invocation_index();
  if (index >= count) return;
  uint position = index % length;
  uint start = index - position;
  Word key = load(keys, index);

  // Equal keys of the left run go first, which keeps the sort stable.
  bool is_right = (position & width) != 0;
  uint other = min((position ^ width) & ~(width - 1), length);
  uint low = other;
  uint high = min(other + width, length);
  while (low < high) {
    uint middle = (low + high) / 2;
    Word rival = load(keys, start + middle);
    if (rival < key || (rival == key && is_right)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  uint place = start + (position & ~width) + (low - other);
  store(merged_keys, place, key);
  store_uint(merged_order, place, load_uint(order, index));
}
