#include "commands/compare/layer_states.h"

#include "commands/compare/blame.h"
#include "commands/compare/dtype_faults.h"
#include "judge/conversion.h"
#include "judge/numbers.h"

namespace parity::conversion {
namespace {

// Past a fault, segments grow by a node at each step, and bounds for all would take too long.
constexpr int64_t kMostBoundedNodes = 32;
constexpr size_t kMostSearchedNodes = 256;

bool has_quantized_node(const ObservedModel& model, const Nodes& nodes) {
  return std::ranges::any_of(nodes, [&](const Node* node) { return model.is_quantized(*node); });
}

}  // namespace

Layer LayerStates::measure(const ObservedModel::Sighting& seen, const HostValue& real,
                           const std::string& counterpart, MatchedBy matched_by) const {
  Layer layer{.result = {seen.node.ref, seen.name, counterpart, matched_by},
              .sample = seen.sample,
              .own = real,
              .want = shaped_like(subject_.values_of_a.at(counterpart).real(), real)};
  if (const auto& padding = subject_.terms.padding)
    layer.at_padding = padding->elements_at_padding(counterpart, real, layer.want, true);
  layer.want = left_open(real, layer.want, layer.at_padding);
  layer.result.own = layer.unpadded().closeness();
  return layer;
}

// A node that only moves or unpacks codes does not answer for the error of making them.
std::optional<Encoding> LayerStates::inherited_encoding(const Layer& layer) const {
  const Node& node = *subject_.b.maker(layer.result.tensor);
  const auto input = node.inputs.empty() ? held_.end() : held_.find(node.inputs[0]);
  if (input == held_.end() || !input->second.encoding || !layer.want.is_tensor())
    return std::nullopt;
  const std::string& earlier = *counterparts_.of(node.inputs[0]);
  const bool moves = layer.sample.encoding && !subject_.b.is_quantized(node);
  const bool unpacks = is_converter(node) && earlier == layer.result.counterpart;
  return (moves || unpacks) && !subject_.values_of_a.at(earlier).encoding ? input->second.encoding
                                                                          : std::nullopt;
}

void LayerStates::settle(Layer& layer) {
  LayerResult& result = layer.result;
  layer.in_b = subject_.b.makers_of(result.tensor,
                                    [&](const std::string& name) { return held_.contains(name); });
  const auto is_claimed = [&](const std::string& name) { return counterparts_.is_claimed(name); };
  if (!is_claimed(result.counterpart))
    layer.in_a = subject_.a.makers_of(result.counterpart, is_claimed);
  layer.inputs_in_b = subject_.b.inputs_of(layer.in_b);
  layer.inputs_in_a = subject_.a.inputs_of(layer.in_a);
  result.state = state_of(layer);
  const bool is_long =
      layer.in_a.size() > kMostSearchedNodes && !subject_.b.is_output(result.tensor);
  const auto fault = layer.is_fault() && !is_long ? find_misfit(subject_, layer) : std::nullopt;
  if (fault) std::tie(result.dtype_fault, result.note) = std::tie(fault->kind, fault->note);
}

LayerState LayerStates::state_of(Layer& layer) {
  LayerResult& result = layer.result;
  if (!are_comparable(layer.own, layer.want)) return LayerState::Fault;
  const std::optional<Encoding> inherited = inherited_encoding(layer);
  if (inherited) {
    layer.want = inherited->decoded(inherited->encoded(layer.want.tensor()));
    result.own = layer.unpadded().closeness();
  }
  if (result.own.is_exact()) return LayerState::Exact;
  if (std::isinf(result.own.largest_error)) return LayerState::Fault;
  if (layer.own.is_tensor() &&
      is_plainly_rounding(layer.own.tensor(), layer.want.tensor(), result.own,
                          subject_.b.imitation().held_type(layer.own.tensor().type()))) {
    return LayerState::Rounding;
  }
  const Node& node = *subject_.b.maker(result.tensor);
  if (node.traits().is_random != nullptr && result.matched_by != MatchedBy::Value &&
      changed_attribute(subject_, layer).empty()) {
    return LayerState::Harmless;
  }

  const bool in_b = !inherited && has_quantized_node(subject_.b, layer.in_b);
  const bool in_a = has_quantized_node(subject_.a, layer.in_a);
  if (in_a == in_b && is_within_bounds(layer)) return LayerState::Rounding;
  if (const auto saturation = find_saturation(layer)) {
    std::tie(result.dtype_fault, result.note) = std::tie(saturation->kind, saturation->note);
    return layer.error() > kMostClippingError ? LayerState::Fault : LayerState::Lossy;
  }
  const bool is_copy = in_a && in_b && layer.is_twin && subject_.b.is_quantized(node);
  if (!(in_a || in_b) || is_copy || layer.error() > kMostLossyError ||
      !changed_attribute(subject_, layer).empty()) {
    return LayerState::Fault;
  }
  const bool is_factor = layer.error() > kMostGainError && layer.gain();
  return is_factor ? LayerState::Fault : LayerState::Lossy;
}

bool LayerStates::is_within_bounds(const Layer& layer) {
  const LayerResult& result = layer.result;
  const auto computes = [&](const Node* node) {
    return node->traits().data == DataFlow::Computed && !subject_.b.variables_of(*node).empty();
  };
  if (std::ranges::count_if(layer.in_b, computes) > kMostBoundedNodes &&
      !subject_.b.is_output(result.tensor)) {
    return false;
  }
  std::vector<std::string> key{result.tensor, result.counterpart};
  for (const std::string& name : layer.inputs_in_b) {
    key.push_back(name);
    if (const std::string* theirs = counterparts_.of(name)) key.push_back(*theirs);
  }
  const auto [verdict, is_new] = verdicts_.try_emplace(key, false);
  if (!is_new) return verdict->second;

  // Where both are codes, a flip of one is what rounding allows.
  const Sample& theirs = subject_.values_of_a.at(result.counterpart);
  HostValue got = layer.own;
  HostValue want = layer.want;
  if (layer.sample.encoding) {
    got = layer.sample.value;
    want = layer.is_twin && theirs.encoding ? theirs.value
                                            : layer.sample.encoding->encoded(want.tensor());
  }
  const auto part_of = [&](const ObservedModel& model, const Nodes& nodes, const Samples& values,
                           const Feed& output) {
    if (nodes.empty()) return cut_out(model.model(), {}, {{output.name, output.value}}, {output});
    HostValues inputs;
    for (const std::string& name : model.inputs_of(nodes)) inputs.push_back(values.at(name).value);
    return model.cut(nodes, inputs, {output}, true);
  };
  try {
    Judge of_b(part_of(subject_.b, layer.in_b, held_, {result.tensor, got}));
    Terms terms = subject_.terms;
    terms.conversion->names = {result.tensor};
    // A has no rounding of codes to go by where it has no codes.
    if (layer.sample.encoding.has_value() != theirs.encoding.has_value())
      return verdict->second = of_b.decide({got}, {want}, terms).matches();
    terms.conversion->converted = &of_b;
    Judge of_a(
        part_of(subject_.a, layer.in_a, subject_.values_of_a, {result.counterpart, theirs.value}));
    const auto shaped = [&](const HostValue& value) { return shaped_like(value, theirs.value); };
    const Judgement judgement = got.is_tensor() && got.tensor().shape() == want.tensor().shape()
                                    ? of_a.decide({shaped(got)}, {shaped(want)}, terms)
                                    : of_a.decide({got}, {want}, terms);
    return verdict->second = judgement.matches();
  } catch (const Unsupported&) {
    return false;  // It reads a value that does not show its type.
  }
}

}  // namespace parity::conversion
