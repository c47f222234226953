#include "conversion/layer_judge.h"

#include "conversion/blame.h"
#include "conversion/dtype_faults.h"
#include "conversion/rounding.h"

namespace parity::conversion {
namespace {

// Relative errors that no quantising explains: of any kind, by clipping, and by a plain factor.
constexpr double kMostLossyError = 0.5;
constexpr double kMostClippingError = 0.25;
constexpr double kMostGainError = 0.03;
// Past a fault, segments grow by a node at each step, and bounds for all would take too long.
constexpr int64_t kMostBoundedNodes = 32;
constexpr size_t kMostSearchedNodes = 256;

// Within two last places of each element, which needs no bounds.
bool is_plainly_rounding(const Layer& layer, DType held) {
  if (!is_float(held) || bit_width(held) < 16) return false;
  const double share = two_last_places(held);
  if (layer.error() > share) return false;
  const double least = std::ldexp(1.0, float_format(held).min_exponent());
  bool is_near = true;
  for_each_pair(
      layer.own.tensor(), layer.want.tensor(), [&](int64_t /*position*/, double b, double a) {
        is_near &= are_same_number(a, b) || std::abs(b - a) <= share * std::max(std::abs(a), least);
      });
  return is_near;
}

bool has_quantized_node(const ObservedModel& model, const Segment& segment) {
  return std::ranges::any_of(segment.nodes,
                             [&](const Node* node) { return model.is_quantized(*node); });
}

}  // namespace

Layer LayerJudge::measure(const ObservedModel::Sighting& seen, const HostValue& real,
                          const std::string& counterpart, MatchedBy matched_by) const {
  Layer layer{.result = {seen.node.ref, seen.name, counterpart, matched_by},
              .sample = seen.sample,
              .own = real,
              .want = subject_.values_of_a.at(counterpart).real()};
  if (real.is_tensor() && layer.want.is_tensor() &&
      real.tensor().size() == layer.want.tensor().size())
    layer.want = layer.want.tensor().with_shape(real.tensor().shape());
  layer.result.own = closeness(real, layer.want);
  return layer;
}

// A node that only moves or unpacks codes does not answer for the error of making them.
std::optional<Encoding> LayerJudge::inherited_encoding(const Layer& layer) const {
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

void LayerJudge::judge(Layer& layer) {
  LayerResult& result = layer.result;
  layer.in_b = subject_.b.segment(result.tensor,
                                  [&](const std::string& name) { return held_.contains(name); });
  const auto is_claimed = [&](const std::string& name) { return counterparts_.is_claimed(name); };
  if (!is_claimed(result.counterpart))
    layer.in_a = subject_.a.segment(result.counterpart, is_claimed);
  result.state = state_of(layer);
  const bool is_long =
      layer.in_a.nodes.size() > kMostSearchedNodes && !subject_.b.is_output(result.tensor);
  const auto fault = layer.is_fault() && !is_long ? find_misfit(subject_, layer) : std::nullopt;
  if (fault) std::tie(result.dtype_fault, result.note) = std::tie(fault->kind, fault->note);
}

LayerState LayerJudge::state_of(Layer& layer) {
  LayerResult& result = layer.result;
  if (!are_comparable(layer.own, layer.want)) return LayerState::Fault;
  const std::optional<Encoding> inherited = inherited_encoding(layer);
  if (inherited) {
    layer.want = inherited->decoded(inherited->encoded(layer.want.tensor()));
    result.own = closeness(layer.own, layer.want);
  }
  if (result.own.is_exact()) return LayerState::Exact;
  if (std::isinf(result.own.largest_error)) return LayerState::Fault;
  if (layer.own.is_tensor() &&
      is_plainly_rounding(layer, subject_.b.imitation().held_type(layer.own.tensor().type()))) {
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
  const bool is_factor = layer.error() > kMostGainError && layer.own.is_tensor() &&
                         gain_error(layer.own.tensor(), layer.want.tensor());
  return is_factor ? LayerState::Fault : LayerState::Lossy;
}

bool LayerJudge::is_within_bounds(const Layer& layer) {
  const LayerResult& result = layer.result;
  const auto computes = [&](const Node* node) {
    return node->traits().data == DataFlow::Computed && !subject_.b.variables_of(*node).empty();
  };
  if (std::ranges::count_if(layer.in_b.nodes, computes) > kMostBoundedNodes &&
      !subject_.b.is_output(result.tensor)) {
    return false;
  }
  std::vector<std::string> key{result.tensor, result.counterpart};
  for (const std::string& name : layer.in_b.inputs) {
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
  const auto bounds_of = [&](const ObservedModel& model, const Segment& segment,
                             const Samples& values, const Feed& output) {
    std::vector<HostValue> inputs;
    inputs.reserve(segment.inputs.size());
    for (const std::string& name : segment.inputs) inputs.push_back(values.at(name).value);
    const Cut cut = model.cut(segment, inputs, output);
    return converted_bounds(cut.model, cut.feeds, subject_.arithmetic).outputs.front();
  };
  Rules rules{.outputs = {{result.tensor}}, .accuracy = {.share_of_size = kShareOfTypicalSize}};
  auto& bounds = rules.outputs.front().bounds;
  const auto holds = [&] { return compare_numbers({got}, {want}, rules).matches(); };
  try {
    bounds = bounds_of(subject_.b, layer.in_b, held_, {result.tensor, got});
    if (!holds() && !layer.in_a.nodes.empty() &&
        layer.sample.encoding.has_value() == theirs.encoding.has_value()) {
      bounds = wider(*bounds, *bounds_of(subject_.a, layer.in_a, subject_.values_of_a,
                                         {result.counterpart, theirs.value}));
    }
  } catch (const Error&) {
    bounds.reset();  // `cpu` lacks an op, so the fixed rule stands in.
  }
  return verdict->second = holds();
}

}  // namespace parity::conversion
