#include "core/dtype.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "core/error.h"

namespace parity {
namespace {

enum class Kind : uint8_t { Absent, Float, Signed, Unsigned, Other };

struct Traits {
  std::string_view name;
  std::string_view short_name;
  int bits = 0;
  Kind kind = Kind::Absent;
};

// Indexed by ONNX's number.
constexpr auto kTraits = std::to_array<Traits>({
    {"undefined"},
    {"float32", "f32", 32, Kind::Float},
    {"uint8", "u8", 8, Kind::Unsigned},
    {"int8", "i8", 8, Kind::Signed},
    {"uint16", "u16", 16, Kind::Unsigned},
    {"int16", "i16", 16, Kind::Signed},
    {"int32", "i32", 32, Kind::Signed},
    {"int64", "i64", 64, Kind::Signed},
    {"string", "string", 0, Kind::Other},
    {"bool", "bool", 8, Kind::Other},
    {"float16", "f16", 16, Kind::Float},
    {"float64", "f64", 64, Kind::Float},
    {"uint32", "u32", 32, Kind::Unsigned},
    {"uint64", "u64", 64, Kind::Unsigned},
    {"complex64"},
    {"complex128"},
    {"bfloat16", "bf16", 16, Kind::Float},
    {"float8e4m3fn", "f8e4m3fn", 8, Kind::Float},
    {"float8e4m3fnuz", "f8e4m3fnuz", 8, Kind::Float},
    {"float8e5m2", "f8e5m2", 8, Kind::Float},
    {"float8e5m2fnuz", "f8e5m2fnuz", 8, Kind::Float},
    {"uint4", "u4", 4, Kind::Unsigned},
    {"int4", "i4", 4, Kind::Signed},
    {"float4e2m1", "f4e2m1", 4, Kind::Float},
    {"float8e8m0", "f8e8m0", 8, Kind::Float},
    {"uint2", "u2", 2, Kind::Unsigned},
    {"int2", "i2", 2, Kind::Signed},
    {"float6e2m3", "f6e2m3", 6, Kind::Float},
    {"float6e3m2", "f6e3m2", 6, Kind::Float},
});

const Traits& traits(DType type) { return kTraits[static_cast<size_t>(type)]; }

}  // namespace

std::span<const DType> all_dtypes() {
  static const std::vector<DType> types = [] {
    std::vector<DType> found;
    for (size_t number = 0; number < kTraits.size(); ++number) {
      if (kTraits[number].kind != Kind::Absent) found.push_back(static_cast<DType>(number));
    }
    return found;
  }();
  return types;
}

DType dtype_from_onnx(int64_t number) {
  require<Unsupported>(number >= 0 && number < std::ssize(kTraits), "element type ", number,
                       " is not supported");
  require<Invalid>(number != 0, "the element type is undefined");
  require<Unsupported>(kTraits[number].kind != Kind::Absent, "type ", kTraits[number].name,
                       " is not supported");
  return static_cast<DType>(number);
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto types = all_dtypes();
  const auto found = std::ranges::find(types, name, name_of);
  return found == types.end() ? std::nullopt : std::optional(*found);
}

std::string_view name_of(DType type) { return traits(type).name; }
std::string_view short_name_of(DType type) { return traits(type).short_name; }
std::ostream& operator<<(std::ostream& out, DType type) { return out << name_of(type); }

int bit_width(DType type) { return traits(type).bits; }
bool is_float(DType type) { return traits(type).kind == Kind::Float; }
bool is_signed_integer(DType type) { return traits(type).kind == Kind::Signed; }
bool is_unsigned_integer(DType type) { return traits(type).kind == Kind::Unsigned; }

int64_t integer_min(DType type) {
  return is_signed_integer(type) ? -static_cast<int64_t>(integer_max(type)) - 1 : 0;
}

uint64_t integer_max(DType type) {
  if (type == DType::Bool) return 1;
  const int value_bits = bit_width(type) - (is_signed_integer(type) ? 1 : 0);
  return std::numeric_limits<uint64_t>::max() >> (64 - value_bits);
}

}  // namespace parity
