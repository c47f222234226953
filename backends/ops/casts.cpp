#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "ops/numeric.h"
#include "ops/registry.h"

namespace parity {
namespace {

// The shortest digits that read back as the same number, with an exponent only at the extremes.
template <class T>
std::string float_text(T value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "INF" : "-INF";
  const bool is_plain = value == 0 || (std::abs(value) >= T(1e-4) && std::abs(value) < T(1e16));
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 48> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, format).ptr};
}

Tensor to_strings(const Tensor& x) {
  const HostTensor numbers = to_host(x);
  std::vector<std::string> texts;
  for (int64_t i = 0; i < numbers.size(); ++i) {
    const Scalar value = numbers.at(i);
    if (!is_float(x.type())) {
      texts.push_back(value.to_string());
    } else {
      texts.push_back(x.type() == DType::Float64 ? float_text(value.as<double>())
                                                 : float_text(value.as<float>()));
    }
  }
  return from_host(x.workspace(), HostTensor::of_strings(x.shape(), std::move(texts)));
}

template <class T>
T parse_number(const std::string& text) {
  const char* const end = text.data() + (text.find_last_not_of(" \t\n\r") + 1);
  if constexpr (std::is_integral_v<T>) {
    T whole = 0;
    const auto [stop, error] =
        std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, whole);
    if (error == std::errc() && stop == end) return whole;
  }
  char* stop = nullptr;
  const double real = std::strtod(text.c_str(), &stop);
  require(end != text.data() && stop == end, "\"", text, "\" is not a number");
  return saturate<T>(real);
}

template <class T>
Tensor parse_numbers(const Tensor& x) {
  const HostTensor texts = to_host(x);
  HostTensor numbers(dtype_of<T>(), dtype_of<T>(), x.shape());
  std::ranges::transform(texts.strings(), numbers.elements<T>().begin(), parse_number<T>);
  return from_host(x.workspace(), numbers);
}

bool is_packed_integer(DType type) { return is_integer(type) && bit_width(type) < 8; }

// A double would lose the last digits of a long integer.
Tensor parse_for(DType type, const Tensor& texts) {
  if (type == DType::UInt64) return parse_numbers<uint64_t>(texts);
  return is_integer(type) && !is_packed_integer(type) ? parse_numbers<int64_t>(texts)
                                                      : parse_numbers<double>(texts);
}

Tensor cast_to(Call& call, DType type) {
  Rounding rounding{.saturate = call.flag("saturate") && is_float(type) && bit_width(type) == 8};
  if (call.has("round_mode")) {
    using Mode = Rounding::Mode;
    rounding.mode = call.choice<Mode>(
        "round_mode", {{"up", Mode::Up}, {"down", Mode::Down}, {"nearest", Mode::Nearest}});
  }
  const Tensor& x = call.input(0);
  if (type == DType::String) return x.type() == type ? x : to_strings(x);
  const Tensor numbers = x.type() == DType::String ? parse_for(type, x) : x;
  // ONNX defines this with the integers of 4 and 2 bits, and not with Cast.
  if (is_float(numbers.type()) && is_packed_integer(type)) return cast(round(numbers), type);
  return cast(numbers, type, rounding);
}

// Opset 1 spells the type as TensorProto does.
DType type_spelled(std::string name) {
  if (name == "FLOAT") return DType::Float32;
  if (name == "DOUBLE") return DType::Float64;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::optional<DType> type = dtype_named(name);
  require(type.has_value(), "\"", name, "\" is not an element type");
  return *type;
}

Tensor cast_op(Call& call) {
  return cast_to(call, call.version() == 1 ? type_spelled(call.get<std::string>("to"))
                                           : dtype_from_onnx(call.get<int64_t>("to")));
}

Tensor cast_like_op(Call& call) { return cast_to(call, call.input(1).type()); }

// The bits of a float that is narrower than its storage, from those of the same float32.
Tensor narrow_float_bits(const Tensor& x) {
  const FloatFormat& format = float_format(x.type());
  const Tensor value = cast(x, DType::Float32);
  const Tensor wide = float_to_bits(value);
  Tensor bits = binary(BinaryOp::ShiftRight, wide & 0x7FFFFFFF, 23 - format.mantissa_bits);
  if (format.exponent_bits < 8) {
    const Tensor normal = bits - ((127 - format.bias) << format.mantissa_bits);
    const Tensor subnormal = cast(abs(value) / unit_in_last_place(0, x.type()), DType::UInt32);
    bits = where(abs(value) < std::ldexp(1.0, format.min_exponent()), subnormal, normal);
    bits = where(is_finite(value), bits, encode_float(INFINITY, x.type()));
  }
  bits = bits | binary(BinaryOp::ShiftRight, wide, 31) * (1 << (bit_width(x.type()) - 1));
  return where(is_nan(value), format.nan_bits, bits);
}

Tensor bit_cast_op(Call& call) {
  const Tensor& x = call.input(0);
  const DType type = dtype_from_onnx(call.get<int64_t>("to"));
  require(bit_width(type) == bit_width(x.type()), x.type(), " and ", type, " differ in width");
  if (type == x.type()) return x;
  Tensor bits = x;
  if (is_float(x.type()))
    bits = is_narrow_float(x.type()) ? narrow_float_bits(x) : float_to_bits(x);
  if (!is_float(type)) return cast(bits, type);
  if (is_narrow_float(type)) return narrow_float_from_bits(bits, type);
  return bits_to_float(cast(bits, type == DType::Float64 ? DType::UInt64 : DType::UInt32));
}

const OpFamily kCasts{
    {"Cast", cast_op, {.data = DataFlow::PassedOn, .does_shape_arithmetic = true}},
    {"CastLike", cast_like_op, {.data = DataFlow::Moved, .type_inputs = {1}}},
    {"BitCast", bit_cast_op, {.data = DataFlow::Moved}},
};

}  // namespace
}  // namespace parity
