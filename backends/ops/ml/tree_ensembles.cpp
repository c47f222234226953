#include <algorithm>

#include "ops/ml/forest.h"
#include "ops/ml/scores.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity::ml {
namespace {

// Writes each element in place, since a forest's tables can have millions.
template <class T, class Fill>
Tensor filled_table(Workspace& workspace, DType type, const Shape& shape, const Fill& fill) {
  const HostTensor table(type, dtype_of<T>(), shape);
  fill(table.elements<T>());
  return {workspace, table};
}

// [nodes * kOutcomeCount]: the node that comes next. A leaf leads to itself.
Tensor branch_table(Workspace& workspace, const Forest& forest) {
  const int64_t count = std::ssize(forest.nodes) * kOutcomeCount;
  return filled_table<int64_t>(workspace, DType::Int64, {count}, [&](std::span<int64_t> next) {
    for (int64_t i = 0; i < count; ++i) {
      const TreeNode& node = forest.nodes[i / kOutcomeCount];
      const bool is_true = node.is_true_for(static_cast<Outcome>(i % kOutcomeCount));
      const int64_t child = is_true ? node.if_true : node.if_false;
      next[i] = node.test == Test::Leaf ? i / kOutcomeCount : child;
    }
  });
}

Tensor feature_table(const Tensor& x, const Forest& forest) {
  return filled_table<int64_t>(
      x.workspace(), DType::Int64, {std::ssize(forest.nodes)}, [&](std::span<int64_t> ids) {
        std::ranges::transform(forest.nodes, ids.begin(), &TreeNode::feature);
        const int64_t last = ids.empty() ? -1 : std::ranges::max(ids);
        require(last < x.dim(1), "the trees read feature ", last, ", and the input has ", x.dim(1));
      });
}

// [nodes, members of the largest set], padded with NaN.
Tensor split_table(const Tensor& x, const Forest& forest) {
  int64_t width = 1;
  for (const auto& [node, set] : forest.members) width = std::max(width, std::ssize(set));
  return filled_table<double>(x.workspace(), x.type(), {std::ssize(forest.nodes), width},
                              [&](std::span<double> splits) {
                                std::ranges::fill(splits, NAN);
                                for (size_t i = 0; i < forest.nodes.size(); ++i) {
                                  if (forest.nodes[i].test != Test::Member)
                                    splits[i * width] = forest.nodes[i].split;
                                }
                                for (const auto& [node, set] : forest.members)
                                  std::ranges::copy(set, &splits[node * width]);
                              });
}

// Walks every sample down every tree at once, and returns the leaves: [samples, trees].
Tensor reached_leaves(const Forest& forest, const Tensor& x) {
  const Tensor features = feature_table(x, forest);
  const Tensor splits = split_table(x, forest);
  const Tensor branches = branch_table(x.workspace(), forest);
  const auto number = [](Outcome outcome) { return static_cast<int>(outcome); };
  const int64_t trees = std::ssize(forest.roots);
  Tensor nodes = broadcast_to(int_table(x.workspace(), {trees}, forest.roots), {x.dim(0), trees});
  const Tensor greater = full_like(nodes, number(Outcome::Greater));
  while (true) {
    const Tensor value = gather(x, take(features, nodes, 0), 1);
    const Tensor own = take(splits, nodes, 0);
    const Tensor split = pick(own, 2, 0);
    const Tensor is_equal = own.dim(2) == 1
                                ? equal(value, split)
                                : squeeze(max(equal(unsqueeze(value, {2}), own), {2}), {2});
    Tensor outcome = where(value < split, number(Outcome::Less), greater);
    outcome = where(is_nan(value), number(Outcome::Missing), outcome);
    outcome = where(is_equal, number(Outcome::Equal), outcome);
    const Tensor next = take(branches, nodes * kOutcomeCount + outcome, 0);
    if (!any(not_equal(next, nodes))) return nodes;
    nodes = next;
  }
}

// The votes of each sample's leaves: [samples, votes]. Leaves with fewer votes than others give the
// rest to a target past the last.
struct Ballots {
  Tensor targets;
  Tensor weights;
};

Ballots ballots_of(const Forest& forest, const Tensor& x, int64_t target_count) {
  Ints counts(forest.nodes.size());
  int64_t width = 1;
  for (const Vote& vote : forest.votes) {
    require<Invalid>(vote.target >= 0 && vote.target < target_count, "a leaf votes for ",
                     vote.target, ", which is out of range [0, ", target_count - 1, "]");
    width = std::max(width, ++counts[vote.node]);
  }
  // Row 0 is for all the nodes that have no votes.
  Ints rows(counts.size());
  int64_t row_count = 1;
  for (size_t node = 0; node < counts.size(); ++node)
    rows[node] = counts[node] > 0 ? row_count++ : 0;
  const HostTensor targets(DType::Int64, DType::Int64, {row_count, width});
  const HostTensor weights(x.type(), DType::Float64, {row_count, width});
  std::ranges::fill(targets.elements<int64_t>(), target_count);
  for (const Vote& vote : forest.votes) {
    const int64_t place = rows[vote.node] * width + --counts[vote.node];
    targets.elements<int64_t>()[place] = vote.target;
    weights.elements<double>()[place] = vote.weight;
  }
  const Tensor reached =
      take(int_table(x.workspace(), {std::ssize(rows)}, rows), reached_leaves(forest, x), 0);
  const auto of_reached = [&](const HostTensor& table) {
    return merge_axes(take(Tensor(x.workspace(), table), reached, 0), 1, 3);
  };
  return {of_reached(targets), of_reached(weights)};
}

// Numbered as in TreeEnsemble.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

// [samples, targets]. A target that no leaf votes for is 0.
Tensor forest_scores(const Forest& forest, const Tensor& x, int64_t target_count,
                     Aggregate aggregate) {
  element_count({target_count});
  const auto [targets, weights] = ballots_of(forest, x, target_count);
  const Tensor none = zeros(x.workspace(), {x.dim(0), target_count + 1}, x.type());
  Tensor scores = scatter(aggregate <= Aggregate::Sum ? ScatterOp::Add : ScatterOp::Set, none,
                          targets, weights, 1);
  if (aggregate == Aggregate::Average) scores = scores / forest.roots.size();
  if (aggregate == Aggregate::Min) scores = scatter(ScatterOp::Min, scores, targets, weights, 1);
  if (aggregate == Aggregate::Max) scores = scatter(ScatterOp::Max, scores, targets, weights, 1);
  return fit_axis(scores, 1, target_count);
}

template <class Enum>
Enum numbered_choice(Call& call, const char* name, Enum last) {
  const auto number = call.get<int64_t>(name);
  require<Invalid>(number >= 0 && number <= static_cast<int>(last), name, " ", number,
                   " is out of range [0, ", static_cast<int>(last), "]");
  return static_cast<Enum>(number);
}

Tensor tree_ensemble_op(Call& call) {
  const Tensor scores = forest_scores(read_indexed_forest(call), input_of_rank(call, 0, 2),
                                      positive_attribute(call, "n_targets"),
                                      numbered_choice(call, "aggregate_function", Aggregate::Max));
  return transformed(scores, numbered_choice(call, "post_transform", Transform::Probit));
}

Tensor samples_for(const Call& call, const Forest& forest) {
  return samples_of(call,
                    forest.has_float64 ? DType::Float64 : working_type({call.input(0).type()}));
}

// The older ops' scores are float32, whatever they were summed in.
Tensor plus_base(const Tensor& scores, const std::vector<double>& base) {
  const int64_t count = std::ssize(base);
  require<Invalid>(count <= 1 || count == scores.dim(1), "base_values has ", count,
                   " entries, not ", scores.dim(1));
  return convert(
      count == 0 ? scores : scores + float_table(scores.workspace(), {count}, scores.type(), base),
      DType::Float32);
}

Tensor tree_regressor_op(Call& call) {
  const Forest forest = read_numbered_forest(call, "target");
  const auto aggregate =
      call.choice<Aggregate>("aggregate_function", {{"AVERAGE", Aggregate::Average},
                                                    {"SUM", Aggregate::Sum},
                                                    {"MIN", Aggregate::Min},
                                                    {"MAX", Aggregate::Max}});
  const Tensor scores = forest_scores(forest, samples_for(call, forest),
                                      positive_attribute(call, "n_targets"), aggregate);
  return transformed(plus_base(scores, real_list(call, "base_values")), post_transform_of(call));
}

// Exporters of two classes put the second one's score under class 0. It is a probability where it
// could be one, unless a transform is to make one of it.
Values tree_classifier_op(Call& call) {
  const Forest forest = read_numbered_forest(call, "class");
  const HostTensor labels = class_labels(call, "classlabels_int64s");
  std::vector<double> base = real_list(call, "base_values");
  const Transform transform = post_transform_of(call);
  const bool scores_second_alone =
      labels.size() == 2 &&
      std::ranges::all_of(forest.votes, [](const Vote& vote) { return vote.target == 0; });
  // The base value under class 0 goes with the votes under it.
  if (scores_second_alone && base.size() == 2) base.pop_back();
  Tensor scores = plus_base(forest_scores(forest, samples_for(call, forest),
                                          scores_second_alone ? 1 : labels.size(), Aggregate::Sum),
                            base);
  if (scores_second_alone) {
    const bool has_no_negative =
        std::ranges::all_of(forest.votes, [](const Vote& vote) { return vote.weight >= 0; });
    scores = with_opposite(scores, transform == Transform::Probit ||
                                       (transform == Transform::None && has_no_negative));
  }
  return {top_labels(scores, labels), transformed(scores, transform)};
}

const OpFamily kTreeEnsembles{
    {"ai.onnx.ml.TreeEnsemble", tree_ensemble_op},
    {"ai.onnx.ml.TreeEnsembleRegressor", tree_regressor_op},
    {"ai.onnx.ml.TreeEnsembleClassifier", tree_classifier_op},
};

}  // namespace
}  // namespace parity::ml
