#version 450
// Elements: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Address source;
  Address target;
  Address axes;  // From the last axis to the first: its size, source stride and target stride.
  uint count;
  uint rank;
  uint source_offset;
  uint target_offset;
};

void main() {
  uint rest = invocation_index();
  if (rest >= count) return;
  uint from = source_offset;
  uint to = target_offset;
  for (uint row = 0; row < 3 * rank; row += 3) {
    uint coordinate = take_digit(rest, load_uint(axes, row));
    from += coordinate * load_uint(axes, row + 1);
    to += coordinate * load_uint(axes, row + 2);
  }
  store(target, to, load(source, from));
}
