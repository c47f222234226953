#include "conversion/observed_model.h"

#include "cpu/cpu.h"
#include "graph/proto_names.h"
#include "triage/run_to_diagnose.h"

namespace parity::conversion {

class ObservedModel::Watcher final : public Observer {
 public:
  Watcher(ObservedModel& model, const Visitor& visit) : model_(model), visit_(visit) {}

  void on_source(const std::string& name, Value& value) override {
    model_.device_.on_source(name, value);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    model_.device_.after_node(site, inputs, outputs);
    const Site* top = &site;
    while (top->outer != nullptr) top = top->outer;
    if (site.node.is_in_model &&
        (is_quantized_op(site.node, outputs) || widens_small_weights(site.node, inputs))) {
      model_.quantized_.insert(&top->node);
    }
    if (site.outer != nullptr) return;
    const Node& node = site.node;
    const std::optional<Encoding> encoding = encoding_of(node, inputs, outputs);
    if (!model_.is_variable(node.outputs[0]) &&
        model_.encoding_behind(node.outputs[0]) == nullptr) {
      if (const auto read = encoding_read_by(node, inputs))
        model_.weight_encodings_.emplace(node.outputs[0], *read);
    }
    if (encoding) encodings_.insert_or_assign(node.outputs[0], *encoding);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_used(node, i)) continue;
      const Sample sample{snapshot(outputs[i]), i == 0 ? encoding : std::nullopt};
      const auto other = visit_({node, inputs, node.outputs[i], sample});
      if (other && outputs[i].is_tensor())
        outputs[i] = Tensor(outputs[i].tensor().workspace(), *other);
    }
  }

 private:
  // As where a model unpacks its own weights with Cast and Mul.
  bool widens_small_weights(const Node& node, const Values& inputs) const {
    if (!is_converter(node) || model_.is_variable(node.inputs[0]) || !inputs[0].is_tensor())
      return false;
    const Tensor& x = inputs[0].tensor();
    return x.type() != DType::Bool && x.type() != DType::String && bit_width(x.type()) <= 8 &&
           x.size() > 1;
  }

  // An op that knows nothing of scales, such as MaxPool, passes its input's on.
  std::optional<Encoding> encoding_of(const Node& node, const Values& inputs,
                                      const Values& outputs) const {
    if (model_.is_quantized(node)) return encoding_made_by(node, inputs, outputs);
    const auto found = inputs.empty() ? encodings_.end() : encodings_.find(node.inputs[0]);
    const bool passes_on = found != encodings_.end() && found->second.scales.size() == 1 &&
                           outputs[0].is_tensor() &&
                           outputs[0].tensor().type() == found->second.type;
    return passes_on ? std::optional(found->second) : std::nullopt;
  }

  ObservedModel& model_;
  const Visitor& visit_;
  std::unordered_map<std::string, Encoding> encodings_;
};

bool Segment::makes(const std::string& tensor) const {
  return std::ranges::any_of(
      nodes, [&](const Node* node) { return std::ranges::count(node->outputs, tensor) > 0; });
}

ObservedModel::ObservedModel(const Model& model, const Feeds& feeds, const Imitation& imitation,
                             const std::function<Backend&()>& helper)
    : model_(model),
      imitation_(imitation),
      cpu_(make_imitating_primitives(imitation), make_cpu_primitives()),
      interpreter_(cpu_.interpret(model, Precision::Declared, stand_in_from(helper, model, feeds))),
      initializers_(graph().initializers.begin(), graph().initializers.end()) {
  for (const Feed& feed : feeds) variables_.insert(feed.name);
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
      // An output is compared even if it is a constant.
      if (!reads.variables.empty() || node.traits().is_random != nullptr || is_output(name))
        variables_.insert(name);
    }
  }
}

std::vector<HostValue> ObservedModel::run(const Feeds& feeds, const Visitor& visit) {
  Watcher watcher(*this, visit);
  return interpreter_->run(feeds, &watcher).values;
}

Samples ObservedModel::record(const Feeds& feeds, std::string& failure) {
  Samples samples;
  for (const auto& [name, value] : initializers_) samples[name] = {value};
  for (const auto& [name, value] : feeds) samples[name] = {value};
  try {
    run(feeds, [&](const Sighting& seen) {
      samples[seen.name] = seen.sample;
      return std::nullopt;
    });
  } catch (const Error& error) {
    failure = error.what();
  }
  return samples;
}

const Node* ObservedModel::maker(const std::string& tensor) const {
  const auto found = makers_.find(tensor);
  return found != makers_.end() ? found->second : nullptr;
}

const std::vector<const Node*>& ObservedModel::readers(const std::string& tensor) const {
  static const std::vector<const Node*> kNone;
  const auto found = readers_.find(tensor);
  return found != readers_.end() ? found->second : kNone;
}

const std::vector<std::string>& ObservedModel::variables_of(const Node& node) const {
  return reads_of(node).variables;
}

bool ObservedModel::is_output(const std::string& tensor) const {
  return std::ranges::count(graph().outputs, tensor, &Port::name) > 0;
}

const Encoding* ObservedModel::encoding_behind(const std::string& weight) const {
  const auto found = weight_encodings_.find(weight);
  return found != weight_encodings_.end() ? &found->second : nullptr;
}

Segment ObservedModel::segment(const std::string& tensor,
                               const std::function<bool(const std::string&)>& is_given) const {
  Segment segment;
  if (maker(tensor) == nullptr) return segment;
  segment.nodes.push_back(maker(tensor));
  std::unordered_set<const Node*> taken{maker(tensor)};
  std::unordered_set<std::string_view> seen;
  for (size_t next = 0; next < segment.nodes.size(); ++next) {
    for (const std::string& name : reads_of(*segment.nodes[next]).all) {
      if (!seen.insert(name).second) continue;
      const Node* node = maker(name);
      if (is_variable(name) && (node == nullptr || is_given(name))) {
        segment.inputs.push_back(name);
      } else if (node == nullptr) {
        segment.weights.push_back(name);
      } else if (taken.insert(node).second) {
        segment.nodes.push_back(node);
      }
    }
  }
  // One output of a node may be given, while another needs the node to run.
  std::erase_if(segment.inputs,
                [&](const std::string& name) { return taken.contains(maker(name)); });
  std::ranges::sort(segment.nodes);
  return segment;
}

Cut ObservedModel::cut(const Segment& segment, const std::vector<HostValue>& inputs,
                       const Feed& output) const {
  std::vector<const onnx::NodeProto*> nodes;
  nodes.reserve(segment.nodes.size());
  for (const Node* node : segment.nodes) nodes.push_back(node->proto);
  std::vector<CutInput> given;
  given.reserve(inputs.size() + segment.weights.size());
  for (size_t i = 0; i < inputs.size(); ++i) given.push_back({segment.inputs[i], inputs[i], false});
  for (const std::string& name : segment.weights)
    given.push_back({name, initializers_.at(name), true});
  Cut cut = make_cut(model_, nodes, given, {output}, {});
  // A float16 input keeps the value that it was given, though its type has no room for it.
  for (size_t i = 0; i < inputs.size(); ++i) cut.feeds[i].value = inputs[i];
  return cut;
}

}  // namespace parity::conversion
