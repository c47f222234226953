#include "cases/seeded_inputs.h"

#include <re2/re2.h>

#include <algorithm>
#include <random>

#include "cases/input_ranges.h"
#include "cases/map_proto.h"
#include "cases/model_file.h"
#include "cases/proto_data.h"
#include "cases/signature.h"
#include "graph/declared_kind.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// For a symbolic dimension. Many exports work only with a batch of 1, and an attention layer or a
// window needs more than that to do anything.
constexpr int64_t kDefaultBatch = 1;
constexpr int64_t kDefaultSize = 16;

using Dims = std::map<std::string, int64_t>;

std::optional<Range> parse_range(const std::string& text) {
  static const RE2 pattern(
      R"((-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\.\.(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?))");
  Range range{};
  if (!RE2::FullMatch(text, pattern, &range.low, &range.high)) return std::nullopt;
  require(range.low <= range.high, "the range ends before it starts");
  return range;
}

HostValue read_input(const fs::path& path, const onnx::TypeProto& type) {
  require(path.extension() == ".npy" || path.extension() == ".pb",
          "this is not a .npy file, a .pb file or a range such as 0..9");
  // Protobuf would take it for an empty sequence or optional.
  require(!fs::is_regular_file(path) || fs::file_size(path) > 0, "the file is empty");
  return read_value(path, type).value;
}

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
    const int64_t fallback =
        shape.empty() && type.shape().dim_size() > 1 ? kDefaultBatch : kDefaultSize;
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

// What the choices settle.
struct Settled {
  Feeds files;
  std::map<std::string, Range> ranges;
  Dims dims;
};

Settled settle(const onnx::GraphProto& graph, const InputChoices& choices) {
  Settled settled{.dims = choices.dims};
  for (const auto& input : graph.input()) {
    const auto choice = choices.inputs.find(input.name());
    if (choice == choices.inputs.end()) continue;
    try {
      if (const auto range = parse_range(choice->second)) {
        settled.ranges[input.name()] = *range;
        continue;
      }
      settled.files.push_back({input.name(), read_input(choice->second, input.type())});
      check_value("it", settled.files.back().value, input.type());
      bind_dims(input.type(), settled.files.back().value, settled.dims);
    } catch (const Error& error) {
      fail<UsageError>("--input ", input.name(), "=", choice->second, ": ", error.what());
    }
  }
  return settled;
}

DataSet draw_data_set(const onnx::GraphProto& graph, Settled& settled, uint64_t seed) {
  DataSet data{str("seed ", seed), settled.files};
  const auto required = required_inputs(graph);
  std::mt19937_64 random(seed);
  for (const auto& input : graph.input()) {
    const std::string& name = input.name();
    const bool has_range = settled.ranges.contains(name);
    if (std::ranges::count(settled.files, name, &Feed::name) > 0) continue;
    if (!has_range && std::ranges::count(required, &input) == 0) continue;
    try {
      const auto range = has_range ? settled.ranges.at(name) : range_needed_by(graph, input);
      data.inputs.push_back({name, draw(input.type(), range, settled.dims, random)});
    } catch (const Unsupported& error) {
      fail<Unsupported>("input \"", name, "\": ", error.what());
    } catch (const UsageError& error) {
      fail<UsageError>("input \"", name, "\": ", error.what());
    }
  }
  return data;
}

}  // namespace

std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices) {
  const onnx::GraphProto& graph = model.proto->graph();
  Settled settled = settle(graph, choices);
  std::vector<DataSet> data_sets{draw_data_set(graph, settled, 1)};
  if (data_sets.front().inputs.size() > settled.files.size()) {
    data_sets.push_back(draw_data_set(graph, settled, 2));
  }
  return data_sets;
}

void check_choices(const std::vector<Model>& models, const InputChoices& choices) {
  std::set<std::string> inputs;
  std::set<std::string> dims;
  for (const Model& model : models) {
    for (const auto& input : model.proto->graph().input()) {
      inputs.insert(input.name());
      for (const auto& dim : input.type().tensor_type().shape().dim()) dims.insert(dim.dim_param());
    }
  }
  dims.erase("");
  const auto check = [](const char* flag, const auto& chosen, const std::set<std::string>& known) {
    std::string names;
    for (const std::string& name : known) names += str(names.empty() ? "" : ", ", name);
    for (const auto& [name, value] : chosen) {
      require<UsageError>(known.contains(name), flag, " ", name, ": no bare model has that name. ",
                          names.empty() ? "There are none." : "There are: " + names);
    }
  };
  check("--input", choices.inputs, inputs);
  check("--dim", choices.dims, dims);
  for (const Model& model : models) seeded_data_sets(model, choices);
}

}  // namespace parity
