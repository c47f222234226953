#include <bit>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// Pack and Unpack go through a row of single bits, so that no code straddles two words.
namespace parity {
namespace {

// `size` codes below `radix` make one number of `width` bits.
struct CodeGroup {
  int64_t radix = 2;
  int64_t size = 1;
  int64_t width = 1;
  int64_t limit = 2;  // The numbers are below it.

  DType type() const { return width <= 32 ? DType::UInt32 : DType::UInt64; }
  int64_t words_for(int64_t codes, DType word) const {
    return ceil_div(ceil_div(codes, size) * width, bit_width(word));
  }
};

CodeGroup code_group(Call& call) {
  require<Invalid>(
      call.has("bits") != call.has("radix") && call.has("radix") == call.has("group_size"),
      "set either bits, or both radix and group_size");
  CodeGroup group;
  if (call.has("bits")) {
    const auto bits = call.get<int64_t>("bits");
    require<Invalid>(bits >= 1 && bits <= 8, "bits ", bits, " is out of range [1, 8]");
    group.radix = int64_t{1} << bits;
  } else {
    group.radix = call.get<int64_t>("radix");
    group.size = positive_attribute(call, "group_size");
    require<Invalid>(group.radix >= 2 && group.radix <= 256, "radix ", group.radix,
                     " is out of range [2, 256]");
  }
  group.limit = 1;
  for (int64_t i = 0; i < group.size; ++i) {
    require<Invalid>(group.limit <= INT64_MAX / group.radix, "a group does not fit 63 bits");
    group.limit *= group.radix;
  }
  group.width = std::bit_width(static_cast<uint64_t>(group.limit - 1));
  if (call.workspace().primitives().storage_types().narrows(group.type()))
    fail_for_lost(str("the ", group.width, " bits of a group"), {group.type()});
  return group;
}

Tensor place_values(const Tensor& like, int64_t radix, int64_t count) {
  std::vector<uint64_t> values(count, 1);
  for (int64_t i = 1; i < count; ++i) values[i] = values[i - 1] * radix;
  return {like.workspace(), HostTensor::of(like.type(), {count}, values)};
}

// Each run of `count` digits along the last axis as one number, the least digit first.
Tensor from_digits(const Tensor& digits, int64_t radix, int64_t count) {
  const int64_t numbers = ceil_div(digits.dim(-1), count);
  const Tensor runs = split_axis(fit_axis(digits, -1, numbers * count), -1, {numbers, count});
  return squeeze(sum(runs * place_values(digits, radix, count), {-1}), {-1});
}

Tensor to_digits(const Tensor& numbers, int64_t radix, int64_t count) {
  const Tensor digits = unsqueeze(numbers, {-1}) / place_values(numbers, radix, count) % radix;
  return merge_axes(digits, numbers.rank() - 1, digits.rank());
}

Tensor pack_op(Call& call) {
  const auto axis = call.get<int64_t>("axis");
  const DType word = type_attribute(call, "output_type", DType::UInt8);
  require<Invalid>(word == DType::UInt8 || word == DType::UInt32, "words cannot be ", word);
  const CodeGroup group = code_group(call);
  const Tensor codes = move_axis(input_of_min_rank(call, 0, 1), axis, -1);
  check_range(codes, 0, group.radix - 1, "code");
  const Tensor numbers = from_digits(cast(codes, group.type()), group.radix, group.size);
  const Tensor bits = cast(to_digits(numbers, 2, group.width), DType::UInt32);
  return move_axis(cast(from_digits(bits, 2, bit_width(word)), word), -1, axis);
}

Tensor unpack_op(Call& call) {
  const auto axis = call.get<int64_t>("axis");
  const CodeGroup group = code_group(call);
  const Tensor words = move_axis(input_of_min_rank(call, 0, 1), axis, -1);
  const int64_t count = element_count({read_int(call.input(1))});
  require(words.dim(-1) == group.words_for(count, words.type()), count, " codes take ",
          group.words_for(count, words.type()), " words, and the input has ", words.dim(-1));
  const Tensor bits = slice(to_digits(cast(words, DType::UInt32), 2, bit_width(words.type())), -1,
                            {0, ceil_div(count, group.size) * group.width});
  const Tensor numbers = from_digits(cast(bits, group.type()), 2, group.width);
  require(!any(numbers > group.limit - 1), "a group's number is not below ", group.limit);
  const Tensor codes = slice(to_digits(numbers, group.radix, group.size), -1, {0, count});
  return move_axis(cast(codes, DType::UInt8), -1, axis);
}

const OpFamily kPacking{
    {"Pack", pack_op},
    {"Unpack", unpack_op, {.shaping_inputs = {1}}},
};

}  // namespace
}  // namespace parity
