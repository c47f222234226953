// One workgroup per tile of a product. Each invocation keeps the sums of a few columns in
// registers, and all of a group read the same element of the left factor at once, which devices
// serve with one load. The including shader says how to read the operands.
//
// It has no barrier. Those are slow on software devices, and SwiftShader never finishes compiling
// one with this many values live across it.

const uint kOwnColumns = kTileColumns / kTileGroup;

void main() {
  uint rest = group_index();
  uint left = take_digit(rest, (n + kTileColumns - 1) / kTileColumns) * kTileColumns;
  uint top = take_digit(rest, (m + kTileRows - 1) / kTileRows) * kTileRows;
  Task task;
  if (!find_task(rest, task)) return;
  left += gl_LocalInvocationID.x;

  // Past the edge, these load a row or column whose sums are never stored.
  Column columns[kOwnColumns];
  Word sums[kTileRows][kOwnColumns];
  [[unroll]] for (uint j = 0; j < kOwnColumns; ++j) {
    columns[j] = start_column(task, min(left + j * kTileGroup, n - 1));
    [[unroll]] for (uint i = 0; i < kTileRows; ++i) sums[i][j] = 0;
  }

  // With the test first, lavapipe runs the body once more with every invocation masked off, and
  // still makes the loads that they share.
  uint step = task.k_begin;
  do {
    Word from_b[kOwnColumns];
    [[unroll]] for (uint j = 0; j < kOwnColumns; ++j) from_b[j] = next_in(columns[j]);
    [[unroll]] for (uint i = 0; i < kTileRows; ++i) {
      Word from_a = load_a(task, min(top + i, m - 1), step);
      [[unroll]] for (uint j = 0; j < kOwnColumns; ++j) {
        sums[i][j] = multiply_add(from_a, from_b[j], sums[i][j]);
      }
    }
  } while (++step < task.k_end);

  // A copy, so that `sums` can stay in registers.
  Word totals[kTileRows][kOwnColumns] = sums;
  [[dont_unroll]] for (uint i = 0; i < kTileRows * kOwnColumns; ++i) {
    uint row = top + i / kOwnColumns;
    uint column = left + i % kOwnColumns * kTileGroup;
    if (row < m && column < n) {
      store(result, task.result_start + row * n + column, totals[i / kOwnColumns][i % kOwnColumns]);
    }
  }
}
