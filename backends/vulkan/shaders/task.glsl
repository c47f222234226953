// One chunk of k in one matrix product. Each chunk gives a partial product of its own.
struct Task {
  uint a_start;
  uint b_start;
  uint result_start;
  uint k_begin;
  uint k_end;
};
