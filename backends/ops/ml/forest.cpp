#include "ops/ml/forest.h"

#include <array>
#include <set>

namespace parity::ml {
namespace {

void check_length(size_t length, size_t count, std::string_view name) {
  require<Invalid>(length == count, name, " has ", length, " entries, not ", count);
}

const Ints& int_list(Call& call, std::string_view name, size_t count) {
  const Ints& values = call.get<Ints>(name);
  check_length(values.size(), count, name);
  return values;
}

int64_t checked_position(int64_t index, size_t count, const char* name) {
  require<Invalid>(index >= 0 && index < count, name, " holds ", index,
                   ", which is out of range [0, ", static_cast<int64_t>(count) - 1, "]");
  return index;
}

// The parts of a node that both layouts spell alike.
void read_splits(Call& call, const std::vector<double>& splits, std::vector<TreeNode>& nodes) {
  check_length(splits.size(), nodes.size(), "the list of splits");
  const Ints& features = int_list(call, "nodes_featureids", nodes.size());
  const char* const missing_name = "nodes_missing_value_tracks_true";
  const Ints missing = call.get(missing_name, Ints());
  if (!missing.empty()) check_length(missing.size(), nodes.size(), missing_name);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].test == Test::Leaf) continue;
    nodes[i].feature = checked_position(features[i], kMaxElements, "nodes_featureids");
    nodes[i].split = splits[i];
    nodes[i].missing_is_true = !missing.empty() && missing[i] != 0;
  }
  // Hints for speed.
  call.ignore("nodes_hitrates");
  call.ignore("nodes_hitrates_as_tensor");
}

// The nodes that no other leads to, in order. Throws where some form a cycle.
Ints parentless_nodes(const std::vector<TreeNode>& nodes) {
  Ints parents(nodes.size());
  for (const TreeNode& node : nodes) {
    if (node.test == Test::Leaf) continue;
    ++parents[node.if_true];
    ++parents[node.if_false];
  }
  Ints tops;
  for (int64_t i = 0; i < std::ssize(nodes); ++i) {
    if (parents[i] == 0) tops.push_back(i);
  }
  size_t reached = 0;
  for (Ints ready = tops; !ready.empty(); ++reached) {
    const TreeNode& node = nodes[ready.back()];
    ready.pop_back();
    for (const int64_t child : {node.if_true, node.if_false}) {
      if (node.test != Test::Leaf && --parents[child] == 0) ready.push_back(child);
    }
  }
  require<Invalid>(reached == nodes.size(), "a tree's nodes form a cycle");
  return tops;
}

// The sets follow one another, and a NaN ends each.
void read_members(Call& call, Forest& forest) {
  const auto members = call.has("membership_values")
                           ? call.get<HostTensor>("membership_values").values<double>()
                           : std::vector<double>{};
  auto member = members.begin();
  for (int64_t node = 0; node < std::ssize(forest.nodes); ++node) {
    if (forest.nodes[node].test != Test::Member) continue;
    require<Invalid>(member != members.end(), "membership_values has no set for node ", node);
    const auto end = std::find_if(member, members.end(), [](double v) { return std::isnan(v); });
    forest.members[node].assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
}

Test test_named(const std::string& name) {
  if (name == "LEAF") return Test::Leaf;
  constexpr std::array<std::string_view, 6> kNames{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                   "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* found = std::ranges::find(kNames, name);
  require<Invalid>(found != kNames.end(), "nodes_modes cannot hold \"", name, "\"");
  return static_cast<Test>(found - kNames.begin());
}

// Finds a node's position from its tree's id and its own.
class NodeIndex {
 public:
  NodeIndex(const Ints& trees, const Ints& ids) {
    for (size_t i = 0; i < trees.size(); ++i)
      nodes_of(trees[i]).emplace_back(ids[i], static_cast<int64_t>(i));
    for (auto& [tree, nodes] : trees_) {
      if (!std::ranges::is_sorted(nodes)) std::ranges::sort(nodes);
      const auto twice = std::ranges::adjacent_find(nodes, {}, &Entry::first);
      if (twice != nodes.end()) fail<Invalid>("tree ", tree, " has node ", twice->first, " twice");
    }
  }

  int64_t find(int64_t tree, int64_t id) {
    const std::vector<Entry>& nodes = nodes_of(tree);
    if (id >= 0 && id < std::ssize(nodes) && nodes[id].first == id) return nodes[id].second;
    const auto found = std::ranges::lower_bound(nodes, id, {}, &Entry::first);
    require<Invalid>(found != nodes.end() && found->first == id, "tree ", tree, " has no node ",
                     id);
    return found->second;
  }

 private:
  using Entry = std::pair<int64_t, int64_t>;  // An id, and a position.

  // The lists keep to one tree for long.
  std::vector<Entry>& nodes_of(int64_t tree) {
    if (last_ == trees_.end() || last_->first != tree) last_ = trees_.try_emplace(tree).first;
    return last_->second;
  }

  std::map<int64_t, std::vector<Entry>> trees_;
  decltype(trees_)::iterator last_ = trees_.end();
};

bool is_float64_list(Call& call, const std::string& name) {
  return call.has(name) && call.get<HostTensor>(name).type() == DType::Float64;
}

}  // namespace

bool TreeNode::is_true_for(Outcome outcome) const {
  if (test == Test::NotEqual) return outcome != Outcome::Equal;
  switch (outcome) {
    case Outcome::Less:
      return test == Test::AtMost || test == Test::Below;
    case Outcome::Equal:
      return test != Test::Below && test != Test::Above;
    case Outcome::Greater:
      return test == Test::AtLeast || test == Test::Above;
    case Outcome::Missing:
      break;
  }
  return missing_is_true;
}

std::vector<double> real_list(Call& call, const std::string& name) {
  std::vector<double> values = call.get(name, std::vector<double>());
  const std::string tensor_name = name + "_as_tensor";
  if (!call.has(tensor_name)) return values;
  require<Invalid>(values.empty(), "it has both ", name, " and ", tensor_name);
  return call.get<HostTensor>(tensor_name).values<double>();
}

Forest read_indexed_forest(Call& call) {
  Forest forest;
  for (const int64_t mode : call.get<HostTensor>("nodes_modes").values<int64_t>()) {
    forest.nodes.push_back({static_cast<Test>(
        checked_position(mode, static_cast<size_t>(Test::Leaf), "nodes_modes"))});
  }
  read_splits(call, call.get<HostTensor>("nodes_splits").values<double>(), forest.nodes);
  read_members(call, forest);

  const int64_t inner = std::ssize(forest.nodes);
  const auto& targets = call.get<Ints>("leaf_targetids");
  const auto weights = call.get<HostTensor>("leaf_weights").values<double>();
  check_length(weights.size(), targets.size(), "leaf_weights");
  const auto link = [&](const char* ids_name, const char* leaf_name, int64_t TreeNode::* child) {
    const Ints& ids = int_list(call, ids_name, inner);
    const Ints& is_leaf = int_list(call, leaf_name, inner);
    for (int64_t i = 0; i < inner; ++i) {
      forest.nodes[i].*child = is_leaf[i] != 0
                                   ? inner + checked_position(ids[i], targets.size(), ids_name)
                                   : checked_position(ids[i], inner, ids_name);
    }
  };
  link("nodes_truenodeids", "nodes_trueleafs", &TreeNode::if_true);
  link("nodes_falsenodeids", "nodes_falseleafs", &TreeNode::if_false);
  forest.nodes.resize(inner + targets.size());
  for (int64_t leaf = 0; leaf < std::ssize(targets); ++leaf)
    forest.votes.push_back({inner + leaf, targets[leaf], weights[leaf]});
  for (const int64_t root : call.get<Ints>("tree_roots"))
    forest.roots.push_back(checked_position(root, inner, "tree_roots"));
  parentless_nodes(forest.nodes);
  return forest;
}

Forest read_numbered_forest(Call& call, const std::string& prefix) {
  Forest forest{.has_float64 = is_float64_list(call, "nodes_values_as_tensor")};
  const auto& modes = call.get<std::vector<std::string>>("nodes_modes");
  const size_t count = modes.size();
  forest.nodes.reserve(count);
  for (const std::string& mode : modes) forest.nodes.push_back({test_named(mode)});
  read_splits(call, real_list(call, "nodes_values"), forest.nodes);

  const Ints& trees = int_list(call, "nodes_treeids", count);
  NodeIndex index(trees, int_list(call, "nodes_nodeids", count));
  const Ints& if_true = int_list(call, "nodes_truenodeids", count);
  const Ints& if_false = int_list(call, "nodes_falsenodeids", count);
  for (size_t i = 0; i < count; ++i) {
    if (forest.nodes[i].test == Test::Leaf) continue;
    forest.nodes[i].if_true = index.find(trees[i], if_true[i]);
    forest.nodes[i].if_false = index.find(trees[i], if_false[i]);
  }
  std::set<int64_t> rooted;
  for (const int64_t top : parentless_nodes(forest.nodes)) {
    if (rooted.insert(trees[top]).second) forest.roots.push_back(top);
  }

  const std::vector<double> weights = real_list(call, prefix + "_weights");
  const Ints& vote_trees = int_list(call, prefix + "_treeids", weights.size());
  const Ints& vote_nodes = int_list(call, prefix + "_nodeids", weights.size());
  const Ints& targets = int_list(call, prefix + "_ids", weights.size());
  forest.votes.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i)
    forest.votes.push_back({index.find(vote_trees[i], vote_nodes[i]), targets[i], weights[i]});
  return forest;
}

}  // namespace parity::ml
