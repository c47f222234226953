#include "model/walker.h"

#include <algorithm>

#include "cpu/cpu.h"
#include "graph/proto_names.h"

namespace parity {

// Stands between the interpreter and the walk's observer.
class Walker::Relay final : public Observer {
 public:
  Relay(Walker& walker, const Feeds& feeds, Observer& observer)
      : walker_(walker), feeds_(feeds), observer_(observer) {}

  void on_source(const std::string& name, Value& value) override {
    if (std::ranges::count(feeds_, name, &Feed::name) == 0) walker_.constants_.insert(name);
    if (imitates_) walker_.device_.on_source(name, value);
    observer_.on_source(name, value);
  }

  void before_node(const Site& site, const Values& inputs) override {
    observer_.before_node(site, inputs);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (imitates_) walker_.device_.after_node(site, inputs, outputs);
    observer_.after_node(site, inputs, outputs);
    if (!site.node.is_in_model) return;
    for (const std::string& name : site.node.outputs) {
      if (site.node.traits().is_constant) {
        walker_.constants_.insert(name);
      } else {
        walker_.constants_.erase(name);
      }
    }
  }

 private:
  Walker& walker_;
  const Feeds& feeds_;
  Observer& observer_;
  bool imitates_ = walker_.imitation() != Imitation{};
};

Walker::Walker(const Part& part, WalkSetup setup)
    : model_(part.model),
      setup_(std::move(setup)),
      cpu_(make_imitating_primitives(setup_.imitation), make_cpu_primitives()),
      interpreter_(cpu_.interpret(
          model_, Precision::Declared,
          setup_.helper ? StandIn([this](const Site& site) { return ask_helper(site); })
                        : StandIn())),
      weights_(graph().initializers.begin(), graph().initializers.end()) {
  for (const Port& port : graph().outputs) outputs_.insert(port.name);
  for (const Feed& feed : part.feeds) {
    variables_.insert(feed.name);
    weights_.erase(feed.name);
  }
  for (const Node& node : graph().nodes) {
    Reads& reads = reads_.emplace_back(Reads{node.inputs});
    for (const std::string& name : names_captured_by(*node.proto)) reads.all.push_back(name);
    std::erase(reads.all, "");
    for (const std::string& name : reads.all) {
      readers_[name].push_back(&node);
      if (is_variable(name)) reads.variables.push_back(name);
    }
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      makers_[name] = &node;
      if (!reads.variables.empty() || node.traits().is_random != nullptr || is_output(name))
        variables_.insert(name);
    }
  }
}

HostValues Walker::walk(const Feeds& feeds, Observer& observer) {
  constants_.clear();
  Relay relay(*this, feeds, observer);
  return interpreter_->run(feeds, &relay).values;
}

HostValues Walker::walk(const Feeds& feeds, const AfterNode& after_node) {
  struct Caller final : Observer {
    explicit Caller(const AfterNode& function) : call(function) {}
    void after_node(const Site& site, const Values& inputs, Values& outputs) override {
      if (call) call(site, inputs, outputs);
    }
    const AfterNode& call;
  } caller(after_node);
  return walk(feeds, caller);
}

const Node* Walker::maker(const std::string& tensor) const {
  const auto found = makers_.find(tensor);
  return found != makers_.end() ? found->second : nullptr;
}

const Nodes& Walker::readers(const std::string& tensor) const {
  static const Nodes kNone;
  const auto found = readers_.find(tensor);
  return found != readers_.end() ? found->second : kNone;
}

Nodes Walker::nodes_behind(const Node& last, const IsGiven& is_given) const {
  Nodes nodes{&last};
  std::unordered_set<const Node*> taken{&last};
  for (size_t next = 0; next < nodes.size(); ++next) {
    for (const std::string& name : names_read(*nodes[next])) {
      const Node* node = maker(name);
      if (node != nullptr && !is_given(name) && taken.insert(node).second) nodes.push_back(node);
    }
  }
  std::ranges::sort(nodes);
  return nodes;
}

Names Walker::names_from_outside(const Nodes& nodes, bool are_weights) const {
  Names names;
  std::unordered_set<std::string_view> seen;
  for (const Node* node : nodes) {
    for (const std::string& name : names_read(*node)) {
      if (weights_.contains(name) == are_weights &&
          !std::ranges::binary_search(nodes, maker(name)) && seen.insert(name).second)
        names.push_back(name);
    }
  }
  return names;
}

Names Walker::weights_of(const Nodes& nodes) const { return names_from_outside(nodes, true); }
Names Walker::inputs_of(const Nodes& nodes) const { return names_from_outside(nodes, false); }

Part Walker::cut_out(const Nodes& nodes, const std::vector<CutInput>& operands,
                     const Feeds& outputs) const {
  std::vector<const onnx::NodeProto*> protos;
  protos.reserve(nodes.size());
  for (const Node* node : nodes) protos.push_back(node->proto);
  Part part = parity::cut_out(model_, protos, operands, outputs);
  for (int i = 0; i < part.size(); ++i) {
    if (part.node(i).name().empty()) part.node(i).set_name(nodes[i]->ref.name);
  }
  return part;
}

Part Walker::cut(const Nodes& nodes, const HostValues& inputs, const Feeds& outputs,
                 bool feeds_weights) const {
  std::vector<CutInput> operands;
  for (const std::string& name : inputs_of(nodes))
    operands.push_back({name, inputs.at(operands.size())});
  for (const std::string& name : weights_of(nodes))
    operands.push_back({name, weights_.at(name), !feeds_weights});
  Part part = cut_out(nodes, operands, outputs);
  // A float16 input keeps the value that it was given, though its type has no room for it.
  for (size_t i = 0; i < inputs.size(); ++i) part.feeds[i].value = inputs[i];
  return part;
}

CutInput Walker::operand(const Site& site, const std::string& name) const {
  return {name, snapshot(site.frame.find(name)), constants_.contains(name)};
}

Part Walker::with_operands(const Site& site, const Feeds& outputs) const {
  std::vector<CutInput> operands;
  for (const std::string& name : names_read_by(*site.node.proto))
    operands.push_back(operand(site, name));
  return cut_out({&site.node}, operands, outputs);
}

Part Walker::alone(const Site& site, const Values& outputs) const {
  Feeds results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_used(site.node, i)) results.push_back({site.node.outputs[i], snapshot(outputs[i])});
  }
  return with_operands(site, results);
}

HostValues Walker::ask_helper(const Site& site) const {
  const Node& node = site.node;
  Part part = with_operands(site, {});
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (is_used(node, i)) part.expose(node.outputs[i]);
  }
  HostValues outputs(node.outputs.size());
  if (part.graph().output().empty()) return outputs;
  part.set_wanted(setup_.helper().prepare(part.model)->run(part.feeds).values);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_used(node, i)) outputs[i] = in_own_types(part.values.at(node.outputs[i]));
  }
  return outputs;
}

bool makes(const Nodes& nodes, const std::string& tensor) {
  return std::ranges::any_of(
      nodes, [&](const Node* node) { return std::ranges::count(node->outputs, tensor) > 0; });
}

bool is_used(const Node& node, size_t output) {
  const std::string& name = node.outputs[output];
  return !name.empty() && std::ranges::count(node.last_uses, name) == 0;
}

HostValue snapshot(const Value& value) {
  return value.map(
      [](const Tensor& x) { return x.host_copy() != nullptr ? *x.host_copy() : x.download(); });
}

}  // namespace parity
