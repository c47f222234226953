#version 450
// Elements: 2 4 8 double
#define GROUP_SIZE kTileGroup
#include "common.glsl"
#include "arithmetic.glsl"
#include "matmul.glsl"

struct Column {
  uint next;
};

Column start_column(Task task, uint column) {
  return Column(task.b_start + task.k_begin * b_k_stride + column * b_column_stride);
}

Word next_in(inout Column column) {
  Word value = load(b.base, column.next);
  column.next += b_k_stride;
  return value;
}

#include "tile.glsl"
