#pragma once

#include <deque>

#include "cases/case.h"
#include "commands/compare/ports.h"
#include "judge/judge.h"

namespace parity::conversion {

// The two models and their inputs.
struct ModelPair {
  Case a;
  Model b;
  Ports ports;
  std::vector<Feeds> feeds_of_b;  // For each of A's data sets.
  std::vector<Threshold> thresholds;
  int top_k = 0;
  std::optional<double> least_top_label;
  // Where it is set, a proposal is built into B, and that model put here.
  std::optional<onnx::ModelProto>* repaired = nullptr;

  // Those of a model's outputs that have a counterpart, in the order of the ports.
  HostValues paired(const HostValues& outputs, size_t PortPair::* position) const;
  // Takes a data set's padding out of paired outputs, as SQNR and the like are to see them.
  void remove_padding(size_t set, HostValues& got, HostValues& want) const;
};

// Puts the paired outputs of the two models before the judge.
class PairedOutputs {
 public:
  // `terms` are those of the two backends.
  PairedOutputs(const ModelPair& pair, Terms terms);

  // Bounds that follow B's quantisers would excuse what they lose, so a lossy B gets only A's.
  void ignore_rounding_of_b() { heeds_b_ = false; }

  Judge& judge(size_t set) { return of_a_[set]; }
  const Terms& terms() const { return terms_; }
  Judgement decide(size_t set, const HostValues& got, const HostValues& of_a);

 private:
  Terms terms_;
  std::deque<Judge> of_a_;  // For each data set.
  std::deque<Judge> of_b_;
  std::vector<std::shared_ptr<const Padding>> paddings_;
  bool heeds_b_;
};

}  // namespace parity::conversion
