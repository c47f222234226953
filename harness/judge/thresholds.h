#pragma once

#include <string>
#include <vector>

#include "judge/elements/closeness.h"
#include "judge/verdict.h"

namespace parity {

enum class Measure : uint8_t { Sqnr, Cosine, TopK };

// The least that the user accepts of one measure.
struct Threshold {
  Measure measure;
  // A glob over outputs, tensors and nodes. Empty for every output.
  std::string name;
  double least = 0;

  // From "[NAME=]NUMBER". Throws UsageError.
  static Threshold parse(Measure measure, const std::string& text);

  std::string flag() const;  // "--min-sqnr=logits=30"
  bool is_named(std::initializer_list<std::string> names) const;
  // SQNR and cosine say nothing of labels and indices, nor cosine and top-k of a single float.
  bool suits(const HostValue& value, const Closeness& closeness) const;
  bool is_met_by(const Closeness& closeness) const;
  // Of the error to what the threshold allows.
  double error_ratio(const Closeness& closeness) const;
};

// Adds a difference for each of the thresholds that the output misses. False if none suits it.
bool hold_to_thresholds(const std::vector<Threshold>& thresholds, const std::string& output,
                        const HostValue& want, const Closeness& closeness, int top_k,
                        Judgement& judgement);

}  // namespace parity
