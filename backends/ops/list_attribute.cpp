#include "ops/list_attribute.h"

namespace parity {

std::optional<HostTensor> list_attribute(Call& call, const ListNames& names) {
  if (call.has(names.floats)) {
    const auto& values = call.get<std::vector<double>>(names.floats);
    return HostTensor::of(DType::Float32, {std::ssize(values)}, values).stored_as(DType::Float32);
  }
  if (call.has(names.ints)) {
    const auto& values = call.get<Ints>(names.ints);
    return HostTensor::of(DType::Int64, {std::ssize(values)}, values);
  }
  if (call.has(names.strings)) {
    const auto& values = call.get<std::vector<std::string>>(names.strings);
    return HostTensor::of_strings({std::ssize(values)}, values);
  }
  return std::nullopt;
}

std::optional<HostTensor> single_attribute(Call& call, const ListNames& names) {
  if (call.has(names.floats)) {
    return HostTensor::of<float>(DType::Float32, {},
                                 {static_cast<float>(call.get<double>(names.floats))});
  }
  if (call.has(names.ints))
    return HostTensor::of<int64_t>(DType::Int64, {}, {call.get<int64_t>(names.ints)});
  if (call.has(names.strings))
    return HostTensor::of_strings({}, {call.get<std::string>(names.strings)});
  return std::nullopt;
}

std::vector<std::string> lookup_keys(const HostTensor& x) {
  if (x.type() == DType::String) return x.strings();
  std::vector<std::string> keys;
  for (int64_t i = 0; i < x.size(); ++i) {
    const Scalar value = x.at(i);
    keys.push_back(value.as<double>() == 0 ? "0" : value.to_string());  // -0 equals 0.
  }
  return keys;
}

}  // namespace parity
