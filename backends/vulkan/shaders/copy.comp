#version 450
// Elements: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Grid grid;
  Operand source;
  Operand target;
};

void main() {
  uint index = invocation_index();
  if (index >= grid.count) return;
  uvec4 position = position_in(grid, index);
  store(target.base, offset_in(target, position), load(source, position));
}
