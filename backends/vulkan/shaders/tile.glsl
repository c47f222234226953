// One workgroup per tile of a product. It passes slices of both operands through shared memory,
// and each invocation keeps a square of sums in registers. The including shader says how to read
// the operands.

const uint kSide = 8;  // Of an invocation's square, and of the workgroup's square of invocations.

shared Word a_slice[kMatmulDepth][kMatmulTile];
shared Word b_slice[kMatmulDepth][kMatmulTile];

void main() {
  uint rest = group_index();
  uint left = take_digit(rest, (n + kMatmulTile - 1) / kMatmulTile) * kMatmulTile;
  uint top = take_digit(rest, (m + kMatmulTile - 1) / kMatmulTile) * kMatmulTile;
  Task task;
  if (!find_task(rest, task)) return;

  uint local = gl_LocalInvocationID.x;
  uint x = local % kSide;
  uint y = local / kSide;
  // Past the edge, these load a row or column whose sums are never stored.
  uint loaded_row = min(top + local, m - 1);
  Column loaded_column = start_column(task, min(left + local, n - 1));

  Word sums[kSide][kSide];
  [[unroll]] for (uint i = 0; i < kSide * kSide; ++i) sums[i / kSide][i % kSide] = 0;

  for (uint first = task.k_begin; first < task.k_end; first += kMatmulDepth) {
    uint depth = min(kMatmulDepth, task.k_end - first);
    for (uint i = 0; i < depth; ++i) {
      a_slice[i][local] = load_a(task, loaded_row, first + i);
      b_slice[i][local] = next_in(loaded_column);
    }
    barrier();
    for (uint i = 0; i < depth; ++i) {
      Word from_b[kSide];
      [[unroll]] for (uint column = 0; column < kSide; ++column) {
        from_b[column] = b_slice[i][column * kSide + x];
      }
      [[unroll]] for (uint row = 0; row < kSide; ++row) {
        Word from_a = a_slice[i][row * kSide + y];
        [[unroll]] for (uint column = 0; column < kSide; ++column) {
          sums[row][column] = multiply_add(from_a, from_b[column], sums[row][column]);
        }
      }
    }
    barrier();
  }

  [[unroll]] for (uint i = 0; i < kSide * kSide; ++i) {
    uint row = top + i / kSide * kSide + y;
    uint column = left + i % kSide * kSide + x;
    if (row < m && column < n) {
      store(result, task.result_start + row * n + column, sums[i / kSide][i % kSide]);
    }
  }
}
