#include "commands/compare/ranking.h"

#include "commands/compare/dtype_faults.h"
#include "judge/numbers.h"

namespace parity::conversion {
namespace {

// Each costs a run of A.
constexpr size_t kMostWeighedFaults = 32;
constexpr size_t kMostWeighedLosses = 12;
constexpr size_t kMostWeighedRoundings = 12;
// Of weights and values, over all further runs: a hundred runs of DistilBERT.
constexpr double kMostWeighedElements = 8e9;

class Scales {
 public:
  explicit Scales(const Subject& subject) : subject_(subject) {
    for (const Port& output : subject.a.graph().outputs)
      outputs_.push_back(subject.values_of_a.at(output.name).value);
  }

  // The SQNR of A's outputs, with this value in place of the layer's counterpart.
  std::optional<double> effect(const Layer& layer, const HostValue& value) const {
    const Sample& theirs = subject_.values_of_a.at(layer.result.counterpart);
    if (!value.is_tensor() || !theirs.value.is_tensor()) return std::nullopt;
    const HostTensor& original = theirs.value.tensor();
    HostTensor other = value.tensor();
    if (other.size() == original.size()) other = other.with_shape(original.shape());
    other = theirs.encoding ? theirs.encoding->encoded(other) : other.with_type(original.type());
    Feeds feeds = subject_.feeds_of_a;
    for (Feed& feed : feeds) {
      if (feed.name == layer.result.counterpart) feed.value = other;
    }
    try {
      const auto replace = [&](const ObservedModel::Sighting& seen) {
        return seen.name == layer.result.counterpart ? std::optional(other) : std::nullopt;
      };
      double lowest = INFINITY;
      const std::vector<HostValue> got = subject_.a.run(feeds, replace);
      for (size_t i = 0; i < got.size(); ++i) {
        const std::string& name = subject_.a.graph().outputs[i].name;
        lowest = std::min(lowest, subject_.unpadded(got[i], outputs_[i], name).closeness().sqnr);
      }
      return lowest;
    } catch (const Error&) {
      return -INFINITY;
    }
  }

 private:
  const Subject& subject_;
  std::vector<HostValue> outputs_;
};

// In an integer, any change is harm.
bool is_harmful(DtypeFault fault, double relative_error) {
  return relative_error > (fault == DtypeFault::Index ? 0 : kLeastHarm);
}

double error_of(double sqnr) { return Closeness{sqnr}.relative_error(); }

// As where a quantiser has first moved a scale from one layer's weights to the next one's.
bool is_made_up_for(const LayerResult& result, double output_error) {
  const std::optional<double> effect = result.effect_sqnr;
  return effect && std::isfinite(*effect) && output_error > 0 &&
         error_of(*effect) > kLeastMakingUp * output_error;
}

void weigh_losses(const Subject& subject, const Scales& scales, std::vector<Layer>& layers) {
  std::vector<std::pair<double, Layer*>> shares;
  for (Layer& layer : layers) {
    if (layer.result.state != LayerState::Rounding) continue;
    if (const auto loss = find_loss(subject, layer)) shares.emplace_back(-loss->share, &layer);
  }
  std::ranges::sort(shares);
  shares.resize(std::min(shares.size(), kMostWeighedRoundings));
  for (const auto& [share, layer] : shares) {
    const Loss loss = find_loss(subject, *layer).value();
    const auto effect = scales.effect(*layer, loss.value);
    // Whole numbers that are mere data, such as samples of sound, are rounded like any other.
    const double least =
        loss.fault.kind == DtypeFault::Index ? kLeastMagnification * layer->error() : 0;
    if (!effect || error_of(*effect) <= std::max(least, kLeastHarm)) continue;
    LayerResult& result = layer->result;
    result.state = LayerState::Fault;
    result.dtype_fault = loss.fault.kind;
    result.note = loss.fault.note;
    result.effect_sqnr = effect;
  }
}

// With A's outputs certain, no draw of B's may reach them.
void weigh_draws(const Scales& scales, std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    LayerResult& result = layer.result;
    if (result.state != LayerState::Harmless) continue;
    if (scales.effect(layer, layer.own).value_or(INFINITY) == INFINITY) continue;
    result.state = LayerState::Fault;
    result.note = "it draws random numbers, and A's outputs depend on none";
  }
}

}  // namespace

double lowest_sqnr(const std::vector<HostValue>& got, const std::vector<HostValue>& want) {
  double lowest = INFINITY;
  for (size_t i = 0; i < want.size(); ++i) {
    const Closeness own = closeness(got[i], want[i]);
    const bool must_be_exact = want[i].is_tensor() && !is_float(want[i].tensor().type());
    lowest = std::min<double>(lowest, must_be_exact && !own.is_exact() ? -INFINITY : own.sqnr);
  }
  return lowest;
}

void weigh_layers(const Subject& subject, double output_error, std::vector<Layer>& layers) {
  const Scales scales(subject);
  if (!subject.has_random_outputs && output_error > 0) weigh_draws(scales, layers);
  const bool is_quantized = std::ranges::any_of(
      subject.b.graph().nodes, [&](const Node& node) { return subject.b.is_quantized(node); });
  size_t faults = 0;
  size_t losses = 0;
  for (const Layer* chosen : ranked(layers)) {
    Layer& layer = layers[chosen - layers.data()];
    LayerResult& result = layer.result;
    const bool is_misfit = layer.is_fault() && result.dtype_fault;
    if (is_misfit && !is_harmful(*result.dtype_fault, output_error)) {
      result.state = LayerState::Harmless;
    } else if (layer.is_fault()
                   ? ++faults <= kMostWeighedFaults
                   : result.state == LayerState::Lossy && ++losses <= kMostWeighedLosses) {
      result.effect_sqnr = scales.effect(layer, layer.own);
      if (is_misfit && result.effect_sqnr &&
          !is_harmful(*result.dtype_fault, error_of(*result.effect_sqnr))) {
        result.state = LayerState::Harmless;
        --faults;
      }
      if (layer.is_fault() && !is_misfit && is_quantized && is_made_up_for(result, output_error)) {
        result.state = LayerState::Lossy;
        result.note +=
            result.note.empty() ? "later nodes make up for it" : ", and later nodes make up for it";
      }
    }
  }
  if (is_harmful(DtypeFault::Underflow, output_error)) weigh_losses(subject, scales, layers);
}

void weigh_more_layers(const Subject& subject, std::vector<Layer>& layers) {
  double elements = 1;
  for (const auto& [name, sample] : subject.values_of_a)
    sample.value.for_each_tensor(
        [&](const HostTensor& x) { elements += static_cast<double>(x.size()); });
  const Scales scales(subject);
  double left = kMostWeighedElements;
  for (const Layer* chosen : ranked(layers)) {
    Layer& layer = layers[chosen - layers.data()];
    if (layer.result.state != LayerState::Lossy || layer.result.effect_sqnr) continue;
    left -= elements;
    if (left > 0) layer.result.effect_sqnr = scales.effect(layer, layer.own);
  }
}

std::vector<const Layer*> ranked(const std::vector<Layer>& layers) {
  std::vector<const Layer*> order;
  order.reserve(layers.size());
  for (const Layer& layer : layers) order.push_back(&layer);
  std::ranges::stable_sort(order, {}, [](const Layer* layer) {
    constexpr std::array kTiers{4, 2, 1, 3, 0};  // In the order of LayerState.
    const LayerResult& result = layer->result;
    return std::tuple(kTiers.at(static_cast<size_t>(result.state)),
                      layer->is_fault() ? 0 : result.effect_sqnr.value_or(INFINITY),
                      layer->is_fault() ? 0 : result.own.sqnr);
  });
  return order;
}

}  // namespace parity::conversion
