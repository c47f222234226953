#pragma once

#include "commands/compare/forced_run.h"
#include "commands/compare/model_pair.h"
#include "report/report.h"

namespace parity::conversion {

// All that `cpu` shows of the two models' insides, on one data set.
class Analysis {
 public:
  // `walk` is for B. Throws where A cannot be run in this way.
  Analysis(const ModelPair& pair, size_t set, const WalkSetup& walk, const Terms& terms);

  // Null unless some layer is lossy or at fault.
  const LayerResult* worst() const;
  bool is_lossy() const;
  // Empty where B's run on `cpu` failed.
  const std::optional<std::vector<HostValue>>& outputs() const { return outputs_; }

  // For a B that fails. It costs a run of A for each lossy layer.
  void rank_by_effect();
  // Takes a tensor of B as the real backend made it, in place of `cpu`'s.
  void adopt(const Feed& tensor);
  // For outputs that are random, so that they say nothing: the first layer whose own error is past
  // the thresholds for outputs, or is more than rounding where none suits it.
  const LayerResult* first_beyond_thresholds() const;

  // Adds the layers and the view.
  void report(Result& result) const;
  // Holds each layer that a threshold names against it, on every data set.
  void hold_layers_to_thresholds(Result& result);
  // `wants` are A's paired outputs for each data set. The proposal must hold on `backend` too,
  // unless that is null.
  std::optional<Proposal> propose(PairedOutputs& outputs, const std::vector<HostValues>& wants,
                                  Backend* backend);

 private:
  std::optional<HostValue> total_of(const Layer& layer) const;

  const ModelPair& pair_;
  size_t set_;
  ObservedModel a_;
  ObservedModel b_;
  Samples values_of_a_;
  Samples values_of_b_;
  Subject subject_;
  ForcedRun run_;
  std::vector<const Layer*> ranking_;
  std::optional<std::vector<HostValue>> outputs_;
};

}  // namespace parity::conversion
