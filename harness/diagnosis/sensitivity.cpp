#include "diagnosis/sensitivity.h"

#include <algorithm>

#include "judge/bounds/scrambled.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Each costs two runs of the model.
constexpr size_t kMostPlantedNodes = 32;

HostTensor with_fault(const HostTensor& x, bool is_one_factor) {
  std::vector<double> values = x.values<double>();
  for (size_t i = 0; i < values.size(); ++i) {
    const bool grows = is_one_factor || bounds::scrambled(i) % 2 == 0;
    values[i] *= grows ? 1 + kCoarsestResolution : 1 - kCoarsestResolution;
  }
  return HostTensor::of(x.type(), x.shape(), values).stored_as(x.type());
}

}  // namespace

Sensitivity sensitivity_of(Judge& judge, const Terms& terms, const Bench& bench) {
  const Feeds& feeds = judge.subject().feeds;
  Walker walker(judge.subject(), bench.walk);
  Nodes nodes;
  const HostValues right =
      walker.walk(feeds, [&](const Site& site, const Values&, Values& outputs) {
        const Node& node = site.node;
        if (node.is_in_model && (node.op != nullptr || node.schema != nullptr) &&
            site.reaches_output() && node.traits().data == DataFlow::Computed &&
            !node.traits().is_constant && outputs[0].is_tensor() &&
            is_float(outputs[0].tensor().type()) && std::ranges::count(nodes, &node) == 0)
          nodes.push_back(&node);
      });
  const auto spoilt = [&](const Node* node, bool is_one_factor) -> std::optional<HostValues> {
    bench.on_session();
    try {
      return walker.walk(feeds, [&](const Site& site, const Values&, Values& outputs) {
        if (&site.node != node) return;
        outputs[0] = Tensor(outputs[0].tensor().workspace(),
                            with_fault(snapshot(outputs[0]).tensor(), is_one_factor));
      });
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const auto harm = [&](const HostValues& outputs) {
    return closeness(HostValue::of_sequence(outputs), HostValue::of_sequence(right))
        .relative_error();
  };

  Sensitivity found;
  const size_t count = std::min(nodes.size(), kMostPlantedNodes);
  for (size_t i = 0; i < count; ++i) {
    const Node* node = nodes[i * nodes.size() / count];
    double scattered_harm = 0;
    for (const bool is_one_factor : {false, true}) {
      const std::optional<HostValues> outputs = spoilt(node, is_one_factor);
      if (!outputs || are_identical(*outputs, right)) continue;
      // A normalisation undoes a factor, which is then no fault.
      if (is_one_factor && harm(*outputs) < kLeastHarmOfFactor * scattered_harm) continue;
      scattered_harm = harm(*outputs);
      const Judgement judgement = judge.decide(*outputs, right, terms);
      if (judgement.values_match()) return {kCoarsestResolution, node->ref};
      const double ratio = std::max(judgement.error_ratio / kMarginOnResolution, 1.0);
      if (judgement.error_ratio > 1)
        found.resolution = std::max(found.resolution, kCoarsestResolution / ratio);
    }
  }
  return found;
}

}  // namespace parity
