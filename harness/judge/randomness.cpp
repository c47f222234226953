#include "judge/randomness.h"

#include <algorithm>
#include <map>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"
#include "judge/right_answers.h"
#include "model/part.h"
#include "model/traits.h"

namespace parity {
namespace {

// What is known of a value before any backend runs.
struct Fact {
  Knowable knowable = Knowable::Everything;
  std::optional<bool> is_zero;  // Only for a given or constant single number.
};
using Facts = std::map<std::string, Fact>;

Fact fact_of(const HostTensor& tensor) {
  if (tensor.size() != 1 || tensor.type() == DType::String) return {};
  return {.is_zero = tensor.at(0).as<double>() == 0};
}

Fact look_up(const Facts& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? Fact{} : found->second;
}

Fact input_of(const onnx::NodeProto& node, int position, const Facts& facts) {
  return position < node.input_size() ? look_up(facts, node.input(position)) : Fact{};
}

bool may_draw(const onnx::NodeProto& node) { return traits_of(node).is_random != nullptr; }

bool updates_statistics(const onnx::NodeProto& node) {
  if (qualified_op(node) != "BatchNormalization") return false;
  const onnx::AttributeProto* mode = find_attribute(node, "training_mode");
  return mode != nullptr ? mode->i() != 0 : node.output_size() > 1;
}

// Follows random values through a model, into its subgraphs and its own functions.
class DrawFollower {
 public:
  DrawFollower(const Model& model, std::vector<NodeRef>* training)
      : model_(model), training_(training) {}

  // `facts` holds the graph's inputs and the outer names that it sees.
  std::vector<Fact> outputs_of(const onnx::GraphProto& graph, Facts facts) const {
    for (const auto& tensor : graph.initializer())
      facts.try_emplace(tensor.name(), constant(tensor));
    trace(graph.node(), facts);
    std::vector<Fact> outputs;
    for (const auto& output : graph.output()) outputs.push_back(look_up(facts, output.name()));
    return outputs;
  }

 private:
  Fact constant(const onnx::TensorProto& tensor) const {
    const bool is_single = std::ranges::all_of(tensor.dims(), [](int64_t dim) { return dim == 1; });
    return is_single ? fact_of(decode_tensor(tensor, model_.folder)) : Fact{};
  }

  void note_training(const NodeRef& node) const {
    if (training_ != nullptr && std::ranges::count(*training_, node.op, &NodeRef::op) == 0)
      training_->push_back(node);
  }

  void trace(const NodeList& nodes, Facts& facts) const {
    for (int position = 0; position < nodes.size(); ++position) {
      const onnx::NodeProto& node = nodes[position];
      if (updates_statistics(node) || (qualified_op(node) == "Dropout" && draws(node, facts)))
        note_training(node_ref(node, position));
      std::vector<Fact> outputs = outputs_of(node, facts);
      outputs.resize(node.output_size());
      for (int i = 0; i < node.output_size(); ++i) {
        if (!node.output(i).empty()) facts[node.output(i)] = outputs[i];
      }
    }
  }

  std::vector<Fact> outputs_of(const onnx::NodeProto& node, const Facts& facts) const {
    if (const auto* function = find_function(*model_.proto, node))
      return call(*function, node, facts);
    const std::string op = qualified_op(node);
    if (op == "If") return branch(node, facts);
    const OpTraits& traits = traits_of(node);
    if (traits.data == DataFlow::Unchanged) return {input_of(node, 0, facts)};
    if (const auto* value = find_attribute(node, "value"); traits.is_constant && value != nullptr) {
      return {value->has_t() ? constant(value->t()) : Fact{}};
    }
    Knowable limit = draws(node, facts) ? Knowable::ShapeAndType : Knowable::Everything;
    for (int i = 0; i < node.input_size(); ++i) {
      const Knowable read = input_of(node, i, facts).knowable;
      if (read != Knowable::Everything)
        limit = std::max(limit, traits.shaping_inputs.contains(i) ? Knowable::Type : read);
    }
    if (traits.reads_shape_alone) {
      limit = limit == Knowable::Type ? Knowable::ShapeAndType : Knowable::Everything;
    }
    for (const auto* body : subgraphs_of(node)) limit = repeat(*body, op == "Loop", limit, facts);
    return std::vector<Fact>(node.output_size(), {limit});
  }

  bool draws(const onnx::NodeProto& node, const Facts& facts) const {
    if (!may_draw(node)) return false;
    NodeFacts known{.opset = opsets_of(*model_.proto)[domain_of(node.domain())]};
    for (const auto& attribute : node.attribute()) {
      known.attributes[attribute.name()] =
          attribute.has_f() ? attribute.f() : static_cast<double>(attribute.i());
    }
    for (const std::string& name : node.input()) {
      using enum NodeFacts::Input;
      const NodeFacts::Input given = look_up(facts, name).is_zero == true ? Zero : Unknown;
      known.inputs.push_back(name.empty() ? Omitted : given);
    }
    return traits_of(node).is_random(known);
  }

  std::vector<Fact> call(const onnx::FunctionProto& function, const onnx::NodeProto& node,
                         const Facts& facts) const {
    Facts inner;
    for (int i = 0; i < function.input_size(); ++i)
      inner[function.input(i)] = input_of(node, i, facts);
    trace(function.node(), inner);
    std::vector<Fact> outputs;
    for (const auto& name : function.output()) outputs.push_back(look_up(inner, name));
    return outputs;
  }

  std::vector<Fact> branch(const onnx::NodeProto& node, const Facts& facts) const {
    const Fact condition = input_of(node, 0, facts);
    const bool is_random = condition.knowable != Knowable::Everything;
    std::vector<Fact> outputs(node.output_size(),
                              {is_random ? Knowable::Type : Knowable::Everything});
    for (const auto& side : node.attribute()) {
      if (condition.is_zero == (side.name() == "then_branch")) continue;
      const std::vector<Fact> own = outputs_of(side.g(), facts);
      for (size_t i = 0; i < std::min(own.size(), outputs.size()); ++i)
        outputs[i].knowable = std::max(outputs[i].knowable, own[i].knowable);
    }
    return outputs;
  }

  // What one trip of a body makes may reach any value of the next.
  Knowable repeat(const onnx::GraphProto& body, bool has_condition, Knowable limit,
                  Facts facts) const {
    for (std::optional<Knowable> assumed; assumed != limit;) {
      assumed = limit;
      for (const auto& input : body.input()) facts[input.name()] = {limit};
      for (int i = 0; has_condition && i < std::min(2, body.input_size()); ++i)
        facts[body.input(i).name()] = {};
      const std::vector<Fact> outputs = outputs_of(body, facts);
      for (const Fact& output : outputs) limit = std::max(limit, output.knowable);
      if (has_condition && !outputs.empty() && outputs[0].knowable != Knowable::Everything)
        return Knowable::Type;
    }
    return limit;
  }

  const Model& model_;
  std::vector<NodeRef>* training_;
};

}  // namespace

std::vector<OutputRule> output_rules(const Model& model, const Feeds& feeds,
                                     std::vector<NodeRef>* training) {
  const onnx::GraphProto& graph = model.proto->graph();
  std::vector<OutputRule> rules;
  for (const auto& output : graph.output()) rules.push_back({output.name()});
  const auto is_of_interest = [](const onnx::NodeProto& node) {
    return may_draw(node) || updates_statistics(node);
  };
  if (!holds_node(*model.proto, is_of_interest)) return rules;

  Facts fed;
  for (const auto& [name, value] : feeds)
    fed[name] = value.is_tensor() ? fact_of(value.tensor()) : Fact{};
  const std::vector<Fact> outputs = DrawFollower(model, training).outputs_of(graph, std::move(fed));
  for (size_t i = 0; i < rules.size(); ++i) {
    if (!is_judged_by_its_definition(model, feeds, rules[i].name))
      rules[i].knowable = outputs[i].knowable;
  }
  return rules;
}

}  // namespace parity
