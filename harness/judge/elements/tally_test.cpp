#include "judge/elements/tally.h"

#include <gtest/gtest.h>

#include <limits>
#include <random>

namespace parity {
namespace {

constexpr int64_t kCount = 9 * kChunkSize + 5;

HostTensor floats(const std::vector<float>& values) {
  return HostTensor::of(DType::Float32, {std::ssize(values)}, values);
}

// The same values in f64 storage are judged one at a time.
void expect_same_as_singly(const HostTensor& got, const HostTensor& want, const ElementRule& rule) {
  const ElementErrors fast = compare_elements(got, want, rule);
  const ElementErrors slow = compare_elements(got.stored_as(DType::Float64), want, rule);
  EXPECT_EQ(fast.wrong, slow.wrong);
  EXPECT_EQ(fast.non_finite, slow.non_finite);
  EXPECT_EQ(fast.worst_ratio, slow.worst_ratio);
  EXPECT_EQ(fast.histogram, slow.histogram);
  ASSERT_EQ(fast.worst.size(), slow.worst.size());
  for (size_t i = 0; i < fast.worst.size(); ++i)
    EXPECT_EQ(fast.worst[i].index, slow.worst[i].index);
}

TEST(Tally, AgreesWithJudgingEachElement) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const float largest_error : {1e-7F, 1e-4F, 1.1e-3F, 10.0F}) {
    for (const float odd_one : {0.0F, -kInfinity, std::numeric_limits<float>::quiet_NaN()}) {
      std::mt19937 random(kCount);
      std::uniform_real_distribution<float> unit(-1, 1);
      std::vector<float> want(kCount);
      std::vector<float> got(kCount);
      for (int64_t i = 0; i < kCount; ++i) {
        want[i] = i % 7 == 0 ? 0 : unit(random);
        got[i] = want[i] * (1 + largest_error * unit(random));
      }
      got[kChunkSize] = want[kChunkSize] = odd_one;
      got[3 * kChunkSize - 1] = odd_one;
      want[5 * kChunkSize + 2] = odd_one;
      expect_same_as_singly(floats(got), floats(want), Accuracy());
      expect_same_as_singly(floats(got), floats(want), Accuracy{.is_exact = true});

      TensorBounds bounds{.shape = {kCount}, .reach = std::vector<double>(kCount, 1e-3)};
      bounds.reach[7 * kChunkSize + 1] = std::abs(odd_one);
      ElementRule bounded(Accuracy{});
      bounded.bounds = &bounds;
      for (const DType type : {DType::Float32, DType::Float16})
        expect_same_as_singly(floats(got).with_type(type), floats(want).with_type(type), bounded);
    }
  }
}

TEST(Tally, FindsOneWrongElementAnywhere) {
  const std::vector<float> want(kCount, 1);
  for (const int64_t position : {int64_t{0}, kChunkSize - 1, kChunkSize + 3, kCount - 1}) {
    std::vector<float> got(kCount, 1.0001F);
    got[position] = 1.002F;
    const ElementErrors errors = compare_elements(floats(got), floats(want), Accuracy());
    ASSERT_EQ(errors.wrong, 1);
    EXPECT_EQ(errors.worst.front().index, Ints{position});
  }
}

}  // namespace
}  // namespace parity
