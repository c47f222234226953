#include "core/scalar.h"

#include <array>
#include <charconv>

#include "core/float_format.h"

namespace parity {

bool Scalar::fits(DType storage) const {
  if (is_float(storage)) {
    const double size = std::abs(as<double>());
    if (size == 0 || !std::isfinite(size)) return true;
    return size <= float_format(storage).max && size > unit_in_last_place(0, storage) / 2;
  }
  const auto* real = std::get_if<double>(&value_);
  if (real != nullptr && !(*real == std::trunc(*real) && *real >= -0x1p63 && *real < 0x1p64)) {
    return false;
  }
  return as<int64_t>() >= integer_min(storage) && as<uint64_t>() <= integer_max(storage);
}

std::string Scalar::to_string(DType type) const {
  const auto print = [](auto value) {
    std::array<char, 32> text{};
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), value).ptr);
  };
  if (std::isnan(as<double>())) return "nan";
  const bool is_single = std::holds_alternative<double>(value_) && type != DType::Float64;
  return is_single ? print(as<float>()) : std::visit(print, value_);
}

Scalar lowest(DType type) { return is_float(type) ? Scalar(-INFINITY) : integer_min(type); }
Scalar highest(DType type) { return is_float(type) ? Scalar(INFINITY) : integer_max(type); }

}  // namespace parity
