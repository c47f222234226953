#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "ops/ml/forest.h"

// Following each column of a classical model's inputs through its preprocessing, to find which
// values matter to the encoders, trees and support vectors that read it. A wrong guess here makes
// weaker inputs, and never a wrong verdict.
namespace parity {

// Exporters use larger splits to part what is missing from all the rest.
inline constexpr double kLargestLandmark = 1e30;

// What the model makes of one column of an input.
struct Feature {
  std::vector<double> landmarks;  // Splits and support vectors, in the input's own units.
  std::vector<double> categories;
  std::vector<std::string> words;
  bool is_sentence = false;       // A tokeniser splits it into the words.
  bool refuses_unknown = false;   // An unknown category is an error.
  std::optional<double> missing;  // The value that stands for none.
  bool spreads_nan = false;       // Some reader would pass a NaN on.
  // Where a scaler expects the values.
  double centre = 0;
  double spread = 1;
};

// A column of some value in the graph: scale * feature + offset.
struct Column {
  Feature* feature = nullptr;  // Null where it is no such thing.
  double scale = 1;
  double offset = 0;
  bool is_imputed = false;

  double in_input_units(double value) const { return (value - offset) / scale; }
};
using Columns = std::vector<Column>;

struct TracedForest {
  ml::Forest forest;
  Columns columns;
};

// Fills in the features that `inputs` point to, and returns the model's forests.
std::vector<TracedForest> trace_features(const Model& model, std::map<std::string, Columns> inputs);

}  // namespace parity
