#include <algorithm>
#include <map>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// The positions of the set flags of a vector, in order. Only their number reaches the host.
Tensor true_positions(const Tensor& flags) {
  Workspace& workspace = flags.workspace();
  if (flags.size() == 0) return iota(workspace, 0);
  const Tensor seen = scan(ReduceOp::Sum, cast(flags, DType::Int64), 0);
  const int64_t count = read_int(pick(seen, 0, flags.size() - 1));
  // Slot 0 takes the unset flags, and is dropped.
  const Tensor slots = scatter(ScatterOp::Set, zeros(workspace, {count + 1}, DType::Int64),
                               where(flags, seen, 0), iota(workspace, flags.size()), 0);
  return slice(slots, 0, {1, count});
}

Tensor non_zero_op(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor positions = true_positions(flatten(not_equal(x, 0)));
  const auto per_axis = [&](const Ints& values) {
    return int_table(call.workspace(), {x.rank(), 1}, values);
  };
  return positions / per_axis(Layout::dense(x.shape()).strides) % per_axis(x.shape());
}

Tensor compress_op(Call& call) {
  const Tensor x = call.has("axis") ? call.input(0) : flatten(call.input(0));
  const auto axis = call.get<int64_t>("axis", 0);
  const Tensor positions = true_positions(input_of_rank(call, 1, 1));
  if (call.input(1).size() > x.dim(axis))
    check_range(positions, 0, x.dim(axis) - 1, "selected position");
  return take(x, positions, axis);
}

Values top_k_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto axis = call.get<int64_t>("axis");
  const int64_t k = call.has("k") ? call.get<int64_t>("k") : read_int(call.input(1));
  require(k >= 0 && k <= x.dim(axis), "k ", k, " is out of range [0, ", x.dim(axis), "]");
  call.ignore("sorted");  // Unsorted results may come in any order, so they may be sorted.
  const Tensor indices =
      slice(argsort(x, axis, call.get<int64_t>("largest", 1) != 0), axis, {0, k});
  return {gather(x, indices, axis), indices};
}

// Each value's place in sorted order. Equal values share one, and so do NaNs, which come last.
template <class T>
Ints sort_ranks(const std::vector<T>& values) {
  const auto precedes = [](const T& a, const T& b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(b)) return !std::isnan(a);
    }
    return a < b;
  };
  std::vector<T> sorted = values;
  std::ranges::sort(sorted, precedes);
  Ints ranks;
  for (const T& value : values) {
    ranks.push_back(std::ranges::lower_bound(sorted, value, precedes) - sorted.begin());
  }
  return ranks;
}

Ints sort_ranks(const HostTensor& x) {
  if (x.type() == DType::String) return sort_ranks(x.strings());
  if (is_float(x.type())) return sort_ranks(x.values<double>());
  return x.type() == DType::UInt64 ? sort_ranks(x.values<uint64_t>())
                                   : sort_ranks(x.values<int64_t>());
}

// The positions along axis 0 that hold equal slices, in ascending order of the slices.
std::vector<Ints> equal_slices(const HostTensor& x) {
  const Ints ranks = sort_ranks(x);
  const int64_t width = element_count(sub_shape(x.shape(), 1));
  std::map<Ints, Ints> positions_of;
  for (int64_t position = 0; position < x.shape()[0]; ++position) {
    positions_of[sub_shape(ranks, position * width, (position + 1) * width)].push_back(position);
  }
  std::vector<Ints> groups;
  groups.reserve(positions_of.size());
  for (auto& [slice, positions] : positions_of) groups.push_back(std::move(positions));
  return groups;
}

Values unique_op(Call& call) {
  const Tensor x = call.has("axis") ? call.input(0) : flatten(call.input(0));
  const auto axis = call.get<int64_t>("axis", 0);
  std::vector<Ints> groups = equal_slices(to_host(move_axis(x, axis, 0)));
  // Groups are disjoint, so this orders them by first occurrence.
  if (!call.flag("sorted")) std::ranges::sort(groups);

  Ints firsts;
  Ints counts;
  Ints inverse(x.dim(axis));
  for (const Ints& group : groups) {
    for (const int64_t position : group) inverse[position] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  const auto result = [&](const Ints& values) {
    return from_host(call.workspace(), HostTensor::of(DType::Int64, {std::ssize(values)}, values));
  };
  const Tensor indices = result(firsts);
  return {take(x, indices, axis), indices, result(inverse), result(counts)};
}

const OpFamily kSelection{
    {"NonZero", non_zero_op, {.data = DataFlow::Moved, .shaping_inputs = {0}}},
    {"Compress", compress_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
    {"TopK", top_k_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
    {"Unique",
     unique_op,
     {.data = DataFlow::Moved, .shaping_inputs = {0}, .groups_equal_values = true}},
};

}  // namespace
}  // namespace parity
