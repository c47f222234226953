#include "judge/elements/closeness.h"

#include <gmock/gmock.h>

#include "judge/elements/picture.h"

namespace parity {
namespace {

HostTensor floats(const Shape& shape, const std::vector<float>& values) {
  return HostTensor::of(DType::Float32, shape, values);
}

TEST(Closeness, AnErrorOfATenthIs20Decibels) {
  const Closeness found = closeness(floats({2}, {3, 4.5}), floats({2}, {3, 4}));
  EXPECT_NEAR(found.sqnr, 20, 1e-9);
  EXPECT_NEAR(found.cosine, 27 / (5 * std::hypot(3, 4.5)), 1e-12);
  EXPECT_EQ(found.largest_error, 0.5);
}

TEST(Closeness, AMaskOnBothSidesHidesNoError) {
  EXPECT_NEAR(closeness(floats({3}, {3, 4.5, -3e38F}), floats({3}, {3, 4, -3e38F})).sqnr, 20, 1e-9);
}

TEST(Closeness, ANanOrAnotherShapeIsAsFarAsCanBe) {
  for (const HostTensor& got : {floats({2}, {NAN, 4}), floats({1, 2}, {3, 4})}) {
    const Closeness found = closeness(got, floats({2}, {3, 4}), 1);
    EXPECT_EQ(found.sqnr, -INFINITY);
    EXPECT_EQ(found.top_k, std::nullopt);
  }
}

TEST(Closeness, TopKCountsEachRowAndForgivesTies) {
  const HostTensor want = floats({2, 3}, {1, 2, 3, 5, 5, 0});
  EXPECT_EQ(closeness(floats({2, 3}, {3, 2, 1, 4, 6, 0}), want, 1).top_k, 0.5);
  EXPECT_EQ(closeness(floats({2, 3}, {3, 2, 1, 4, 6, 0}), want, 2).top_k, 0.75);
}

TEST(Closeness, TopKCountsNoTieInPlaceOfAMissedWinner) {
  const HostTensor want = floats({6}, {0, 0, 0, 0, 0, 1});
  EXPECT_EQ(closeness(floats({6}, {1, 0, 0, 0, 0, 0}), want, 3).top_k, 0);
  EXPECT_EQ(closeness(floats({6}, {0, 0, 0, 0, 0, 0}), want, 3).top_k, 0);
  EXPECT_EQ(closeness(floats({6}, {0, 0, 0, 0.1, 0.1, 0.8}), want, 3).top_k, 1);
}

TEST(Closeness, IntegersThatADoubleCannotTellApartDiffer) {
  const auto one = [](int64_t value) { return HostTensor::of(DType::Int64, {1}, Ints{value}); };
  const Closeness found = closeness(one(INT64_MAX), one(INT64_MAX - 1));
  EXPECT_FALSE(found.is_exact());
  EXPECT_EQ(found.top_k, 0);
}

TEST(Picture, TheHeatMapShowsWhereAndHowFar) {
  const HostTensor want = floats({2, 3}, {1, 1, 1, 1, 1, 1});
  const Picture picture = picture_of(floats({2, 3}, {1, 1.05F, 1, 1, 9, NAN}), want, 128).value();
  EXPECT_EQ(picture.heat, "07009x");
  EXPECT_EQ(picture.got_non_finite, 1);
  EXPECT_EQ(picture.want.front(), 6);
  EXPECT_EQ(picture.got.back(), 1);
}

TEST(Picture, OneWrongElementSurvivesPooling) {
  std::vector<float> values(10'000, 1);
  const HostTensor want = floats({100, 100}, values);
  values.back() = 9;
  const Picture picture = picture_of(floats({100, 100}, values), want, 128).value();
  EXPECT_LE(picture.heat.size(), 128);
  EXPECT_EQ(picture.heat.find_first_not_of('0'), picture.heat.size() - 1);
}

}  // namespace
}  // namespace parity
