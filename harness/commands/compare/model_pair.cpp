#include "commands/compare/model_pair.h"

#include "judge/elements/unpadded.h"
#include "model/cut.h"

namespace parity::conversion {

HostValues ModelPair::paired(const HostValues& outputs, size_t PortPair::* position) const {
  HostValues values;
  for (const PortPair& port : ports.outputs) {
    require(port.*position < outputs.size(), "the backend gave too few outputs");
    values.push_back(outputs[port.*position]);
  }
  return values;
}

void ModelPair::remove_padding(size_t set, HostValues& got, HostValues& want) const {
  for (size_t i = 0; i < want.size(); ++i) {
    const Unpadded shown(got[i], want[i], a.data_sets[set].padding.get(), ports.outputs[i].in_a);
    std::tie(got[i], want[i]) = std::tie(shown.got, shown.want);
  }
}

PairedOutputs::PairedOutputs(const ModelPair& pair, Terms terms)
    : terms_(std::move(terms)), heeds_b_(pair.b.proto != pair.a.model.proto) {
  Conversion& conversion = terms_.conversion.value();
  conversion.top_k = pair.top_k;
  std::vector<size_t> in_a;
  std::vector<size_t> in_b;
  for (const PortPair& port : pair.ports.outputs) {
    in_a.push_back(port.position_in_a);
    in_b.push_back(port.position_in_b);
    conversion.names.push_back(port.in_b);
    std::ranges::copy_if(pair.thresholds, std::back_inserter(conversion.thresholds.emplace_back()),
                         [&](const Threshold& threshold) {
                           return threshold.name.empty() ||
                                  threshold.is_named({port.in_a, port.in_b});
                         });
  }
  terms_.has_drawn_inputs = true;
  const Model a = returning(pair.a.model, in_a);
  const Model b = returning(pair.b, in_b);
  for (size_t set = 0; set < pair.feeds_of_b.size(); ++set) {
    of_a_.emplace_back(Part{a, pair.a.data_sets[set].inputs});
    paddings_.push_back(pair.a.data_sets[set].padding);
    of_b_.emplace_back(Part{b, pair.feeds_of_b[set]});
  }
}

Judgement PairedOutputs::decide(size_t set, const HostValues& got, const HostValues& of_a) {
  terms_.conversion->converted = heeds_b_ ? &of_b_[set] : nullptr;
  terms_.padding = paddings_[set];
  return of_a_[set].decide(got, of_a, terms_);
}

}  // namespace parity::conversion
