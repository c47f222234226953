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

bool is_one_bool(const onnx::ValueInfoProto& input) {
  const auto& dims = input.type().tensor_type().shape().dim();
  return element_type_of(input) == DType::Bool &&
         (dims.empty() || (dims.size() == 1 && dims[0].dim_value() == 1));
}

// The row's share of `length` falls from row to row, and then starts again.
int64_t tokens_in_row(int64_t row, int64_t rows, int64_t length, PaddingSide side) {
  constexpr int64_t kSteps = 4;
  if (side == PaddingSide::None) return length;
  const int64_t step = rows == 1 ? 1 : row % kSteps;
  return std::max<int64_t>(length - ceil_div(length * step, kSteps + 1), 1);
}

HostTensor tensor_of(DType type, const Shape& shape, const Ints& values) {
  return HostTensor::of(type, shape, values).stored_as(type);
}

HostTensor mask_of(DType type, const Shape& shape, PaddingSide side) {
  Ints mask(element_count(shape));
  const int64_t length = shape.back();
  for (int64_t i = 0; i < std::ssize(mask); ++i) {
    const int64_t row = i / (std::ssize(mask) / shape[0]);
    const int64_t position = side == PaddingSide::Left ? length - 1 - i % length : i % length;
    mask[i] = position < tokens_in_row(row, shape[0], length, side) ? 1 : 0;
  }
  return tensor_of(type, shape, mask);
}

// Whether the declared shape leaves room for an axis of positions. A fixed size that happens to
// equal their number does not, unless an axis of features follows it.
bool may_have_positions(const onnx::ValueInfoProto& output, const Padding& padding,
                        bool is_length_fixed) {
  const auto& dims = output.type().tensor_type().shape().dim();
  for (int axis = 1; axis < dims.size(); ++axis) {
    if (!dims[axis].has_dim_value()) return true;
    if (dims[axis].dim_value() == padding.new_tokens || dims[axis].dim_value() == padding.shape[1])
      return is_length_fixed && axis + 1 < dims.size();
  }
  return dims.empty() || (dims.size() > 2 && !dims[0].has_dim_value());
}

}  // namespace

InputUse InputRoles::use_of(const onnx::ValueInfoProto& input) const {
  const auto use = uses_.find(input.name());
  return use != uses_.end() ? use->second : InputUse();
}

bool InputRoles::is_mask_of_cache(const onnx::ValueInfoProto& input) const {
  const auto& dims = input.type().tensor_type().shape().dim();
  return cache_ && dims.size() == 2 && dims[1].dim_param() == cache_->total;
}

bool InputRoles::is_mask(const onnx::ValueInfoProto& input) const {
  return is_mask_of_cache(input) || use_of(input).is_mask;
}

std::optional<HostTensor> InputRoles::value_for(const onnx::ValueInfoProto& input,
                                                PaddingSide side) const {
  const auto type = element_type_of(input);
  if (!type || type == DType::String) return std::nullopt;
  const Shape shape = input_shape(input, dims_);
  if (is_mask(input)) return mask_of(*type, shape, side);
  if (cache_ && is_one_bool(input))
    return tensor_of(*type, shape, {dims_.at(cache_->past) > 0 ? 1 : 0});
  const auto length = length_counted_by(input);
  if (!length) return positions_for(input);
  Ints lengths(element_count(shape));
  for (int64_t row = 0; row < std::ssize(lengths); ++row)
    lengths[row] = tokens_in_row(row, std::ssize(lengths), *length, side);
  return tensor_of(*type, shape, lengths);
}

bool InputRoles::is_scale(const onnx::ValueInfoProto& input) const {
  const auto type = element_type_of(input);
  return type && is_float(*type) && input.type().tensor_type().shape().dim_size() <= 1 &&
         element_count(input_shape(input, dims_)) <= kMostScales &&
         reaches(graph_, input.name(), &OpTraits::shaping_inputs, reads_values);
}

std::shared_ptr<const Padding> InputRoles::padding_of(const Feeds& feeds) const {
  std::vector<std::pair<const onnx::ValueInfoProto*, HostTensor>> masks;
  for (const onnx::ValueInfoProto& input : graph_.input()) {
    const auto feed = std::ranges::find(feeds, input.name(), &Feed::name);
    if (feed != feeds.end() && (is_mask_of_cache(input) || use_of(input).hides_tokens) &&
        feed->value.is_tensor() && feed->value.tensor().shape().size() == 2)
      masks.emplace_back(&input, feed->value.tensor());
  }
  if (masks.empty()) return nullptr;
  const auto& [input, mask] =
      *std::ranges::max_element(masks, {}, [](const auto& own) { return own.second.size(); });
  Padding padding{.shape = mask.shape(), .new_tokens = mask.shape()[1]};
  for (const double value : mask.values<double>()) padding.is_padding.push_back(value == 0);
  const auto hidden = std::ranges::count(padding.is_padding, true);
  if (hidden == 0 || hidden == mask.size()) return nullptr;
  if (is_mask_of_cache(*input))
    padding.new_tokens = std::min(input_shape(*cache_->tokens, dims_)[1], padding.new_tokens);
  const auto& declared = input->type().tensor_type().shape().dim();
  for (const onnx::ValueInfoProto& output : graph_.output()) {
    if (!may_have_positions(output, padding, declared.size() == 2 && declared[1].has_dim_value()))
      padding.pooled_outputs.insert(output.name());
  }
  return std::make_shared<const Padding>(std::move(padding));
}

bool InputRoles::is_switch(const onnx::ValueInfoProto& input) const {
  return !cache_ && is_one_bool(input);
}

// The first free axis of another input, other than the batch.
std::optional<int64_t> InputRoles::length_counted_by(const onnx::ValueInfoProto& input) const {
  const auto& own = input.type().tensor_type().shape().dim();
  const auto type = element_type_of(input);
  if (!type || !is_integer(*type) || own.size() > 1 || is_index(graph_, input) ||
      !reaches(graph_, input.name(), &OpTraits::length_inputs, keeps_a_count))
    return std::nullopt;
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
  if (!cache_ || dims.empty() || (type != DType::Int64 && type != DType::Int32))
    return std::nullopt;
  const auto& step = cache_->tokens->type().tensor_type().shape().dim(1);
  const auto& last = *dims.rbegin();
  if (last.dim_param() != step.dim_param() || last.dim_value() != step.dim_value())
    return std::nullopt;
  const Shape shape = input_shape(input, dims_);
  const int64_t past = dims_.at(cache_->past);
  // Token types have a shorter table than positions do.
  constexpr int64_t kMostTokenTypes = 16;
  if (&input == cache_->tokens || use_of(input).rows.value_or(INT64_MAX) <= kMostTokenTypes)
    return std::nullopt;
  Ints positions(element_count(shape));
  for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = past + i % shape.back();
  return tensor_of(*type, shape, positions);
}

}  // namespace parity
