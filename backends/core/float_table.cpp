#include "core/float_table.h"

#include <array>
#include <vector>

namespace parity {

std::span<const float> table_of_values(DType type) {
  if (type != DType::Float16 && type != DType::BFloat16) return {};
  const auto table_of = [](DType narrow) {
    std::vector<float> values(1U << 16);
    for (uint32_t bits = 0; bits < values.size(); ++bits) values[bits] = decode_float(bits, narrow);
    return values;
  };
  static const std::array kTables{table_of(DType::Float16), table_of(DType::BFloat16)};
  return kTables[type == DType::Float16 ? 0 : 1];
}

}  // namespace parity
