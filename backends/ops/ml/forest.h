#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/call.h"

// Decision trees, read from either of ONNX's two layouts into one. Reading throws Invalid where the
// attributes do not describe trees.
namespace parity::ml {

// Numbered as in TreeEnsemble's nodes_modes.
enum class Test : uint8_t { AtMost, Below, AtLeast, Above, Equal, NotEqual, Member, Leaf };

// Where a feature lies against a node's split. For a set, Equal means that it is a member.
enum class Outcome : uint8_t { Less, Equal, Greater, Missing };
inline constexpr int kOutcomeCount = 4;

struct TreeNode {
  Test test = Test::Leaf;
  bool missing_is_true = false;
  int64_t feature = 0;
  double split = 0;
  // Positions among the forest's nodes.
  int64_t if_true = 0;
  int64_t if_false = 0;

  bool is_true_for(Outcome outcome) const;
};

// What one leaf adds to one target or class.
struct Vote {
  int64_t node;
  int64_t target;
  double weight;
};

struct Forest {
  std::vector<TreeNode> nodes;
  std::map<int64_t, std::vector<double>> members;  // Of each node that tests for membership.
  Ints roots;
  std::vector<Vote> votes;
  bool has_float64 = false;
};

// TreeEnsemble's layout, where nodes and leaves are in two lists and go by position.
Forest read_indexed_forest(Call& call);
// The older ops' layout, where each node has ids. The votes' attributes start with `prefix`.
Forest read_numbered_forest(Call& call, const std::string& prefix);

// A list of floats of the older ops: `name`, or else `name`_as_tensor. Empty if there is neither.
std::vector<double> real_list(Call& call, const std::string& name);

}  // namespace parity::ml
