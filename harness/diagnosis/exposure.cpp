#include "diagnosis/exposure.h"

#include <algorithm>
#include <ranges>

#include "judge/right_answers.h"
#include "model/traits.h"

namespace parity {
namespace {

// A normalisation that is spelt out, after a product and two additions, has about half as many.
constexpr int kMostNodesOfGroup = 32;
// From a softmax to its product: casts, quantisers and a dropout.
constexpr int kMostStepsFromSoftmax = 6;
constexpr size_t kMostSeamRuns = 3;

// Where a node lies in its group, from the group's end backwards.
enum class Place : uint8_t { AfterProduct, InAttention, BeforeProduct };

bool is_quantizer(const Node& node) {
  return node.ref.op == "QuantizeLinear" || node.ref.op.ends_with(".QuantizeLinear");
}

// What a product's kernel may do to its operands as it reads them.
bool prepares_operand(const Node& node) {
  static const std::set<std::string> ops{"Cast", "DynamicQuantizeLinear", "Pad", "Transpose"};
  return ops.contains(node.ref.op) || node.ref.op.ends_with("DequantizeLinear");
}

}  // namespace

Exposer::Exposer(const Walker& walker, const Survey& survey, bool shows_all) : walker_(walker) {
  for (const Node& node : walker.graph().nodes) {
    if (!node.reaches_output || node.traits().is_constant) continue;
    const bool is_open = node.traits().is_random != nullptr || has_open_order(*node.proto);
    for (const std::string& name : node.outputs) {
      const auto facts = survey.tensors.find(name);
      if (facts == survey.tensors.end() || !facts->second.can_be_shown || walker.is_output(name))
        continue;
      if (shows_all || is_open || (walker.is_variable(name) && !facts->second.is_like_shape))
        all_.insert(name);
      if (is_open) open_.insert(name);
    }
  }
}

Nodes Exposer::consumers(const Node& node) const {
  Nodes found;
  for (const std::string& name : node.outputs) {
    std::ranges::copy_if(walker_.readers(name), std::back_inserter(found), [](const Node* reader) {
      return reader->reaches_output && !reader->traits().reads_shape_alone;
    });
  }
  return found;
}

bool Exposer::follows_softmax(const Node& product) const {
  const Node* node = walker_.maker(product.inputs[0]);
  for (int step = 0; step < kMostStepsFromSoftmax && node != nullptr && !is_product(node->ref.op);
       ++step) {
    if (node->ref.op.ends_with("Softmax")) return true;
    const Names& read = walker_.variables_of(*node);
    node = read.empty() ? nullptr
                        : walker_.maker(node->ref.op == "Where" ? read.back() : read.front());
  }
  return false;
}

bool Exposer::ends_product(const std::string& tensor) const {
  for (const Node* node = walker_.maker(tensor); node != nullptr && consumers(*node).size() == 1;) {
    if (is_product(node->ref.op)) return true;
    const Names& read = walker_.variables_of(*node);
    node = read.size() == 1 ? walker_.maker(read.front()) : nullptr;
  }
  return false;
}

// Where two products meet, as in a residual block's shortcut, runtimes fuse the sum with the first.
bool Exposer::is_second_of_two_products(const Node& node, const Node& reader) const {
  return (reader.ref.op == "Add" || reader.ref.op == "Sum") && reader.inputs.size() == 2 &&
         walker_.maker(reader.inputs[0]) != &node && ends_product(reader.inputs[0]) &&
         ends_product(reader.inputs[1]);
}

Exposure Exposer::groups(bool spans_attention) const {
  struct Group {
    int nodes = 0;
    bool has_product = false;
  };
  struct Member {
    size_t group;
    Place place;
  };
  std::vector<Group> found;
  std::unordered_map<const Node*, Member> members;
  Exposure borders = open_;
  const auto is_border = [&](const std::string& name) {
    return walker_.is_output(name) || open_.contains(name);
  };
  for (const Node& node : std::views::reverse(walker_.graph().nodes)) {
    if (!node.reaches_output) continue;
    const Nodes readers = consumers(node);
    Member own{found.size(), Place::AfterProduct};
    bool joins = !readers.empty() && std::ranges::none_of(node.outputs, is_border);
    for (const Node* reader : readers) {
      joins = joins && members.at(reader).group == members.at(readers.front()).group;
      own.place = std::max(own.place, members.at(reader).place);
    }
    if (joins && own.place != Place::InAttention) {
      const Group& group = found[members.at(readers.front()).group];
      joins = own.place == Place::BeforeProduct
                  ? prepares_operand(node)
                  : group.nodes < kMostNodesOfGroup && !is_quantizer(node) &&
                        !is_second_of_two_products(node, *readers.front()) &&
                        !(is_product(node.ref.op) && group.has_product);
    }
    if (joins) {
      own.group = members.at(readers.front()).group;
    } else {
      own.place = Place::AfterProduct;
      found.emplace_back();
      for (const std::string& name : node.outputs) {
        if (all_.contains(name)) borders.insert(name);
      }
    }
    const auto is_shown = [&](const std::string& name) { return all_.contains(name); };
    found[own.group].nodes += std::ranges::any_of(node.outputs, is_shown) ? 1 : 0;
    if (is_product(node.ref.op)) {
      found[own.group].has_product = true;
      const bool has_weights = node.inputs.size() < 2 || !walker_.is_variable(node.inputs[1]);
      const bool goes_on = spans_attention && !has_weights &&
                           (own.place == Place::InAttention || follows_softmax(node));
      own.place = goes_on ? Place::InAttention : Place::BeforeProduct;
    }
    members[&node] = own;
  }
  return borders;
}

std::vector<Exposure> Exposer::seams(const Exposure& borders) const {
  const auto is_border = [&](const std::string& name) {
    return borders.contains(name) || walker_.is_output(name);
  };
  Exposure left = borders;
  std::erase_if(left, [&](const std::string& name) { return open_.contains(name); });
  std::vector<Exposure> runs;
  while (!left.empty() && runs.size() < kMostSeamRuns) {
    Exposure& exposure = runs.emplace_back(borders);
    const auto is_hidden = [&](const std::string& name) {
      return borders.contains(name) && !exposure.contains(name);
    };
    for (const Node& node : walker_.graph().nodes) {
      const auto is_left = [&](const std::string& name) { return left.contains(name); };
      if (std::ranges::none_of(node.outputs, is_left) ||
          std::ranges::any_of(walker_.inputs_of(walker_.nodes_behind(node, is_border)), is_hidden))
        continue;
      for (const std::string& name : node.outputs) {
        if (left.erase(name) > 0) exposure.erase(name);
      }
    }
  }
  return runs;
}

std::vector<Names> Exposer::classes(const Exposure& tensors) const {
  std::map<std::set<std::string>, Names> by_ops;
  for (const Node& node : walker_.graph().nodes) {
    for (const std::string& name : node.outputs) {
      if (!tensors.contains(name) || open_.contains(name)) continue;
      std::set<std::string> ops{"from " + node.ref.op};
      for (const Node* reader : consumers(node)) ops.insert(reader->ref.op);
      by_ops[ops].push_back(name);
    }
  }
  std::vector<Names> found;
  found.reserve(by_ops.size());
  for (auto& [ops, names] : by_ops) found.push_back(std::move(names));
  return found;
}

}  // namespace parity
