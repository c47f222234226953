#version 450
// One invocation per element of the result, for matrices too thin to tile.
// Elements: 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"
#include "matmul.glsl"

Word load_b(Task task, uint i, uint column) {
  return load(b.base, task.b_start + i * b_k_stride + column * b_column_stride);
}

void main() {
  uint rest = invocation_index();
  uint column = take_digit(rest, n);
  uint row = take_digit(rest, m);
  Task task;
  if (!find_task(rest, task)) return;

  // A sum of short sums loses less than one long sum.
  Word total = 0;
  for (uint first = task.k_begin; first < task.k_end; first += kRun) {
    Word sum = 0;
    for (uint i = first; i < min(first + kRun, task.k_end); ++i) {
      sum = multiply_add(load_a(task, row, i), load_b(task, i, column), sum);
    }
    total = add(total, sum);
  }
  store(result, task.result_start + row * n + column, total);
}
