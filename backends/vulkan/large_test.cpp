#include <gtest/gtest.h>

#include "vulkan/backend.h"

// Sizes past the limits of a binding, of a dispatch, and of one invocation's loops.
namespace parity {
namespace {

// Far more than 65,535 loop iterations.
constexpr int64_t kLong = 300'000;

class VulkanLarge : public testing::Test {
 protected:
  static void SetUpTestSuite() { gpu = make_vulkan_primitives({.validate = true}); }
  static void TearDownTestSuite() { gpu.reset(); }

  template <class T>
  static Array filled(const Shape& shape, T value) {
    const HostTensor one = HostTensor::of<T>(dtype_of<T>(), Shape(shape.size(), 1), {value});
    return gpu->view(gpu->upload(one), BroadcastView{shape});
  }

  static Array reshaped(const Array& x, const Shape& shape) {
    return gpu->view(x, ReshapeView{shape});
  }

  static Array flipped(const Array& x) {
    return gpu->view(x, SliceView{{{x.shape()[0] - 1, x.shape()[0], -1}}});
  }

  static double last_of(const Array& x) {
    const int64_t count = element_count(x.shape());
    const Array last = gpu->view(reshaped(x, {count}), SliceView{{{count - 1, 1}}});
    return gpu->download(last).at(0).as<double>();
  }

  // Whether element i of an i32 array is first + i * step.
  static testing::AssertionResult counts(const Array& x, int64_t first, int64_t step) {
    const HostTensor host = gpu->download(x);
    const int32_t* values = host.elements<int32_t>().data();
    for (int64_t i = 0, size = host.size(); i < size; ++i) {
      if (values[i] == first + i * step) continue;
      return testing::AssertionFailure() << "element " << i << " is " << values[i];
    }
    return testing::AssertionSuccess();
  }

  static inline std::unique_ptr<Primitives> gpu;
};

TEST_F(VulkanLarge, ATensorPasses128MiBAnd65535Groups) {
  constexpr int64_t kCount = (1 << 25) + 1001;
  const Array uploaded = gpu->upload(gpu->download(gpu->iota(kCount)));
  EXPECT_TRUE(counts(gpu->unary(UnaryOp::Neg, flipped(uploaded)), 1 - kCount, 1));
}

TEST_F(VulkanLarge, FloatSumsOfTensOfMillionsStayAccurate) {
  constexpr int64_t kCount = 40'000'000;
  EXPECT_NEAR(last_of(gpu->reduce(ReduceOp::Sum, filled({kCount}, 0.1F), 0)), kCount / 10.0, 4);
}

TEST_F(VulkanLarge, LongReductionsReachTheEnd) {
  constexpr int64_t kCount = 9'000'001;  // Past 65,535 elements for each invocation of one group.
  const Array x = gpu->iota(kCount);
  EXPECT_EQ(last_of(gpu->reduce(ReduceOp::Max, x, 0)), kCount - 1);
  EXPECT_EQ(last_of(gpu->arg_reduce(ReduceOp::Min, flipped(x), 0)), kCount - 1);
  const Array columns = reshaped(gpu->iota(2 * kLong), {kLong, 2});
  EXPECT_TRUE(counts(gpu->reduce(ReduceOp::Max, columns, 0), 2 * kLong - 2, 1));
}

TEST_F(VulkanLarge, LongScansReachTheEnd) {
  EXPECT_TRUE(counts(gpu->scan(ReduceOp::Sum, filled({10 * kLong}, 3), 0), 3, 3));
  EXPECT_NEAR(last_of(gpu->scan(ReduceOp::Sum, filled({10 * kLong}, 0.1F), 0)), kLong, 0.5);
}

TEST_F(VulkanLarge, LongSortsReachTheEnd) {
  EXPECT_TRUE(counts(gpu->argsort(gpu->iota(kLong), 0, true), kLong - 1, -1));
}

TEST_F(VulkanLarge, OneTargetTakesEveryUpdate) {
  const auto scatter = [](ScatterOp op, const Array& updates) {
    return last_of(gpu->scatter(op, filled({1}, 7), filled({kLong}, 0), updates, 0));
  };
  EXPECT_EQ(scatter(ScatterOp::Add, filled({kLong}, 2)), 7 + 2 * kLong);
  EXPECT_EQ(scatter(ScatterOp::Set, gpu->iota(kLong)), kLong - 1);
}

TEST_F(VulkanLarge, MatmulTakesALongK) {
  EXPECT_NEAR(last_of(gpu->matmul(filled({1, kLong}, 0.1F), filled({kLong, 1}, 1.0F))),
              kLong / 10.0, 0.05);
  EXPECT_TRUE(counts(gpu->matmul(filled({32, 70'000}, 2), filled({70'000, 32}, 3)), 420'000, 0));
}

TEST_F(VulkanLarge, ADispatchThatIsSplitByWorkReachesEveryElement) {
  constexpr int64_t kCount = 17'000'001;  // Of the costliest op, just over one submission's worth.
  EXPECT_TRUE(counts(gpu->binary(BinaryOp::Pow, gpu->iota(kCount), filled({kCount}, 1)), 0, 1));
}

TEST_F(VulkanLarge, WindowsMayBeLong) {
  const Window whole{{kLong}, {kLong}, {1}, {1}, {1}, {0}};
  const Array columns = gpu->unfold(reshaped(gpu->iota(kLong), {1, 1, kLong}), whole, 0);
  EXPECT_TRUE(counts(columns, 0, 1));
  EXPECT_TRUE(counts(gpu->fold(columns, whole), 0, 1));

  // The one input position is read by a different tap at each of 200 x 200 window positions.
  const Window padded{{1, 1}, {200, 200}, {200, 200}, {1, 1}, {1, 1}, {199, 199}};
  EXPECT_EQ(last_of(gpu->fold(filled({1, 1, 40'000, 40'000}, 1), padded)), 40'000);
}

TEST_F(VulkanLarge, SizesPast32BitIndexingAreUnsupported) {
  EXPECT_THROW(gpu->iota(int64_t{1} << 30), Unsupported);
  EXPECT_THROW(gpu->reduce(ReduceOp::Sum, filled({int64_t{1} << 31}, 1), 0), Unsupported);
  const Window far{{1}, {1}, {2}, {int64_t{1} << 32}, {1}, {0}};
  EXPECT_THROW(gpu->unfold(filled({1, 1, 1}, 1), far, 0), Unsupported);
  EXPECT_TRUE(counts(gpu->iota(3), 0, 1));
}

}  // namespace
}  // namespace parity
