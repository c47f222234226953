#include "draw/nodes/node_builder.h"

#include <onnx/defs/schema.h>

#include "graph/row_schema.h"

namespace parity {
namespace {

constexpr int kOldestOpset = 7;
constexpr int kNegativeAxesOpset = 11;
constexpr int kOpsetBesideOtherDomains = 21;

// Attributes that are valid whatever the inputs are.
const std::map<std::string, std::vector<Setting>>& free_attributes() {
  static const auto table = [] {
    std::map<std::string, std::vector<Setting>> choices{
        {"alpha", {0.25, 0.5, 2.0}},
        {"approximate", {"none", "tanh"}},
        {"beta", {0.25, 0.5, 1.5}},
        {"bias", {1.0, 2.0}},
        {"cubic_coeff_a", {-0.5, -0.75}},
        {"epsilon", {0.125, 0x1p-10}},
        {"extrapolation_value", {7.0}},
        {"gamma", {0.5, 3.0}},
        {"lambd", {1.0, 2.0}},
        {"nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
        {"p", {1, 2}},
        {"padding_mode", {"zeros", "border", "reflection"}},
    };
    for (const char* name :
         {"align_corners", "count_include_pad", "detect_negative", "detect_positive", "exclusive",
          "interleaved", "keepdims", "largest", "linear_before_reset", "noop_with_empty_axes",
          "periodic", "reverse", "saturate", "select_last_index", "storage_order", "upper"}) {
      choices[name] = {0, 1};
    }
    return choices;
  }();
  return table;
}

// The types that runtimes have most kernels for come up most often.
int weight_of(DType type) {
  switch (type) {
    case DType::Float32:
      return 24;
    case DType::Float64:
    case DType::Float16:
    case DType::Int32:
    case DType::Int64:
      return 7;
    case DType::Float8E8M0:
      return 0;
    default:
      return is_narrow_float(type) || (is_integer(type) && bit_width(type) < 8) ? 1 : 3;
  }
}

// The element types of the tensors, or of the sequences, that a constraint or a type names.
std::vector<DType> allowed_types(const onnx::OpSchema& schema, const std::string& constraint) {
  if (!schema.domain().empty()) return {DType::Float32, DType::Float16};
  std::vector<std::string> names{constraint};
  for (const auto& known : schema.typeConstraintParams()) {
    if (known.type_param_str == constraint) names = known.allowed_type_strs;
  }
  std::vector<DType> types;
  for (const DType type : all_dtypes()) {
    std::string_view element = name_of(type);
    if (type == DType::Float32) element = "float";
    if (type == DType::Float64) element = "double";
    const std::string tensor = "tensor(" + std::string(element) + ")";
    if (std::ranges::count(names, tensor) + std::ranges::count(names, "seq(" + tensor + ")") > 0)
      types.push_back(type);
  }
  return types;
}

}  // namespace

std::vector<int> opsets_of_op(const std::string& op) {
  if (find_row_schema(op, 1) != nullptr) return {kOpsetBesideOtherDomains};
  std::vector<int> opsets;
  const int newest = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  for (int opset = kOldestOpset; opset <= newest; ++opset) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset);
    if (schema == nullptr || schema->deprecated()) continue;
    if (opset == kOldestOpset || schema->since_version() == opset) opsets.push_back(opset);
  }
  return opsets;
}

NodeBuilder::NodeBuilder(Random& random, const std::string& op, int opset, std::optional<Link> link)
    : random(random),
      schema_(onnx::OpSchemaRegistry::Schema(op, opset)),
      opset_(opset),
      link_(std::move(link)),
      node_{op} {
  if (schema_ == nullptr) schema_ = find_row_schema(op, 1);
  require<Unfit>(schema_ != nullptr, "opset ", opset, " has no ", op);
  if (link_) fix_type(0, link_->type);
}

int NodeBuilder::version() const { return schema_->since_version(); }

bool NodeBuilder::has_attribute(const std::string& name) const {
  return schema_->attributes().contains(name);
}

bool NodeBuilder::takes_more() const { return next_input() < schema_->max_input(); }

const std::string& NodeBuilder::constraint_of(int input) const {
  return schema_->inputs()[std::min<size_t>(input, schema_->inputs().size() - 1)].GetTypeStr();
}

DType NodeBuilder::type_for(const std::string& constraint) {
  if (!types_.contains(constraint)) {
    std::vector<DType> weighted;
    for (const DType type : allowed_types(*schema_, constraint))
      weighted.insert(weighted.end(), weight_of(type), type);
    types_[constraint] = random.pick(weighted);
  }
  return types_[constraint];
}

DType NodeBuilder::type(int input) { return type_for(constraint_of(input)); }
DType NodeBuilder::output_type() { return type_for(schema_->outputs().front().GetTypeStr()); }

void NodeBuilder::fix_type(int input, DType type) {
  require<Unfit>(std::ranges::count(allowed_types(*schema_, constraint_of(input)), type) > 0,
                 node_.op, " does not take ", type);
  types_[constraint_of(input)] = type;
}

Shape NodeBuilder::subject(const ShapeRule& shape, const ValueRule& values) {
  if (link_) {
    require<Unfit>(shape.allows(link_->shape), node_.op, " does not take ", link_->shape);
    skip();
    return link_->shape;
  }
  const Shape drawn = draw_shape(random, shape);
  add(drawn, values);
  return drawn;
}

Shape NodeBuilder::subject_or(const Shape& shape, const ValueRule& values) {
  if (link_) return subject(kFilled, values);
  add(shape, values);
  return shape;
}

void NodeBuilder::add(const Shape& shape, const ValueRule& values) {
  if (!takes_more()) return;
  // What a chain computes stays exact and finite only if all that flows into it is small.
  const ValueRule small = kSmall.with(values.extras & ValueRule::kNonZero);
  const ValueRule& rule = link_ && values.extras != 0 ? small : values;
  node_.inputs.push_back({draw_tensor(random, type(next_input()), shape, rule)});
}

bool NodeBuilder::maybe_add(const Shape& shape, const ValueRule& values) {
  if (!takes_more()) return false;
  if (next_input() >= schema_->min_input() && random.chance()) {
    skip();
    return false;
  }
  add(shape, values);
  return true;
}

void NodeBuilder::add_sequence(const std::vector<Shape>& shapes) {
  HostValue::Sequence items;
  for (const Shape& shape : shapes)
    items.emplace_back(draw_tensor(random, type(next_input()), shape, kSmall));
  node_.inputs.push_back({HostValue::of_sequence(std::move(items))});
}

void NodeBuilder::add(DType type, const Shape& shape, const ValueRule& values) {
  node_.inputs.push_back({draw_tensor(random, type, shape, values)});
}

void NodeBuilder::parameter(DType type, const Shape& shape, const Ints& values) {
  node_.inputs.push_back({HostTensor::of(type, shape, values).stored_as(type), true});
}

void NodeBuilder::parameter(const Shape& shape, const Ints& values) {
  if (takes_more()) parameter(type(next_input()), shape, values);
}

void NodeBuilder::parameter(const Shape& shape, const Floats& values) {
  if (!takes_more()) return;
  const DType own = type(next_input());
  node_.inputs.push_back({HostTensor::of(own, shape, values).stored_as(own), true});
}

void NodeBuilder::list(const std::string& name, const Ints& values) {
  if (!has_attribute(name)) return parameter({std::ssize(values)}, values);
  require<Unfit>(!values.empty(), "the spec does not say what an empty ", name, " means");
  set(name, values);
}

void NodeBuilder::set(const std::string& name, Setting value) {
  if (has_attribute(name)) node_.attributes.insert_or_assign(name, std::move(value));
}

bool NodeBuilder::maybe_set(const std::string& name, Setting value) {
  if (!has_attribute(name) || random.chance(0.4)) return false;
  set(name, std::move(value));
  return true;
}

bool NodeBuilder::flag(const std::string& name) {
  const int64_t value = random.chance(0.7) ? 1 : 0;
  return maybe_set(name, value) && value == 1;
}

int64_t NodeBuilder::spell_axis(int64_t axis, int64_t rank) {
  return opset_ >= kNegativeAxesOpset && axis < rank && random.chance(0.4) ? axis - rank : axis;
}

int64_t NodeBuilder::axis(const Shape& shape) {
  const int64_t chosen = random.between(0, std::ssize(shape) - 1);
  set("axis", spell_axis(chosen, std::ssize(shape)));
  return chosen;
}

Axes NodeBuilder::some_axes(int64_t rank, int64_t at_least) {
  Axes axes = random.sample(rank, random.between(std::min(at_least, rank), rank));
  for (int64_t& axis : axes) axis = spell_axis(axis, rank);
  return axes;
}

DrawnNode NodeBuilder::finish() {
  for (const auto& [name, choices] : free_attributes()) {
    if (has_attribute(name) && !node_.attributes.contains(name))
      maybe_set(name, random.pick(choices));
  }
  while (node_.inputs.size() > 1 && node_.inputs.back().value.is_nothing()) node_.inputs.pop_back();
  if (!node_.declared_outputs.empty()) output_count_ = std::ssize(node_.declared_outputs);
  node_.output_count = output_count_ ? *output_count_
                                     : random.between(std::max(1, schema_->min_output()),
                                                      std::ssize(schema_->outputs()));
  return std::move(node_);
}

}  // namespace parity
