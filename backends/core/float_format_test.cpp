#include "core/float_format.h"

#include <gtest/gtest.h>

#include <cmath>

namespace parity {
namespace {

constexpr Rounding kSaturating{.saturate = true};

TEST(FloatFormat, RoundsTiesToEven) {
  EXPECT_EQ(round_to_float(2049, DType::Float16), 2048);
  EXPECT_EQ(round_to_float(2051, DType::Float16), 2052);
  EXPECT_EQ(round_to_float(257, DType::BFloat16), 256);
  EXPECT_EQ(round_to_float(2.5, DType::Float4E2M1), 2);
  EXPECT_EQ(round_to_float(0x1p-25, DType::Float16), 0);
}

TEST(FloatFormat, RoundsADoubleOnce) {
  // In f32 this would first become the tie 2049, and then round down.
  EXPECT_EQ(round_to_float(2049 + 0x1p-30, DType::Float16), 2050);
}

TEST(FloatFormat, OverflowFollowsTheType) {
  EXPECT_EQ(round_to_float(65519, DType::Float16), 65504);
  EXPECT_EQ(round_to_float(65520, DType::Float16), INFINITY);
  EXPECT_TRUE(std::isnan(round_to_float(500, DType::Float8E4M3FN)));
  EXPECT_EQ(round_to_float(500, DType::Float8E4M3FN, kSaturating), 448);
  EXPECT_EQ(round_to_float(-INFINITY, DType::Float8E5M2, kSaturating), -57344);
  EXPECT_EQ(round_to_float(100, DType::Float4E2M1), 6);
}

TEST(FloatFormat, PowersOfTwoFollowTheRoundingMode) {
  EXPECT_EQ(round_to_float(5, DType::Float8E8M0, {true, Rounding::Mode::Up}), 8);
  EXPECT_EQ(round_to_float(7, DType::Float8E8M0, {true, Rounding::Mode::Down}), 4);
  EXPECT_EQ(round_to_float(6, DType::Float8E8M0, {true, Rounding::Mode::Nearest}), 8);
}

TEST(FloatFormat, DecodesKnownBits) {
  EXPECT_EQ(decode_float(0x3C00, DType::Float16), 1);
  EXPECT_EQ(decode_float(0x0001, DType::Float16), 0x1p-24F);
  EXPECT_EQ(decode_float(0xFC00, DType::Float16), -INFINITY);
  EXPECT_EQ(decode_float(0xC040, DType::BFloat16), -3);
  EXPECT_EQ(decode_float(0x7E, DType::Float8E4M3FN), 448);
  EXPECT_TRUE(std::isnan(decode_float(0x80, DType::Float8E5M2FNUZ)));
}

TEST(FloatFormat, ALastPlaceIsTheGapToTheNextFloat) {
  for (const double value : {0.0, 5e-324, 2e-308, 3e-308, 1e-292, 1.0, 1.5, 1e308})
    EXPECT_EQ(unit_in_last_place(-value, DType::Float64), std::nextafter(value, INFINITY) - value);
  for (const float value : {0.0F, 1e-45F, 2e-38F, 1.0F, 3e38F})
    EXPECT_EQ(unit_in_last_place(value, DType::Float32), std::nextafter(value, INFINITY) - value);
}

TEST(FloatFormat, EveryNumberEncodesToItsOwnBits) {
  for (const DType type : all_dtypes()) {
    if (!is_narrow_float(type)) continue;
    for (uint32_t bits = 0; bits < 1U << bit_width(type); ++bits) {
      const float value = decode_float(bits, type);
      if (std::isnan(value)) continue;
      ASSERT_EQ(encode_float(value, type), bits) << type << " " << value;
    }
  }
}

}  // namespace
}  // namespace parity
