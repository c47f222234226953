#include <algorithm>
#include <array>
#include <numbers>

#include "ops/activations.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// How a feature compares with a node's split. For a set, Equal means that it is a member.
enum Outcome : uint8_t { Less, Equal, Greater, Missing, OutcomeCount };

// For each of nodes_modes, whether Less, Equal and Greater take the true branch.
constexpr std::array<std::array<bool, 3>, 7> kTakesTrueBranch{{
    {true, true, false},   // <=
    {true, false, false},  // <
    {false, true, true},   // >=
    {false, false, true},  // >
    {false, true, false},  // ==
    {true, false, true},   // !=
    {false, true, false},  // Membership.
}};
constexpr int64_t kNotEqual = 5;
constexpr int64_t kMembership = 6;

// Every tree's nodes, and then the leaves as nodes that lead to themselves.
struct Forest {
  int64_t interior_count;
  Tensor features;
  Tensor splits;    // [nodes, members of the largest set], padded with NaN.
  Tensor branches;  // [nodes * OutcomeCount]
};

void check_index(int64_t index, int64_t count, const char* name) {
  require(index >= 0 && index < count, name, " holds ", index, ", which is out of range [0, ",
          count - 1, "]");
}

template <class T>
std::vector<T> of_length(std::vector<T> values, int64_t count, const char* name) {
  require(std::ssize(values) == count, name, " has ", values.size(), " entries, not ", count);
  return values;
}

Ints index_list(Call& call, const char* name, int64_t limit) {
  const auto& indices = call.get<Ints>(name);
  for (const int64_t index : indices) check_index(index, limit, name);
  return indices;
}

Ints branch_targets(Call& call, const char* ids_name, const char* leaf_name, int64_t nodes,
                    int64_t leaves) {
  Ints targets = of_length(call.get<Ints>(ids_name), nodes, ids_name);
  const Ints is_leaf = of_length(call.get<Ints>(leaf_name), nodes, leaf_name);
  for (int64_t node = 0; node < nodes; ++node) {
    check_index(targets[node], is_leaf[node] != 0 ? leaves : nodes, ids_name);
    if (is_leaf[node] != 0) targets[node] += nodes;
  }
  return targets;
}

Tensor branch_table(Call& call, const Ints& modes, int64_t leaves) {
  const int64_t nodes = std::ssize(modes);
  const Ints if_true = branch_targets(call, "nodes_truenodeids", "nodes_trueleafs", nodes, leaves);
  const Ints if_false =
      branch_targets(call, "nodes_falsenodeids", "nodes_falseleafs", nodes, leaves);
  const char* const missing_name = "nodes_missing_value_tracks_true";
  const Ints missing_is_true = of_length(call.get(missing_name, Ints(nodes)), nodes, missing_name);
  Ints branches;
  for (int64_t node = 0; node < nodes; ++node) {
    check_index(modes[node], std::ssize(kTakesTrueBranch), "nodes_modes");
    for (const bool is_true : kTakesTrueBranch[modes[node]])
      branches.push_back((is_true ? if_true : if_false)[node]);
    const bool nan_is_true = missing_is_true[node] != 0 || modes[node] == kNotEqual;
    branches.push_back((nan_is_true ? if_true : if_false)[node]);
  }
  for (const int64_t leaf : axis_range(nodes, nodes + leaves))
    branches.insert(branches.end(), OutcomeCount, leaf);
  return int_table(call.workspace(), {std::ssize(branches)}, branches);
}

Tensor split_table(Call& call, const Ints& modes, int64_t leaves) {
  const auto splits = of_length(call.get<HostTensor>("nodes_splits").values<double>(),
                                std::ssize(modes), "nodes_splits");
  const auto members = call.has("membership_values")
                           ? call.get<HostTensor>("membership_values").values<double>()
                           : std::vector<double>{};
  std::vector<std::vector<double>> rows(modes.size() + leaves);
  size_t width = 1;
  auto member = members.begin();
  for (size_t node = 0; node < modes.size(); ++node) {
    if (modes[node] != kMembership) {
      rows[node] = {splits[node]};
      continue;
    }
    require(member != members.end(), "membership_values has no set for node ", node);
    const auto end =
        std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
    rows[node].assign(member, end);
    width = std::max(width, rows[node].size());
    member = end == members.end() ? end : end + 1;
  }
  std::vector<double> table;
  for (std::vector<double>& row : rows) {
    row.resize(width, NAN);
    table.insert(table.end(), row.begin(), row.end());
  }
  return float_table(call.workspace(), {std::ssize(rows), static_cast<int64_t>(width)},
                     call.input(0).type(), table);
}

Forest read_forest(Call& call, int64_t leaves) {
  const Ints modes = call.get<HostTensor>("nodes_modes").values<int64_t>();
  const int64_t nodes = std::ssize(modes);
  Ints features = of_length(index_list(call, "nodes_featureids", call.input(0).dim(1)), nodes,
                            "nodes_featureids");
  features.resize(nodes + leaves);
  call.ignore("nodes_hitrates");  // A hint for speed.
  return {nodes, int_table(call.workspace(), {nodes + leaves}, features),
          split_table(call, modes, leaves), branch_table(call, modes, leaves)};
}

// Walks every sample down every tree at once, and returns the leaves: [samples, trees].
Tensor reached_leaves(const Forest& forest, const Tensor& x, const Ints& roots) {
  Tensor nodes = broadcast_to(int_table(x.workspace(), {std::ssize(roots)}, roots),
                              {x.dim(0), std::ssize(roots)});
  for (int64_t depth = 0; any(nodes < forest.interior_count); ++depth) {
    require(depth < forest.interior_count, "a tree's nodes form a cycle");
    const Tensor value = gather(x, take(forest.features, nodes, 0), 1);
    const Tensor splits = take(forest.splits, nodes, 0);
    const Tensor is_equal = squeeze(max(equal(unsqueeze(value, {2}), splits), {2}), {2});
    const Tensor order =
        where(value < pick(splits, 2, 0), int{Less}, full_like(nodes, int{Greater}));
    const Tensor outcome = where(is_nan(value), int{Missing}, where(is_equal, int{Equal}, order));
    nodes = take(forest.branches, nodes * int{OutcomeCount} + outcome, 0);
  }
  return nodes - forest.interior_count;
}

// A target that no leaf contributes to is 0.
Tensor aggregated(Call& call, const Tensor& targets, const Tensor& weights, int64_t target_count) {
  const auto function = call.get<int64_t>("aggregate_function");  // Average, sum, min or max.
  check_index(function, 4, "aggregate_function");
  const Tensor none = zeros(call.workspace(), {weights.dim(0), target_count}, weights.type());
  if (function >= 2) {
    const Tensor any_one = scatter(ScatterOp::Set, none, targets, weights, 1);
    return scatter(function == 2 ? ScatterOp::Min : ScatterOp::Max, any_one, targets, weights, 1);
  }
  const Tensor total = scatter(ScatterOp::Add, none, targets, weights, 1);
  return function == 0 ? total / weights.dim(1) : total;
}

// The inverse of the normal distribution function: sqrt(2) erfinv(2p - 1). Winitzki's
// approximation of erfinv is good to three digits, and Newton's method does the rest.
Tensor probit(const Tensor& p) {
  constexpr double kWinitzki = 0.147;
  const Tensor target = 2 * p - 1;
  const Tensor tail = log(4 * p * (1 - p));
  const Tensor middle = 2 / (std::numbers::pi * kWinitzki) + tail / 2;
  const Tensor guess =
      sign(target) * sqrt(maximum(sqrt(square(middle) - tail / kWinitzki) - middle, 0));
  Tensor root = guess;
  for (int step = 0; step < 4; ++step)
    root = root - (erf(root) - target) * exp(square(root)) / (2 * std::numbers::inv_sqrtpi);
  return std::numbers::sqrt2 * where(abs(target) < 1, root, guess);
}

Tensor post_transformed(Call& call, const Tensor& scores) {
  switch (const auto transform = call.get<int64_t>("post_transform")) {
    case 0:
      return scores;
    case 1:
      return softmax(scores, {1});
    case 2:
      return sigmoid(scores);
    case 3:  // A softmax in which zeros take no part.
      return where(
          equal(scores, 0), 0,
          softmax(where(equal(scores, 0), std::numeric_limits<float>::lowest(), scores), {1}));
    case 4:
      return probit(scores);
    default:
      fail("post_transform ", transform, " is out of range [0, 4]");
  }
}

Tensor tree_ensemble_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 2);
  const int64_t target_count = positive_attribute(call, "n_targets");
  const Ints targets = index_list(call, "leaf_targetids", target_count);
  const int64_t leaf_count = std::ssize(targets);
  const auto weights =
      of_length(call.get<HostTensor>("leaf_weights").values<double>(), leaf_count, "leaf_weights");
  const Forest forest = read_forest(call, leaf_count);

  const Tensor leaves =
      reached_leaves(forest, x, index_list(call, "tree_roots", forest.interior_count));
  return post_transformed(
      call,
      aggregated(call, take(int_table(call.workspace(), {leaf_count}, targets), leaves, 0),
                 take(float_table(call.workspace(), {leaf_count}, x.type(), weights), leaves, 0),
                 target_count));
}

const OpFamily kTreeEnsemble{{"ai.onnx.ml.TreeEnsemble", tree_ensemble_op}};

}  // namespace
}  // namespace parity
