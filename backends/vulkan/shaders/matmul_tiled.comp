#version 450
#define GROUP_SIZE kMatmulTile
#include "common.glsl"
#include "arithmetic.glsl"
#include "matmul.glsl"

struct Column {
  uint next;
};

Column start_column(Task task, uint column) {
  return Column(task.b_start + task.k_begin * b_k_stride + column * b_column_stride);
}

uint next_in(inout Column column) {
  uint value = load(b.base, column.next);
  column.next += b_k_stride;
  return value;
}

#include "tile.glsl"
