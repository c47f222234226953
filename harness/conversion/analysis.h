#pragma once

#include "conversion/forced_run.h"
#include "conversion/output_judge.h"

namespace parity::conversion {

// All that `cpu` shows of the two models' insides, on one data set.
class Analysis {
 public:
  // `helper` runs the nodes that `cpu` lacks. Throws where A cannot be run in this way.
  Analysis(const ModelPair& pair, size_t set, const Imitation& imitation,
           const bounds::Arithmetic& arithmetic, const std::function<Backend&()>& helper);

  // Null unless some layer is lossy or at fault.
  const LayerResult* worst() const;
  bool is_lossy() const;
  // Empty where B's run on `cpu` failed.
  const std::optional<std::vector<HostValue>>& outputs() const { return outputs_; }

  // Adds the layers and the view.
  void report(Result& result) const;
  // Holds each layer that a threshold names against it, on every data set.
  void hold_layers_to_thresholds(Result& result);
  // `wants` are A's paired outputs for each data set.
  std::optional<Proposal> propose(OutputJudge& judge,
                                  const std::vector<std::vector<HostValue>>& wants);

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
