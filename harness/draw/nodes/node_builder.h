#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/value.h"
#include "draw/nodes/values.h"
#include "model/part.h"

namespace onnx {
class OpSchema;
}

namespace parity {

using Floats = std::vector<double>;
using Setting = std::variant<int64_t, double, std::string, Ints, Floats, HostTensor>;

struct DrawnInput {
  HostValue value;  // Nothing for an input that is left out, or that an earlier node makes.
  // It says how to work, as axes do, so the output's shape may depend on it.
  bool is_parameter = false;
};

struct DrawnNode {
  std::string op;
  std::vector<DrawnInput> inputs;
  std::map<std::string, Setting> attributes;
  int64_t output_count = 1;
  // The type and the rank of each output, for an op that ONNX's inference does not know.
  std::vector<std::pair<DType, int64_t>> declared_outputs;
};

// A tensor that an earlier node makes.
struct Link {
  std::string name;
  DType type;
  Shape shape;
};

// The opsets from 7 on at which the op is new or has changed, and is not deprecated.
std::vector<int> opsets_of_op(const std::string& op);

// One node as it is being drawn. The op's schema decides the types, and which inputs, attributes
// and outputs exist, so one recipe serves every version: what a version lacks is left out.
class NodeBuilder {
 public:
  // With a `link`, that is the first input.
  NodeBuilder(Random& random, const std::string& op, int opset,
              std::optional<Link> link = std::nullopt);

  Random& random;

  int version() const;
  bool has_attribute(const std::string& name) const;

  // Drawn on first use, for all that share the type constraint.
  DType type(int input = 0);
  DType output_type();
  void fix_type(int input, DType type);

  // Each of these adds the next input. Those that say "maybe" leave it out half of the time if it
  // is optional, and return whether they added it.
  Shape subject(const ShapeRule& shape, const ValueRule& values);
  // It has this shape unless it is a link, which may have any with elements.
  Shape subject_or(const Shape& shape, const ValueRule& values);
  void add(const Shape& shape, const ValueRule& values = kSmall);
  bool maybe_add(const Shape& shape, const ValueRule& values = kSmall);
  void add_sequence(const std::vector<Shape>& shapes);
  void parameter(const Shape& shape, const Ints& values);
  void parameter(const Shape& shape, const Floats& values);
  void scalar(int64_t value) { parameter({}, Ints{value}); }
  // For an op of another domain, whose signature has no types. Its other inputs share a float type.
  void add(DType type, const Shape& shape, const ValueRule& values);
  void parameter(DType type, const Shape& shape, const Ints& values);
  void skip_to(int input) { node_.inputs.resize(input); }
  void declare_output(DType type, int64_t rank) { node_.declared_outputs.emplace_back(type, rank); }
  void skip() { node_.inputs.emplace_back(); }
  // An attribute in the versions that have one of this name, and else the next input.
  void list(const std::string& name, const Ints& values);

  void set(const std::string& name, Setting value);
  bool maybe_set(const std::string& name, Setting value);
  // Sets it to 0 or 1, or leaves it at a default of 0.
  bool flag(const std::string& name);
  void set_output_count(int64_t count) { output_count_ = count; }

  // Negative at times, from the opset that allows it.
  int64_t spell_axis(int64_t axis, int64_t rank);
  // Sets "axis", and returns it counted from the front.
  int64_t axis(const Shape& shape);
  Axes some_axes(int64_t rank, int64_t at_least = 1);

  // Draws the attributes that need no recipe, and how many optional outputs there are.
  DrawnNode finish();

 private:
  int next_input() const { return static_cast<int>(node_.inputs.size()); }
  bool takes_more() const;
  DType type_for(const std::string& constraint);
  const std::string& constraint_of(int input) const;

  const onnx::OpSchema* schema_;
  int opset_;
  std::optional<Link> link_;
  std::map<std::string, DType> types_;
  std::optional<int64_t> output_count_;
  DrawnNode node_;
};

}  // namespace parity
