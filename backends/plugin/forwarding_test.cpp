#include "plugin/forwarding.h"

#include <gmock/gmock.h>

#include "cpu/cpu.h"

namespace parity {
namespace {

// The compiler demands every other primitive, but this one has a default that declines.
TEST(ForwardingPrimitives, ForwardsConvolve) {
  ForwardingPrimitives forwarding(make_cpu_primitives());
  const auto floats = [&](const Shape& shape, const std::vector<float>& values) {
    return forwarding.upload(HostTensor::of(DType::Float32, shape, values));
  };
  const Window window{{3}, {2}, {2}, {1}, {1}, {0}};
  const std::optional<Array> y = forwarding.convolve(floats({1, 2, 3}, {1, 2, 3, 4, 5, 6}),
                                                     floats({2, 1, 2}, {1, 1, 10, 0}), window);
  ASSERT_TRUE(y.has_value());
  EXPECT_THAT(forwarding.download(*y).values<float>(), testing::ElementsAre(3, 5, 40, 50));
}

}  // namespace
}  // namespace parity
