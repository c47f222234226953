#version 450
// Elements: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Grid grid;
  Operand x;
  Operand indices;
  Address result;
  uint length;
  uint stride;
};

void main() {
  uint index = invocation_index();
  if (index >= grid.count) return;
  uvec4 position = position_in(grid, index);
  uint chosen = load_index(indices.base, offset_in(indices, position), length);
  store(result, index, load(x.base, offset_in(x, position) + chosen * stride));
}
