#pragma once

#include "draw/inputs/variation.h"

// Choosing sizes for a model's free dimensions, by running it.
namespace parity {

struct FreeDim {
  enum class Role : uint8_t { Batch, Length, Past };

  std::string name;
  int64_t size;  // In the first set of inputs.
  Role role;
  int axes = 1;  // The most that it has in one input, as two of a square image.
};

// Those that neither the user, nor the weights, nor other dimensions decide.
std::vector<FreeDim> free_dims(const onnx::GraphProto& graph, const DataSet& first,
                               const InputChoices& choices);

// The lengths of windows and blocks that the model's attributes give.
std::set<int64_t> window_lengths(const Graph& graph);

// For a model that refuses the usual sizes: others to try, the likeliest first.
std::vector<Dims> other_first_sizes(const std::vector<FreeDim>& dims, const Graph& graph);

struct SizeSearch {
  std::vector<FreeDim> dims;
  std::set<int64_t> windows;  // Lengths to go past.
  bool takes_padding = false;
  Work plain;
  TryRecipe attempt;
};

// A dimension that the model ran at no other size of.
struct FrozenDim {
  std::string name;
  int64_t size;
  std::string evidence;
  bool blames_values = false;
};

struct SizeVariations {
  std::vector<Variation> sets;  // In an order that grows and shrinks.
  size_t usual_sets = 0;        // The first so many are what any model gets.
  std::vector<FrozenDim> frozen;
  std::vector<std::string> unreached;
};

SizeVariations vary_sizes(const SizeSearch& search);

}  // namespace parity
