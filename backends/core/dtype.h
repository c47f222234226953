#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace parity {

// An element type, numbered as in ONNX's TensorProto. It names logical and storage types alike.
enum class DType : uint8_t {
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

std::span<const DType> all_dtypes();

// Throws Unsupported for the complex types and for numbers that ONNX has not given out.
DType dtype_from_onnx(int64_t number);
std::optional<DType> dtype_named(std::string_view name);

std::string_view name_of(DType type);        // "int64"
std::string_view short_name_of(DType type);  // "i64", as storage is called in messages
std::ostream& operator<<(std::ostream& out, DType type);

int bit_width(DType type);
// In memory, a type of under 8 bits takes a whole byte.
inline int byte_width(DType type) { return (bit_width(type) + 7) / 8; }

bool is_float(DType type);
bool is_signed_integer(DType type);
bool is_unsigned_integer(DType type);
inline bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }
inline bool is_narrow_float(DType type) { return is_float(type) && bit_width(type) < 32; }

// The range of an integer type or of bool.
int64_t integer_min(DType type);
uint64_t integer_max(DType type);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::Int16 : DType::UInt16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::Int32 : DType::UInt32;
  } else {
    return std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
  }
}

// Calls `visitor` with a zero of the C++ type that holds one element of numeric `storage`.
// A narrow float is held as its bits.
template <class Visitor>
auto visit_element_type(DType storage, const Visitor& visitor) {
  if (storage == DType::Float32) return visitor(float{});
  if (storage == DType::Float64) return visitor(double{});
  const bool has_sign = is_signed_integer(storage);
  switch (byte_width(storage)) {
    case 1:
      return has_sign ? visitor(int8_t{}) : visitor(uint8_t{});
    case 2:
      return has_sign ? visitor(int16_t{}) : visitor(uint16_t{});
    case 4:
      return has_sign ? visitor(int32_t{}) : visitor(uint32_t{});
    default:
      return has_sign ? visitor(int64_t{}) : visitor(uint64_t{});
  }
}

}  // namespace parity
