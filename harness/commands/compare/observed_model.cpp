#include "commands/compare/observed_model.h"

#include "cpu/cpu.h"
#include "graph/proto_names.h"
#include "model/walker.h"

namespace parity::conversion {

class ObservedModel::Watcher final : public Observer {
 public:
  Watcher(ObservedModel& model, const Visitor& visit) : model_(model), visit_(visit) {}

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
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

std::vector<HostValue> ObservedModel::run(const Feeds& feeds, const Visitor& visit) {
  Watcher watcher(*this, visit);
  return walk(feeds, watcher);
}

Samples ObservedModel::record(const Feeds& feeds, std::string& failure) {
  Samples samples;
  for (const auto& [name, value] : weights()) samples[name] = {value};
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

const Encoding* ObservedModel::encoding_behind(const std::string& weight) const {
  const auto found = weight_encodings_.find(weight);
  return found != weight_encodings_.end() ? &found->second : nullptr;
}

Nodes ObservedModel::makers_of(const std::string& tensor, const IsGiven& is_given) const {
  return maker(tensor) != nullptr ? nodes_behind(*maker(tensor), is_given) : Nodes();
}

}  // namespace parity::conversion
