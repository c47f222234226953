#pragma once

#include <map>

#include "bounds/bounds.h"
#include "conversion/ports.h"
#include "conversion/thresholds.h"
#include "report/report.h"

namespace parity::conversion {

// The two models and their inputs.
struct ModelPair {
  Case a;
  Model b;
  Ports ports;
  std::vector<Feeds> feeds_of_b;  // For each of A's data sets.
  std::vector<Threshold> thresholds;
  int top_k = 0;

  // Those of a model's outputs that have a counterpart, in the order of the ports.
  std::vector<HostValue> paired(const std::vector<HostValue>& outputs,
                                size_t PortPair::* position) const;
  // Of the answers that ONNX allows A, the one nearest to B's. Both are paired.
  std::vector<HostValue> nearest_answer(size_t set, const std::vector<HostValue>& got,
                                        const std::vector<HostValue>& want) const;
};

// Holds B's outputs against A's: each by its thresholds, or else by computed bounds.
class OutputJudge {
 public:
  // Bounds that follow B's quantisers would excuse what they lose, so a lossy B gets only A's.
  OutputJudge(const ModelPair& pair, const bounds::Arithmetic& arithmetic, bool is_lossy)
      : pair_(pair), arithmetic_(arithmetic), is_lossy_(is_lossy) {}

  // `got` and `of_a` are paired. Gives a pass, a mismatch, or why the outputs show nothing.
  Result judge(size_t set, const std::vector<HostValue>& got, const std::vector<HostValue>& of_a);

 private:
  // False if no threshold is for this output.
  bool hold_to_thresholds(const PortPair& port, const HostValue& got, const HostValue& want,
                          Result& result) const;
  void hold_to_bounds(size_t set, const std::vector<size_t>& outputs,
                      const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                      Result& result);
  const std::vector<std::shared_ptr<const ValueBounds>>& bounds_of(size_t set);

  const ModelPair& pair_;
  bounds::Arithmetic arithmetic_;
  bool is_lossy_;
  std::map<size_t, std::vector<std::shared_ptr<const ValueBounds>>> bounds_;
  std::string lack_of_bounds_;
};

void set_mismatch(Cause cause, const std::string& message, Result& result);
void set_unverified(Doubt doubt, const std::string& message, Result& result);

}  // namespace parity::conversion
