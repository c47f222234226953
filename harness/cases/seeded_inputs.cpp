#include "cases/seeded_inputs.h"

#include <algorithm>
#include <random>

#include "cases/classical_inputs.h"
#include "cases/given_data.h"
#include "cases/input_roles.h"
#include "cases/map_proto.h"
#include "cases/signature.h"
#include "core/suggestion.h"
#include "graph/declared_kind.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// A file's shape fixes the dimensions that it shares with other inputs.
void bind_dims(const onnx::TypeProto& type, const HostValue& value, Dims& dims) {
  const auto& declared = type.tensor_type().shape().dim();
  if (!value.is_tensor() || std::ssize(value.tensor().shape()) != declared.size()) return;
  for (int axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis].dim_param().empty()) continue;
    const int64_t size = value.tensor().shape()[axis];
    const int64_t bound = dims.try_emplace(declared[axis].dim_param(), size).first->second;
    require(bound == size, "its dimension ", declared[axis].dim_param(), " is ", size,
            ", and elsewhere ", bound);
  }
}

Shape shape_of(const onnx::TypeProto::Tensor& type, Dims& dims) {
  Shape shape;
  for (const auto& dim : type.shape().dim()) {
    const int64_t batch = dims.contains(kUnnamedBatch) ? dims.at(kUnnamedBatch) : kDefaultBatch;
    const int64_t fallback = shape.empty() && type.shape().dim_size() > 1 ? batch : kDefaultSize;
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      shape.push_back(dim.dim_value());
    } else {
      shape.push_back(dim.dim_param().empty()
                          ? fallback
                          : dims.try_emplace(dim.dim_param(), fallback).first->second);
    }
  }
  return shape;
}

// Uses the generator's bits alone, because the standard distributions differ between libraries.
HostTensor draw(DType type, const Shape& shape, const std::optional<Range>& range,
                std::mt19937_64& random) {
  std::vector<double> values(element_count(shape));
  const int64_t row = shape.empty() ? 1 : shape.back();
  for (size_t i = 0; i < values.size(); ++i) {
    const double unit = std::ldexp(static_cast<double>(random() >> 11), -53);
    if (!range) {
      // Zeros and ones, valid as ids and as a mask. No row of a mask is empty.
      values[i] = i % row == 0 || unit < 0.75 ? 1 : 0;
    } else if (is_float(type)) {
      values[i] = range->low + unit * (range->high - range->low);
    } else {
      values[i] =
          std::min(range->low + std::floor(unit * (range->high - range->low + 1)), range->high);
    }
  }
  if (type != DType::String) return HostTensor::of(type, shape, values).stored_as(type);
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const double value : values) words.push_back(str(value));
  return HostTensor::of_strings(shape, std::move(words));
}

HostTensor draw(const onnx::TypeProto::Tensor& tensor, const std::optional<Range>& range,
                Dims& dims, std::mt19937_64& random) {
  require<Unsupported>(tensor.has_shape(),
                       "it declares no tensor shape: give it a file with --input");
  const DType element = dtype_from_onnx(tensor.elem_type());
  if (range && element != DType::String) {
    require<UsageError>(Scalar(range->low).fits(element) && Scalar(range->high).fits(element),
                        range->low, "..", range->high, " does not fit ", element);
  }
  return draw(element, shape_of(tensor, dims), range ? range : usual_range(element), random);
}

HostValue draw(const onnx::TypeProto& type, const std::optional<Range>& range, Dims& dims,
               std::mt19937_64& random) {
  switch (declared_kind(type)) {
    case DeclaredKind::Optional:
      return draw(type.optional_type().elem_type(), range, dims, random);
    case DeclaredKind::Sequence: {
      const auto& item = type.sequence_type().elem_type();
      return HostValue::of_sequence(
          {draw(item, range, dims, random), draw(item, range, dims, random)});
    }
    case DeclaredKind::Map: {
      onnx::TypeProto::Tensor values = type.map_type().value_type().tensor_type();
      values.mutable_shape()->clear_dim();
      values.mutable_shape()->add_dim()->set_dim_value(kDefaultSize);
      return numbered_map(type.map_type().key_type(), draw(values, range, dims, random));
    }
    case DeclaredKind::Tensor:
    case DeclaredKind::Undeclared:
    case DeclaredKind::Unsupported:
      return draw(type.tensor_type(), range, dims, random);
  }
  unknown_kind();
}

Dims dims_for(const onnx::GraphProto& graph, const DataSet& given, Dims dims) {
  for (const auto& input : graph.input()) {
    const auto feed = std::ranges::find(given.inputs, input.name(), &Feed::name);
    try {
      if (feed != given.inputs.end()) bind_dims(input.type(), feed->value, dims);
    } catch (const Error& error) {
      fail<UsageError>("--input ", given.name, given.name.empty() ? "" : ": ", input.name(), ": ",
                       error.what());
    }
  }
  settle_classical_batch(graph, given.inputs, dims);
  return settle_dims(graph, std::move(dims));
}

// Adds the inputs that `data` lacks.
DataSet complete(DataSet data, const onnx::GraphProto& graph, const InputChoices& choices,
                 uint64_t seed) {
  Dims dims = dims_for(graph, data, choices.dims);
  const InputRoles roles(graph, dims);
  const auto ranges = given_ranges(graph, choices);
  const auto required = required_inputs(graph);
  std::mt19937_64 random(seed);
  const auto value_for = [&](const onnx::ValueInfoProto& input) -> HostValue {
    if (ranges.contains(input.name()))
      return draw(input.type(), ranges.at(input.name()), dims, random);
    if (const auto positions = roles.positions_for(input)) return *positions;
    const auto range =
        seed % 2 == 0 && roles.is_switch(input) ? Range{0, 0} : roles.range_of(input);
    return draw(input.type(), range ? range : range_needed_by(graph, input), dims, random);
  };
  for (const auto& input : graph.input()) {
    const std::string& name = input.name();
    if (std::ranges::count(data.inputs, name, &Feed::name) > 0) continue;
    if (!ranges.contains(name) && std::ranges::count(required, &input) == 0) continue;
    require<UsageError>(data.given_outputs.empty(), "--input gives expected outputs",
                        data.name.empty() ? "" : " for ", data.name, ", and no tensor for input \"",
                        name, "\"");
    try {
      data.inputs.push_back({name, value_for(input)});
      data.seeded_inputs.push_back(name);
    } catch (const Unsupported& error) {
      fail<Unsupported>("input \"", name, "\": ", error.what());
    } catch (const UsageError& error) {
      fail<UsageError>("input \"", name, "\": ", error.what());
    }
  }
  if (data.name.empty() || !data.seeded_inputs.empty())
    data.name += str(data.name.empty() ? "" : ", ", "seed ", seed);
  return data;
}

}  // namespace

std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices) {
  const onnx::GraphProto& graph = model.proto->graph();
  const std::vector<DataSet> given = given_data_sets(graph, choices);
  std::vector<DataSet> data_sets;
  data_sets.reserve(given.size() + 1);
  for (const DataSet& data : given)
    data_sets.push_back(complete(data, graph, choices, data_sets.size() + 1));
  if (given.size() == 1 && !data_sets.front().seeded_inputs.empty())
    data_sets.push_back(complete(given.front(), graph, choices, 2));
  aim_at_classical_ops(model, choices, data_sets);
  return data_sets;
}

void check_choices(const std::vector<Model>& models, const InputChoices& choices) {
  check_given_names(models, choices);
  std::set<std::string> dims;
  for (const Model& model : models) {
    for (const auto& input : model.proto->graph().input()) {
      for (const auto& dim : input.type().tensor_type().shape().dim()) dims.insert(dim.dim_param());
    }
  }
  dims.erase("");
  for (const auto& [name, size] : choices.dims)
    require<UsageError>(dims.contains(name), "--dim ", name, ": no bare model has that name",
                        did_you_mean(name, {dims.begin(), dims.end()}, "."), " ", listing(dims));
  for (const Model& model : models) seeded_data_sets(model, choices);
}

}  // namespace parity
