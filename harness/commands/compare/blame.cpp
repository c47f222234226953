#include "commands/compare/blame.h"

#include <iomanip>

#include "graph/proto_names.h"
#include "judge/conversion.h"
#include "judge/numbers.h"
#include "report/digest.h"

namespace parity::conversion {
namespace {

// Empty for a tensor or a graph.
std::string text_of(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, double>) {
          return Scalar(value).to_string(DType::Float32);
        } else if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, Ints>) {
          return str(value);
        } else if constexpr (std::is_same_v<T, std::string>) {
          return str('"', value, '"');
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return str('[', joined(value, ", "), ']');
        } else {
          return "";
        }
      },
      attribute.content);
}

// The first attribute that only one of the twins sets.
std::string added_attribute(const Node& in_b, const Node& in_a) {
  for (const bool is_in_b : {true, false}) {
    const auto& others = (is_in_b ? in_a : in_b).attributes;
    for (const Attribute& own : (is_in_b ? in_b : in_a).attributes) {
      if (own.is_default || text_of(own).empty() ||
          std::ranges::count(others, own.name, &Attribute::name) > 0) {
        continue;
      }
      return str("attribute ", own.name, " is ", text_of(own), " in ", is_in_b ? "B" : "A",
                 " alone");
    }
  }
  return "";
}

std::string factor_text(double gain) {
  // With enough digits to show how far it is from 1.
  const int digits = std::clamp(3 - static_cast<int>(std::log10(std::abs(gain - 1))), 3, 9);
  return str(std::setprecision(digits), gain, " times A's");
}

class Blamer {
 public:
  Blamer(const Subject& subject, Layer& layer) : subject_(subject), layer_(layer) {}

  // Of twins: the constant operand that differs most. Its dequantiser, if it has one, is to blame.
  bool blame_operand(const Values& inputs) {
    const Node& node = *subject_.b.maker(layer_.result.tensor);
    const Node& twin = *subject_.a.maker(layer_.result.counterpart);
    double worst = 0;
    double quantizing = 0;
    bool has_other_weight = false;
    for (size_t i = 0; i < std::min(node.inputs.size(), twin.inputs.size()); ++i) {
      const auto theirs = subject_.values_of_a.find(twin.inputs[i]);
      if (!inputs[i].is_tensor() || subject_.b.is_variable(node.inputs[i]) ||
          theirs == subject_.values_of_a.end() || subject_.a.is_variable(twin.inputs[i])) {
        continue;
      }
      const HostValue own = snapshot(inputs[i]);
      if (!are_comparable(own, theirs->second.value)) continue;
      const Node* maker = subject_.b.maker(node.inputs[i]);
      const bool is_quantized = maker != nullptr && subject_.b.is_quantized(*maker);
      const double error = closeness(own, theirs->second.value).relative_error();
      const auto gain = gain_error(own.tensor(), theirs->second.value.tensor());
      double limit = bit_width(own.tensor().type()) == 16 ? kMostRoundingOfWeight : 0;
      if (is_quantized) limit = gain ? 2 * kMostRoundingOfWeight : kMostQuantizingOfWeight;
      const bool is_other =
          error > kMostQuantizingOfWeight &&
          is_other_weight(node.inputs[i], own.tensor(), theirs->second.value.tensor());
      has_other_weight |= is_other;
      if (is_quantized && !is_other) quantizing = std::max(quantizing, error);
      if (!(error > std::max(limit, worst))) continue;
      worst = error;
      layer_.result.node = (is_quantized ? *maker : node).ref;
      layer_.result.note = str("\"", node.inputs[i], "\" ",
                               difference(own.tensor(), theirs->second.value.tensor(), gain));
    }
    if (has_other_weight && layer_.error() > kLeastExcessOfWrongWeight * quantizing)
      layer_.result.state = LayerState::Fault;
    return worst > 0;
  }

  // Two nodes that read the same tensor and have each other's weights both line up, crosswise.
  // That shows only here, where B reads the one and A the other.
  bool blame_sibling(const Counterparts& counterparts) {
    std::set<std::string> read_by_a(layer_.inputs_in_a.begin(), layer_.inputs_in_a.end());
    for (const Node* node : layer_.in_a) read_by_a.insert(node->outputs[0]);
    Nodes strays;
    for (const std::string& name : layer_.inputs_in_b) {
      const std::string* theirs = counterparts.of(name);
      const Node* maker = subject_.b.maker(name);
      while (maker != nullptr && is_converter(*maker)) maker = subject_.b.maker(maker->inputs[0]);
      if (theirs != nullptr && read_by_a.erase(*theirs) == 0 && maker != nullptr &&
          counterparts.of(maker->outputs[0]) != nullptr)
        strays.push_back(maker);
    }
    for (const Node* stray : strays) {
      const Node* found = subject_.a.maker(*counterparts.of(stray->outputs[0]));
      for (const std::string& name : read_by_a) {
        const Node* meant = subject_.a.maker(name);
        if (found == nullptr || meant == nullptr || found == meant ||
            found->ref.op != meant->ref.op ||
            subject_.a.variables_of(*found) != subject_.a.variables_of(*meant) ||
            !reads_constant(*stray)) {
          continue;
        }
        layer_.result.node = stray->ref;
        layer_.result.note = str("it has the weights of A's node ", found->ref.name,
                                 ", where A has those of ", meant->ref.name);
        return true;
      }
    }
    return false;
  }

  void blame_by_role() {
    Nodes nodes = layer_.in_b;
    std::erase_if(nodes, [&](const Node* node) {
      return subject_.b.variables_of(*node).empty() || node->traits().reads_shape_alone;
    });
    const std::optional<double> gain = layer_.is_fault() ? layer_.gain() : std::nullopt;
    if (gain) layer_.result.note = "its result is " + factor_text(*gain);
    const auto scales = [&](const Node* node) {
      return (node->ref.op == "Mul" || node->ref.op == "Div") && reads_constant(*node);
    };
    const auto computes = [&](const Node* node) {
      return node->traits().data == DataFlow::Computed && !is_converter(*node);
    };
    const auto has_weights = [&](const Node* node) {
      return computes(node) && reads_constant(*node) && !(scales(node) && is_scale_of_codes(*node));
    };
    auto found = gain ? std::ranges::find_if(nodes, scales) : nodes.end();
    if (found == nodes.end()) found = std::ranges::find_if(nodes, has_weights);
    if (found == nodes.end()) found = std::ranges::find_if(nodes, computes);
    if (found == nodes.end())
      found = std::ranges::find_if(
          nodes, [&](const Node* node) { return subject_.b.is_quantized(*node); });
    if (found != nodes.end()) layer_.result.node = (*found)->ref;
  }

 private:
  // However coarse the scale, it explains no code that is far from what it would make of A's
  // weight.
  bool is_other_weight(const std::string& name, const HostTensor& own,
                       const HostTensor& theirs) const {
    const Encoding* encoding = subject_.b.encoding_behind(name);
    if (encoding == nullptr) return subject_.b.maker(name) == nullptr && is_float(own.type());
    if (own.shape() != theirs.shape()) return false;
    const HostTensor meant = encoding->encoded(theirs);
    return closeness(encoding->encoded(own), meant).largest_error > kMostLevelsOff &&
           closeness(own, encoding->decoded(meant)).relative_error() > kMostQuantizingOfWeight;
  }

  static std::string difference(const HostTensor& own, const HostTensor& theirs,
                                std::optional<double> gain) {
    constexpr int64_t kMostListed = 6;
    const auto listed = [](const HostTensor& x) {
      std::vector<std::string> items(x.size());
      for (int64_t i = 0; i < x.size(); ++i) items[i] = x.text_at(i);
      return x.size() == 1 ? items.front() : str('[', joined(items, ", "), ']');
    };
    if (std::max(own.size(), theirs.size()) <= kMostListed && own.size() > 0)
      return str("is ", listed(own), ", and ", listed(theirs), " in A");
    if (own.shape() != theirs.shape())
      return str("has shape ", own.shape(), ", and ", theirs.shape(), " in A");
    if (gain) return "is " + factor_text(*gain);
    return str("is not A's weight: ", closeness_text(closeness(own, theirs), 0));
  }

  bool reads_constant(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](const std::string& name) {
      return !name.empty() && !subject_.b.is_variable(name);
    });
  }

  // As the product of an input's scale and a weight's, beside a MatMulInteger.
  bool is_scale_of_codes(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](const std::string& name) {
      const Node* maker = subject_.b.maker(name);
      return maker != nullptr && subject_.b.is_quantized(*maker) && maker->outputs[0] != name;
    });
  }

  const Subject& subject_;
  Layer& layer_;
};

}  // namespace

std::string changed_attribute(const Subject& subject, const Layer& layer) {
  const Node& node = *subject.b.maker(layer.result.tensor);
  if (!layer.is_twin || node.ref.op == "Cast") return "";
  const auto& theirs = subject.a.maker(layer.result.counterpart)->attributes;
  for (const Attribute& own : node.attributes) {
    const auto other = std::ranges::find(theirs, own.name, &Attribute::name);
    if (other != theirs.end() && text_of(own) != text_of(*other))
      return str("attribute ", own.name, " is ", text_of(own), ", and ", text_of(*other), " in A");
  }
  return "";
}

void assign_blame(const Subject& subject, const Counterparts& counterparts, const Values& inputs,
                  Layer& layer) {
  Blamer blamer(subject, layer);
  if (layer.is_fault() && blamer.blame_sibling(counterparts)) return;
  std::string& note = layer.result.note;
  const bool looks_at_operands = layer.is_fault() || layer.error() > kMostQuantizingOfWeight / 4;
  if (layer.is_twin && looks_at_operands) {
    note = changed_attribute(subject, layer);
    if (!note.empty() || blamer.blame_operand(inputs)) return;
    if (layer.is_fault())
      note = added_attribute(*subject.b.maker(layer.result.tensor),
                             *subject.a.maker(layer.result.counterpart));
    if (!note.empty()) return;
  }
  blamer.blame_by_role();
  if (layer.is_fault() && note.empty() && layer.in_a.size() == 1 && layer.in_b.size() == 1 &&
      !subject.b.is_quantized(*layer.in_b[0]) && layer.in_a[0]->ref.op != layer.in_b[0]->ref.op) {
    note = str("A has ", layer.in_a[0]->ref.op, " there");
  }
  if (layer.own.is_tensor() && layer.want.is_tensor() &&
      layer.own.tensor().shape() != layer.want.tensor().shape()) {
    note = str("its result has shape ", layer.own.tensor().shape(), ", and ",
               layer.want.tensor().shape(), " in A");
  }
}

}  // namespace parity::conversion
