#include <cmath>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

constexpr Tolerance kExact{.signed_zeros = true};

TEST_P(PrimitiveSuite, CastKeepsSmallNumbersBetweenAllStorages) {
  std::vector<DType> storages = number_storages();
  storages.push_back(bool_storage());
  for_each_arrangement(storages, [&](DType from, Arrangement arrangement) {
    const Sample x = sample(from, {3, 43}, arrangement, {0, from == bool_storage() ? 1 : 99});
    for (const DType to : number_storages()) {
      EXPECT_TRUE(holds(backend().cast(x.array, to), to, x.table));
    }
  });
}

TEST_P(PrimitiveSuite, CastToIntegerTruncatesAndSaturates) {
  for_each(float_storages(), [&](DType from) {
    for (const DType to : integer_storages()) {
      const Number low = integer_min(to);
      const Number high = integer_max(to);
      const Number big = std::ldexp(Number{3}, std::ilogb(high) - 1);  // 3/4 of the way up.
      const Array x =
          put(from, Numbers{2.9, -0.9, -2.9, big, high + 1, low, 1e30, -1e30, kInf, -kInf, kNan});
      const Number kept = std::min(rounded(big, from), high);
      EXPECT_TRUE(
          holds(backend().cast(x, to), to,
                Numbers{2, 0, low < 0 ? -2.0 : 0.0, kept, high, low, high, low, high, low, 0}));
    }
  });
}

TEST_P(PrimitiveSuite, CastFromIntegerWrapsOrRoundsToNearestEven) {
  for_each(integer_storages(), [&](DType from) {
    Numbers values{Number(integer_min(from)), Number(integer_max(from))};
    for (const Number value : {-1, 16777217, 16777219, -16777219, 33554435}) {
      values.push_back(wrapped(value, from));
    }
    for (const DType to : number_storages()) {
      Numbers want = values;
      for (Number& value : want) value = is_float(to) ? rounded(value, to) : wrapped(value, to);
      EXPECT_TRUE(holds(backend().cast(put(from, values), to), to, want));
    }
  });
}

TEST_P(PrimitiveSuite, CastBetweenFloatsRounds) {
  for_each(float_storages(), [&](DType from) {
    Numbers values{0.1L, -0.0, 1e-40L, 1e300L, -kInf, kNan};
    for (Number& value : values) value = rounded(value, from);
    for (const DType to : float_storages()) {
      EXPECT_TRUE(holds(backend().cast(put(from, values), to), to, values, kExact));
    }
  });
}

TEST_P(PrimitiveSuite, BitCastGoesBothWays) {
  for_each(float_storages(), [&](DType storage) {
    if (is_narrow_float(storage)) return;  // The op layer works out their bits with arithmetic.
    const bool is_single = storage == DType::Float32;
    const DType integer = storage_of(is_single ? DType::UInt32 : DType::UInt64);
    if (bit_width(integer) < bit_width(storage)) return;
    const Numbers floats{1, -2, -0.0, kInf, is_single ? 0x1p-149L : 0x1p-1074L};
    const Numbers bits = is_single ? Numbers{0x3F800000, 0xC0000000, 0x80000000, 0x7F800000, 1}
                                   : Numbers{0x3FFp52L, 0xC00p52L, 0x800p52L, 0x7FFp52L, 1};
    Numbers held = bits;
    for (Number& value : held) value = wrapped(value, integer);
    EXPECT_TRUE(holds(backend().bit_cast(put(storage, floats), integer), integer, held));
    EXPECT_TRUE(holds(backend().bit_cast(put(integer, held), storage), storage, floats, kExact));
  });
}

TEST_P(PrimitiveSuite, RoundToWrapsEachNarrowInteger) {
  const Numbers values{-1, 2, 9, 200, -32769, 65541};
  const std::vector<std::pair<DType, Numbers>> cases{
      {DType::Int2, {-1, -2, 1, 0, -1, 1}},          {DType::UInt2, {3, 2, 1, 0, 3, 1}},
      {DType::Int4, {-1, 2, -7, -8, -1, 5}},         {DType::UInt4, {15, 2, 9, 8, 15, 5}},
      {DType::Int8, {-1, 2, 9, -56, -1, 5}},         {DType::UInt8, {255, 2, 9, 200, 255, 5}},
      {DType::Int16, {-1, 2, 9, 200, 32767, 5}},     {DType::UInt16, {65535, 2, 9, 200, 32767, 5}},
      {DType::Int32, {-1, 2, 9, 200, -32769, 65541}}};
  for (const auto& [type, want] : cases) {
    const DType storage = storage_of(type);
    Numbers held = values;
    for (Number& value : held) value = wrapped(value, storage);
    EXPECT_TRUE(holds(backend().round_to(put(storage, held), type, {}), storage, want)) << type;
  }
}

TEST_P(PrimitiveSuite, RoundToGivesEachNarrowFloatsValues) {
  struct Case {
    DType type;
    Rounding rounding;
    Numbers values;
    Numbers want;
  };
  using enum DType;
  using enum Rounding::Mode;
  const Rounding saturate{.saturate = true};
  const Numbers powers{1, 1.25, 1.5, 0x1p-127, 0x1.8p-127, 0, 0x1.8p127, kNan};
  const std::vector<Case> cases{
      {Float16, {}, {2049, 2051, 65519, 65520, kNan}, {2048, 2052, 65504, kInf, kNan}},
      {Float16, {}, {0x1p-25, 0x1.01p-25, 0x3p-25, -1e-9}, {0, 0x1p-24, 0x1p-23, -0.0}},
      {BFloat16, {}, {257, 259, 0x1.FFp127, -kInf}, {256, 260, kInf, -kInf}},
      {BFloat16, {}, {0x1p-133, 0x1p-134, -0x3p-134}, {0x1p-133, 0, -0x1p-132}},
      {Float8E4M3FN, {}, {17, 19, 464, 465, kInf, 0x3p-11}, {16, 20, 448, kNan, kNan, 0x1p-9}},
      {Float8E4M3FN, saturate, {465, -kInf, kNan}, {448, -448, kNan}},
      {Float8E4M3FNUZ, {}, {247, 248, -0.0, -1e-9, 0x1p-10}, {240, kNan, 0, 0, 0x1p-10}},
      {Float8E4M3FNUZ, saturate, {248, -1e9}, {240, -240}},
      {Float8E5M2, {}, {9, 11, 61439, 61440, 0x1p-16}, {8, 12, 57344, kInf, 0x1p-16}},
      {Float8E5M2, saturate, {61440, -kInf}, {57344, -57344}},
      {Float8E5M2FNUZ, {}, {61440, -0.0, 0x1p-17}, {kNan, 0, 0x1p-17}},
      {Float8E5M2FNUZ, saturate, {61440, -1e9}, {57344, -57344}},
      {Float4E2M1, {}, {0.25, 0.75, 2.5, 5, 7, -kInf}, {0, 1, 2, 4, 6, -6}},
      {Float8E8M0, {true, Up}, powers, {1, 2, 2, 0x1p-127, 0x1p-126, 0x1p-127, 0x1p127, kNan}},
      {Float8E8M0, {false, Down}, powers, {1, 1, 1, 0x1p-127, 0x1p-127, kNan, kNan, kNan}},
      {Float8E8M0, {false, Nearest}, powers, {1, 1, 2, 0x1p-127, 0x1p-126, kNan, kNan, kNan}},
  };
  for_each(float_storages(), [&](DType storage) {
    for (const auto& [type, rounding, values, want] : cases) {
      const auto is_held = [&](Number x) { return std::isnan(x) || rounded(x, storage) == x; };
      if (is_narrow_float(storage) && !std::ranges::all_of(values, is_held)) continue;
      EXPECT_TRUE(
          holds(backend().round_to(put(storage, values), type, rounding), storage, want, kExact))
          << type;
    }
  });
}

TEST_P(PrimitiveSuite, RoundToAgreesWithTheHostInEveryBinade) {
  Numbers values{0, -0.0, kInf, -kInf, kNan};
  for (int exponent = -149; exponent <= 127; ++exponent) {
    // A tie for each width of mantissa, its neighbours, and the top of the binade.
    for (const int bits : {0, 1, 2, 3, 7, 10}) {
      const Number tie = 1 + std::ldexp(Number{1}, -bits - 1);
      for (const Number mantissa : {tie, -tie - 0x1p-23L, tie - 0x1p-23L, 3 - tie}) {
        values.push_back(rounded(std::ldexp(mantissa, exponent), DType::Float32));
      }
    }
  }
  const DType storage = storage_of(DType::Float32);
  const Array x = put(storage, values);
  for (const DType type : all_dtypes()) {
    if (!is_narrow_float(type)) continue;
    for (const Rounding rounding : {Rounding{}, Rounding{true, Rounding::Mode::Nearest}}) {
      Numbers want = values;
      for (Number& value : want) value = round_to_float(value, type, rounding);
      EXPECT_TRUE(holds(backend().round_to(x, type, rounding), storage, want, kExact)) << type;
    }
  }
}

}  // namespace
}  // namespace parity::suite
