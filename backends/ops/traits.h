#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/signature.h"

namespace parity {

// How an op's outputs come from its inputs. Each level implies all that those before it promise.
enum class DataFlow : uint8_t {
  Computed,
  // No float is the result of arithmetic, unless the node sets a `reduction`. A model of such ops
  // alone is compared exactly.
  Moved,
  // The output holds values of the first input, so it needs whatever range its readers need.
  PassedOn,
  // It holds all of them, in order, and only the shape may differ.
  Relabelled,
  Unchanged,
};

// What the rounding error of an op's usual implementations follows, where ours would understate it.
enum class ErrorScale : uint8_t {
  Result,
  One,          // They add or subtract numbers near 1, however small the result.
  Mixed,        // They mix all the elements from `first_mixed_axis` on, as an FFT does, so it
                // follows the largest.
  Channel,      // The same within each position on the first two axes.
  Position,     // They round coordinates, so it also grows with the length of a resized axis.
  Accumulated,  // They add one step after another, so it grows with the length of the result.
  // These two matter for a 16-bit type alone.
  Steps,   // They round each step to that type.
  Folded,  // They multiply the weights before the op by its scale, and round those again.
};

// A type in which a node lets a backend hold the left factor of each of its matrix products.
struct CoarseFactor {
  DType type;
  // Of an integer type: this many neighbours in a row share a scale. With 0, the whole factor does.
  int64_t block = 0;
};

class Call;

// What a model and its given inputs say about a node before it runs.
struct NodeFacts {
  enum class Input : uint8_t { Omitted, Zero, Unknown };

  int opset = 0;
  std::map<std::string, double> attributes;  // Those that are set. What is no number counts as 0.
  std::vector<Input> inputs;

  Input input(size_t index) const { return index < inputs.size() ? inputs[index] : Input::Omitted; }
  double attribute(const std::string& name, double fallback) const {
    return attributes.contains(name) ? attributes.at(name) : fallback;
  }
};

inline bool always_random(const NodeFacts& /*node*/) { return true; }

// Some of an op's inputs, by position.
class InputSet {
 public:
  constexpr InputSet(std::initializer_list<int> positions = {}) {
    for (const int position : positions) bits_ |= uint64_t{1} << position;
  }
  constexpr bool contains(int position) const {
    return position < 64 && (bits_ >> position & 1) != 0;
  }

 private:
  uint64_t bits_ = 0;
};

// All that the interpreter and the harness know about an op without running it. The defaults suit
// an op that computes floats from floats of any value.
struct OpTraits {
  DataFlow data = DataFlow::Computed;
  // Whether the node may draw numbers that ONNX does not fix. Null for an op that never does.
  bool (*is_random)(const NodeFacts&) = nullptr;
  // Its output is part of the model, as an initializer is.
  bool is_constant = false;

  // It runs on the host, in 64 bits, when its inputs are shapes. It must not be able to make a
  // large result from small inputs.
  bool does_shape_arithmetic = false;
  // It never looks at its input's elements.
  bool reads_shape_alone = false;

  // Their values decide the shape of an output.
  InputSet shaping_inputs;
  // Values that are made up for these must be above zero.
  InputSet positive_inputs;
  // These hold positions in the first input, along the node's `axis`.
  InputSet index_inputs;
  // An integer that is fed to one of these most likely counts the steps of another input.
  InputSet length_inputs;
  // The output takes the element type of this one.
  InputSet type_inputs;
  // The result is undefined when an index repeats.
  bool needs_distinct_indices = false;
  // It reads its first input on the host, to see which elements are equal.
  bool groups_equal_values = false;
  ErrorScale error_scale = ErrorScale::Result;
  int64_t (*first_mixed_axis)(Call&) = nullptr;
  // Whether the node is on float64, and the op's text or ONNX's function for it works something
  // out in float32 all the same. Null for an op that never does.
  bool (*has_float32_step)(Call&) = nullptr;
  // Null for an op that never allows one.
  std::optional<CoarseFactor> (*coarse_factor)(Call&) = nullptr;
  // All that it does before its matrix product is to unpack weights.
  bool unpacks_weights = false;
  // ONNX Runtime ran it before ONNX defined it, and tools write it in those earlier opsets too.
  bool precedes_its_opset = false;

  // Used where libonnx has no schema for the op, as in another domain. It is a function so that
  // the rows stay plain data, which costs nothing to compile or to start.
  OpSignature (*signature)() = nullptr;
  // On floats it has no steps that could round, so it can work in float16's own storage.
  bool is_one_primitive = false;
  // Its definition takes its statistics in float32 or wider, whatever its input is.
  bool stashes_in_float32 = false;
  // Kernels may update its mean with each element, which rounds even where the sum would be exact.
  bool may_keep_running_mean = false;
};

}  // namespace parity
