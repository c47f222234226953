#include "cases/json_data.h"

#include <onnx/onnx_pb.h>

#include "cases/map_proto.h"
#include "core/float_format.h"
#include "files/json.h"

namespace parity {
namespace {

constexpr int kSchema = 1;

const Json& list_at(const Json& object, const char* key) {
  require(object.at(key).is_array(), "\"", key, "\" must be a list");
  return object[key];
}

const Json& object_at(const Json& object, const char* key) {
  require(object.at(key).is_object(), "\"", key, "\" must be an object");
  return object[key];
}

double float_from(const Json& value) {
  if (value == "nan") return NAN;
  if (value == "inf") return INFINITY;
  if (value == "-inf") return -INFINITY;
  require(value.is_number(), value, R"( is not a number, "nan", "inf" or "-inf")");
  return value.get<double>();
}

template <class T>
HostTensor integers_from(const Json& values, DType type, const Shape& shape) {
  std::vector<T> numbers;
  for (const Json& value : values) {
    require(type == DType::Bool ? value.is_boolean() : is_whole_number(value), value,
            " is not a value of type ", type);
    Scalar number = value == true;
    if (value.is_number()) number = value.get<int64_t>();
    if (value.is_number_unsigned()) number = value.get<uint64_t>();
    require(number.fits(type), value, " does not fit ", type);
    numbers.push_back(number.as<T>());
  }
  return HostTensor::of(type, shape, numbers).stored_as(type);
}

HostTensor tensor_from(const Json& json) {
  check_keys(json, {"type", "shape", "values"});
  const auto type = dtype_named(json.at("type").get<std::string>());
  require(type.has_value(), json.at("type"), " is not a type");
  Shape shape;
  for (const Json& size : list_at(json, "shape")) shape.push_back(integer_from(size, 0, INT64_MAX));
  const Json& values = list_at(json, "values");
  require(element_count(shape) == std::ssize(values), values.size(), " values do not fill ", shape);
  if (type == DType::String) {
    return HostTensor::of_strings(shape, values.get<std::vector<std::string>>());
  }
  if (type == DType::UInt64) return integers_from<uint64_t>(values, *type, shape);
  if (!is_float(*type)) return integers_from<int64_t>(values, *type, shape);
  std::vector<double> numbers;
  const double largest = float_format(*type).max;
  for (const Json& value : values) {
    numbers.push_back(float_from(value));
    // The largest value, printed with few digits, may lie a little past itself.
    const double excess = std::abs(numbers.back()) - largest;
    require(!value.is_number() || excess < unit_in_last_place(largest, *type) / 2, value,
            " does not fit ", *type);
  }
  return HostTensor::of(*type, shape, numbers).stored_as(*type);
}

ValueKind written_kind(const Json& json) {
  if (json.is_null()) return ValueKind::Nothing;
  if (json.is_array()) return ValueKind::Sequence;
  return json.contains("keys") ? ValueKind::Map : ValueKind::Tensor;
}

HostValue value_from(const Json& json) {
  switch (written_kind(json)) {
    case ValueKind::Nothing:
      return {};
    case ValueKind::Tensor:
      return tensor_from(json);
    case ValueKind::Sequence: {
      std::vector<HostValue> items;
      for (const Json& item : json) items.push_back(value_from(item));
      return HostValue::of_sequence(std::move(items));
    }
    case ValueKind::Map:
      check_keys(json, {"keys", "values"});
      return map_of_case(tensor_from(object_at(json, "keys")),
                         tensor_from(object_at(json, "values")));
  }
  unknown_kind();
}

HostValue value_at(const Json& object, const std::string& name) {
  try {
    return value_from(object.at(name));
  } catch (const Error& error) {
    fail("\"", name, "\": ", error.what());
  }
}

DataSet data_set_from(const Json& json, std::string name, const onnx::GraphProto& graph) {
  check_keys(json, {"inputs", "outputs"});
  DataSet data{std::move(name), {}, std::vector<HostValue>()};
  const Json& inputs = object_at(json, "inputs");
  for (const auto& input : inputs.items()) {
    data.inputs.push_back({input.key(), value_at(inputs, input.key())});
  }
  const Json& outputs = object_at(json, "outputs");
  for (const auto& output : graph.output()) {
    data.expected->push_back(value_at(outputs, output.name()));
  }
  for (const auto& [output, value] : outputs.items()) {
    require(std::ranges::count(graph.output(), output, &onnx::ValueInfoProto::name) > 0,
            "the model has no output \"", output, "\"");
  }
  return data;
}

}  // namespace

void read_json_data(const fs::path& path, Case& loaded) {
  read_json_file<Invalid>(path, [&](const Json& json) {
    check_schema(json, kSchema);
    check_keys(json, {"schema", "origin", "float64_rtol", "data_sets"});
    if (json.contains("float64_rtol")) {
      loaded.accuracy.float64_relative = json["float64_rtol"].get<double>();
      require(loaded.accuracy.float64_relative >= 0, "float64_rtol is negative");
    }
    for (const Json& data : list_at(json, "data_sets")) {
      loaded.data_sets.push_back(data_set_from(data, str("data set ", loaded.data_sets.size()),
                                               loaded.model.proto->graph()));
    }
    require(!loaded.data_sets.empty(), "there are no data sets");
  });
}

}  // namespace parity
