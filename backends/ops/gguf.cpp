#include <map>

#include "ops/gguf_codebooks.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// DequantizePacked, which decodes GGUF's block formats. Every tensor here has one row for each
// block, and holds int32 until it is scaled.
namespace parity::gguf {
namespace {

Tensor field(const Tensor& x, const Operand& start, int width) {
  return binary(BinaryOp::ShiftRight, x, start) & ((1 << width) - 1);
}

Tensor real(const Tensor& x) { return convert(x, DType::Float32); }
Tensor flat_rows(const Tensor& x) { return merge_axes(x, 1, x.rank()); }

// Each byte as `count` fields of `width` bits, from the low ones up. Within each run of `run`
// bytes, all the first fields come before all the second ones.
Tensor fields(const Tensor& x, int width, int64_t run = 1, int64_t count = 0) {
  const Tensor starts = positions_along(x.workspace(), 2, 0, count > 0 ? count : 8 / width) * width;
  return flat_rows(
      field(split_axis(x, 1, {x.dim(1) / run, 1, run}), cast(starts, x.type()), width));
}

// Repeats each element so that a row has `size`.
Tensor spread(const Tensor& x, int64_t size) {
  return flat_rows(broadcast_to(unsqueeze(x, {2}), {x.dim(0), x.dim(1), size / x.dim(1)}));
}

// Each scale multiplies an equal run of the values.
Tensor scaled(const Tensor& scales, const Tensor& values) {
  return spread(real(scales), values.dim(1)) * real(values);
}

Tensor every(const Tensor& x, int64_t step, int64_t first) {
  return slice(x, 1, {first, x.dim(1) / step, step});
}

Tensor look_up(const Tensor& indices, const Shape& shape, const std::vector<double>& table) {
  return flat_rows(take(float_table(indices.workspace(), shape, DType::Float32, table),
                        cast(indices, DType::Int64), 0));
}

Tensor look_up(const Tensor& indices, const Codebook& book) {
  const std::vector<double> table = book.values();
  return look_up(indices, {std::ssize(table) / book.row, book.row}, table);
}

Tensor nonlinear(const Tensor& codes) {
  return look_up(codes, {16},
                 {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
}

Tensor doubled_e2m1(const Tensor& codes) {
  return look_up(codes, {16}, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
}

Tensor signs(const Tensor& bytes) { return real(1 - 2 * fields(bytes, 1)); }

// From seven bits. The eighth makes the number of minus signs even.
Tensor even_signs(const Tensor& seven) {
  const Tensor ones = sum(split_axis(fields(seven, 1), 1, {seven.dim(1), 8}), {2});
  return signs(seven + 128 * (flat_rows(ones) & 1));
}

struct Blocks {
  Tensor all;

  Tensor bytes(int64_t start, int64_t count) const { return slice(all, 1, {start, count}); }
  Tensor signed_bytes(int64_t start, int64_t count) const {
    return (bytes(start, count) ^ 128) - 128;
  }
  Tensor words(int64_t start, int64_t count) const {
    const Tensor pairs = bytes(start, 2 * count);
    return every(pairs, 2, 0) + 256 * every(pairs, 2, 1);
  }
  Tensor half(int64_t start) const {
    return real(narrow_float_from_bits(words(start, 1), DType::Float16));
  }
  Tensor single(int64_t start) const {
    const auto word = [&](int64_t at) { return cast(words(at, 1), DType::UInt32); };
    return bits_to_float(word(start) + 65536 * word(start + 2));
  }
  // The 32 four-bit codes of the 16 bytes at `start`.
  Tensor nibbles(int64_t start) const { return fields(bytes(start, 16), 4, 16); }
};

Tensor five_bits(const Blocks& b, int64_t start) {
  return b.nibbles(start + 4) + 16 * fields(b.bytes(start, 4), 1);
}

Tensor q2_k(const Blocks& b) {
  const Tensor scales = b.bytes(0, 16);
  return scaled(scaled(b.half(80), scales & 15), fields(b.bytes(16, 64), 2, 32)) -
         spread(scaled(b.half(82), scales / 16), 256);
}

Tensor q3_k(const Blocks& b) {
  const Tensor scales = fields(b.bytes(96, 8), 4, 8) + 16 * fields(b.bytes(104, 4), 2, 4) - 32;
  return scaled(scaled(b.half(108), scales),
                fields(b.bytes(32, 64), 2, 32) + 4 * fields(b.bytes(0, 32), 1, 32) - 4);
}

// Q4_K and Q5_K have eight scales and eight minima of 6 bits each.
Tensor with_scales_and_minima(const Blocks& b, const Tensor& codes) {
  const auto six_bits = [&](int64_t start, int low_bit) {
    const Tensor first = b.bytes(start, 4);
    return concat({first & 63, field(b.bytes(12, 4), low_bit, 4) + 16 * (first / 64)}, 1);
  };
  return scaled(scaled(b.half(0), six_bits(4, 0)), codes) -
         spread(scaled(b.half(2), six_bits(8, 4)), 256);
}

Tensor q6_k(const Blocks& b) {
  return scaled(scaled(b.half(208), b.signed_bytes(192, 16)),
                fields(b.bytes(0, 128), 4, 64) + 16 * fields(b.bytes(128, 64), 2, 32) - 32);
}

Tensor iq4_xs(const Blocks& b) {
  const Tensor scales = fields(b.bytes(4, 4), 4) + 16 * fields(b.bytes(2, 2), 2) - 32;
  return scaled(scaled(b.half(0), scales), nonlinear(fields(b.bytes(8, 128), 4, 16)));
}

Tensor on_grid(const Blocks& b, const Tensor& scales, double factor, const Tensor& values) {
  return scaled(scaled(b.half(0), real(scales) + 0.5) * factor, values);
}

// Four bytes hold four sets of seven sign bits, and then a scale.
Tensor with_packed_signs(const Blocks& b, const Tensor& quads, double factor,
                         const Tensor& values) {
  const Tensor top = every(quads, 4, 3);
  const Tensor word = every(quads, 4, 0) + (1 << 8) * every(quads, 4, 1) +
                      (1 << 16) * every(quads, 4, 2) + (1 << 24) * (top & 15);
  return on_grid(b, top / 16, factor, values) * even_signs(fields(word, 7, 1, 4));
}

Tensor iq2_xxs(const Blocks& b) {
  const Tensor groups = split_axis(b.bytes(2, 64), 1, {8, 2, 4});
  return with_packed_signs(b, flat_rows(pick(groups, 2, 1)), 0.25,
                           look_up(flat_rows(pick(groups, 2, 0)), kIq2Xxs));
}

Tensor iq2_xs(const Blocks& b) {
  const Tensor words = b.words(2, 32);
  return on_grid(b, fields(b.bytes(66, 8), 4), 0.25, look_up(words & 511, kIq2Xs)) *
         even_signs(words / 512);
}

Tensor iq2_s(const Blocks& b) {
  const Tensor rows = b.bytes(2, 32) + 256 * fields(b.bytes(66, 8), 2);
  return on_grid(b, fields(b.bytes(74, 8), 4), 0.25, look_up(rows, kIq2S)) * signs(b.bytes(34, 32));
}

Tensor iq3_s(const Blocks& b) {
  const Tensor rows = b.bytes(2, 64) + 256 * fields(b.bytes(66, 8), 1);
  return scaled(scaled(b.half(0), 1 + 2 * fields(b.bytes(106, 4), 4)), look_up(rows, kIq3S)) *
         signs(b.bytes(74, 32));
}

Tensor shifted_ternary(const Tensor& unit, const Tensor& scales, const Tensor& rows,
                       const Tensor& is_down) {
  return scaled(scaled(unit, 2 * scales + 1),
                look_up(rows, kIq1) + spread(real(1 - 2 * is_down) * 0.125, 256));
}

Tensor iq1_s(const Blocks& b) {
  const Tensor high = b.words(34, 8);
  return shifted_ternary(b.half(0), field(high, 12, 3),
                         b.bytes(2, 32) + 256 * fields(high, 3, 1, 4), field(high, 15, 1));
}

// The block's own scale is spread over the top bits of four words.
Tensor iq1_m(const Blocks& b) {
  const Tensor words = b.words(48, 4);
  const Tensor places = cast(int_table(words.workspace(), {4}, {1, 16, 256, 4096}), DType::Int32);
  const Tensor unit = real(narrow_float_from_bits(sum(words / 4096 * places, {1}), DType::Float16));
  const Tensor high = fields(b.bytes(32, 16), 4);
  return shifted_ternary(unit, fields(words, 3, 1, 4), b.bytes(0, 32) + 256 * (high & 7), high / 8);
}

// A byte is a fraction of 256, whose digits in base 3 are the codes.
Tensor tq1_0(const Blocks& b) {
  const auto digits = [&](int64_t start, int64_t count, int64_t places) {
    const Tensor powers = int_table(b.all.workspace(), {5, 1}, {1, 3, 9, 27, 81});
    const Tensor moved =
        unsqueeze(b.bytes(start, count), {1}) * cast(slice(powers, 0, {0, places}), DType::Int32);
    return flat_rows((moved & 255) * 3 / 256 - 1);
  };
  return scaled(b.half(52), concat({digits(0, 32, 5), digits(32, 16, 5), digits(48, 4, 4)}, 1));
}

template <class Value>
Tensor per_byte(const Tensor& bytes, const Value& value) {
  std::vector<double> table(256);
  for (int byte = 0; byte < 256; ++byte) table[byte] = value(byte);
  return look_up(bytes, {256}, table);
}

Tensor mxfp4(const Blocks& b) {
  const Tensor unit = per_byte(b.bytes(0, 1), [](int byte) { return std::ldexp(1.0, byte - 128); });
  return scaled(unit, doubled_e2m1(b.nibbles(1)));
}

Tensor nvfp4(const Blocks& b) {
  const Tensor scales = per_byte(b.bytes(0, 4), [](int byte) {
    const int exponent = byte / 8 % 16;
    return byte == 127 ? 0
                       : std::ldexp(byte % 8 + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 11);
  });
  return scaled(scales, doubled_e2m1(fields(b.bytes(4, 32), 4, 8)));
}

struct Format {
  int64_t elements;
  int64_t bytes;
  Tensor (*decode)(const Blocks&);
};

// clang-format off
const std::map<std::string_view, Format>& formats() {
  using B = const Blocks&;
  static const std::map<std::string_view, Format> table{
    {"gguf:q1_0", {128, 18, [](B b) { return scaled(b.half(0), 2 * fields(b.bytes(2, 16), 1) - 1); }}},
    {"gguf:q2_0", {64, 18, [](B b) { return scaled(b.half(0), fields(b.bytes(2, 16), 2) - 1); }}},
    {"gguf:q4_0", {32, 18, [](B b) { return scaled(b.half(0), b.nibbles(2) - 8); }}},
    {"gguf:q4_1", {32, 20, [](B b) { return scaled(b.half(0), b.nibbles(4)) + b.half(2); }}},
    {"gguf:q5_0", {32, 22, [](B b) { return scaled(b.half(0), five_bits(b, 2) - 16); }}},
    {"gguf:q5_1", {32, 24, [](B b) { return scaled(b.half(0), five_bits(b, 4)) + b.half(2); }}},
    {"gguf:q8_0", {32, 34, [](B b) { return scaled(b.half(0), b.signed_bytes(2, 32)); }}},
    {"gguf:q8_1", {32, 36, [](B b) { return scaled(b.half(0), b.signed_bytes(4, 32)); }}},
    {"gguf:q2_k", {256, 84, q2_k}},
    {"gguf:q3_k", {256, 110, q3_k}},
    {"gguf:q4_k", {256, 144, [](B b) {
      return with_scales_and_minima(b, fields(b.bytes(16, 128), 4, 32));
    }}},
    {"gguf:q5_k", {256, 176, [](B b) {
      return with_scales_and_minima(
          b, fields(b.bytes(48, 128), 4, 32) + 16 * fields(b.bytes(16, 32), 1, 32));
    }}},
    {"gguf:q6_k", {256, 210, q6_k}},
    {"gguf:q8_k", {256, 292, [](B b) { return scaled(b.single(0), b.signed_bytes(4, 256)); }}},
    {"gguf:iq1_s", {256, 50, iq1_s}},
    {"gguf:iq1_m", {256, 56, iq1_m}},
    {"gguf:iq2_xxs", {256, 66, iq2_xxs}},
    {"gguf:iq2_xs", {256, 74, iq2_xs}},
    {"gguf:iq2_s", {256, 82, iq2_s}},
    {"gguf:iq3_xxs", {256, 98, [](B b) {
      return with_packed_signs(b, b.bytes(66, 32), 0.5, look_up(b.bytes(2, 64), kIq3Xxs));
    }}},
    {"gguf:iq3_s", {256, 110, iq3_s}},
    {"gguf:iq4_nl", {32, 18, [](B b) { return scaled(b.half(0), nonlinear(b.nibbles(2))); }}},
    {"gguf:iq4_xs", {256, 136, iq4_xs}},
    {"gguf:tq1_0", {256, 54, tq1_0}},
    {"gguf:tq2_0", {256, 66, [](B b) { return scaled(b.half(64), fields(b.bytes(0, 64), 2, 32) - 1); }}},
    {"gguf:mxfp4", {32, 17, mxfp4}},
    {"gguf:nvfp4", {64, 36, nvfp4}},
  };
  return table;
}
// clang-format on

Tensor dequantize_packed_op(Call& call) {
  const auto& name = call.get<std::string>("format");
  require<Invalid>(formats().contains(name), "format cannot be \"", name, "\"");
  const Format& format = formats().at(name);
  const auto& shape = call.get<Ints>("shape");
  require<Invalid>(!shape.empty() && shape.back() % format.elements == 0, "shape ", shape,
                   " does not end in whole blocks of ", format.elements);
  const int64_t count = element_count(shape) / format.elements;
  const Tensor bytes =
      reshape(input_of_shape(call, 0, {count * format.bytes}), {count, format.bytes});
  return convert(reshape(format.decode({cast(bytes, DType::Int32)}), shape),
                 type_attribute(call, "output_dtype", DType::Float32));
}

const OpFamily kGguf{{"DequantizePacked", dequantize_packed_op}};

}  // namespace
}  // namespace parity::gguf
