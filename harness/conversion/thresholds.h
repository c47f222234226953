#pragma once

#include <string>
#include <vector>

#include "compare/closeness.h"

namespace parity::conversion {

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
  // SQNR and cosine say nothing of labels and indices, nor top-k of a single float.
  bool suits(const HostValue& value, const Closeness& closeness) const;
  // Says how `closeness` misses it. Empty where it does not.
  std::string miss(const Closeness& closeness, int top_k) const;
  // Of the error to what the threshold allows.
  double error_ratio(const Closeness& closeness) const;
};

}  // namespace parity::conversion
