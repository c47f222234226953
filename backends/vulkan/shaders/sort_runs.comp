#version 450
// The first pass of argsort. Each element counts those of its run that come before it.
// Elements: 1 2 4 8
#include "common.glsl"
#include "arithmetic.glsl"

layout(push_constant) uniform Parameters {
  Grid lines;
  Operand x;
  Address keys;   // [lines, length]
  Address order;  // [lines, length]
  uint length;
  uint stride;
  uint count;
  bool descending;
};

Word key_at(uint offset) { return order_key(load(x.base, offset)) ^ (0 - Word(descending)); }

void main() {
  uint line = invocation_index();
  if (line >= count) return;
  uint position = take_digit(line, length);
  uint start = offset_in(x, position_in(lines, line));
  Word key = key_at(start + position * stride);

  uint first = position - position % kRun;
  uint place = line * length + first;
  for (uint i = first; i < min(first + kRun, length); ++i) {
    Word other = key_at(start + i * stride);
    if (other < key || (other == key && i < position)) ++place;
  }
#if BYTES == 8
  store(keys, place, key);
#else
  store_uint(keys, place, key);
#endif
  store_uint(order, place, position);
}
