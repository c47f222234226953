#include "ops/ml/lookup.h"

#include <unordered_map>

#include "ops/list_attribute.h"

namespace parity::ml {

HostTensor either_list(Call& call, const char* ints_name, const char* strings_name) {
  const auto numbers = list_attribute(call, {"", ints_name, ""});
  const auto texts = list_attribute(call, {"", "", strings_name});
  const bool has_numbers = numbers && numbers->size() > 0;
  require<Invalid>(has_numbers != (texts && texts->size() > 0), "it needs exactly one of ",
                   ints_name, " and ", strings_name);
  return has_numbers ? *numbers : *texts;
}

Tensor looked_up(const HostTensor& wanted, const HostTensor& keys, const Tensor& values,
                 const Tensor& otherwise) {
  std::unordered_map<std::string, int64_t> position_of;
  int64_t next = 0;
  for (const std::string& key : lookup_keys(keys)) position_of[key] = next++;

  Ints positions;
  for (const std::string& key : lookup_keys(wanted)) {
    const auto found = position_of.find(key);
    positions.push_back(found == position_of.end() ? values.size() : found->second);
  }
  return take(
      concat({flatten(values), reshape(otherwise, {1})}, 0),
      from_host(values.workspace(), HostTensor::of(DType::Int64, wanted.shape(), positions)), 0);
}

}  // namespace parity::ml
