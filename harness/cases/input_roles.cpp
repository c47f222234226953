#include "cases/input_roles.h"

#include <algorithm>

#include "cases/signature.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// A longer input is data, and not a few settings.
constexpr int64_t kMostScales = 8;

// Whether the input reaches one of the `targets` of some node, by way of nodes that `passes_on`.
bool reaches(const onnx::GraphProto& graph, const std::string& input, InputSet OpTraits::* targets,
             bool (*passes_on)(const OpTraits&)) {
  std::set<std::string> carriers{input};
  for (const auto& node : graph.node()) {
    for (int i = 0; i < node.input_size(); ++i) {
      if (!carriers.contains(node.input(i))) continue;
      const OpTraits& traits = traits_of(node);
      if ((traits.*targets).contains(i)) return true;
      if (passes_on(traits)) carriers.insert(node.output().begin(), node.output().end());
    }
    carriers.erase("");
  }
  return false;
}

bool reads_values(const OpTraits& traits) { return !traits.reads_shape_alone; }
bool keeps_a_count(const OpTraits& traits) {
  return traits.data >= DataFlow::PassedOn ||
         (traits.does_shape_arithmetic && traits.data == DataFlow::Computed);
}

std::optional<DType> element_type_of(const onnx::ValueInfoProto& input) {
  const int type = input.type().tensor_type().elem_type();
  return type != 0 ? std::optional(dtype_from_onnx(type)) : std::nullopt;
}

}  // namespace

std::optional<Range> InputRoles::range_of(const onnx::ValueInfoProto& input) const {
  const auto type = element_type_of(input);
  const auto& dims = input.type().tensor_type().shape().dim();
  if (!type || type == DType::String) return std::nullopt;
  // Fused attention takes a mask for a length, so it must have no holes.
  if (cache_ && dims.size() == 2 && dims[1].dim_param() == cache_->total) return Range{1, 1};
  if (dims.size() > 1) return std::nullopt;
  if (const auto length = is_integer(*type) ? length_counted_by(input) : std::nullopt) {
    const auto all = static_cast<double>(std::min<uint64_t>(*length, integer_max(*type)));
    return Range{all, all};
  }
  const bool is_scale = is_float(*type) &&
                        element_count(input_shape(input, dims_)) <= kMostScales &&
                        reaches(graph_, input.name(), &OpTraits::shaping_inputs, reads_values);
  return is_scale ? std::optional(Range{0.5, 1.5}) : std::nullopt;
}

bool InputRoles::is_switch(const onnx::ValueInfoProto& input) const {
  const auto& dims = input.type().tensor_type().shape().dim();
  return !cache_ && element_type_of(input) == DType::Bool &&
         (dims.empty() || (dims.size() == 1 && dims[0].dim_value() == 1));
}

// The first free axis of another input, other than the batch.
std::optional<int64_t> InputRoles::length_counted_by(const onnx::ValueInfoProto& input) const {
  if (rows_indexed_by(graph_, input) ||
      !reaches(graph_, input.name(), &OpTraits::length_inputs, keeps_a_count))
    return std::nullopt;
  const auto& own = input.type().tensor_type().shape().dim();
  const std::string batch = own.empty() ? "" : own[0].dim_param();
  for (const onnx::ValueInfoProto* other : required_inputs(graph_)) {
    const auto& dims = other->type().tensor_type().shape().dim();
    for (int axis = 0; dims.size() > 1 && axis < dims.size(); ++axis) {
      const bool is_batch = batch.empty() ? axis == 0 : dims[axis].dim_param() == batch;
      if (!is_batch && !dims[axis].has_dim_value()) return input_shape(*other, dims_)[axis];
    }
  }
  return std::nullopt;
}

std::optional<HostTensor> InputRoles::positions_for(const onnx::ValueInfoProto& input) const {
  const auto type = element_type_of(input);
  const auto& dims = input.type().tensor_type().shape().dim();
  if (!cache_ || &input == cache_->tokens || dims.empty() ||
      (type != DType::Int64 && type != DType::Int32))
    return std::nullopt;
  const auto& step = cache_->tokens->type().tensor_type().shape().dim(1);
  const auto& last = *dims.rbegin();
  if (last.dim_param() != step.dim_param() || last.dim_value() != step.dim_value())
    return std::nullopt;
  const Shape shape = input_shape(input, dims_);
  const int64_t past = dims_.at(cache_->past);
  // A short table, such as one of token types, is no table of positions.
  if (rows_indexed_by(graph_, input).value_or(INT64_MAX) - shape.back() < past) return std::nullopt;
  Ints positions(element_count(shape));
  for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = past + i % shape.back();
  return HostTensor::of(*type, shape, positions).stored_as(*type);
}

}  // namespace parity
