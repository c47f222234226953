#include "vulkan/float_controls.h"

#include <gmock/gmock.h>

namespace parity::vulkan {
namespace {

TEST(FloatControls, AreSetForEveryWidthThatTheDeviceTiesTogether) {
  using enum vk::ShaderFloatControlsIndependence;
  using testing::ElementsAre;
  constexpr WidthSupport kEvery{vk::True, vk::True, vk::True};
  EXPECT_THAT(widths_for_mode(64, eAll, kEvery), ElementsAre(64));
  EXPECT_THAT(widths_for_mode(32, e32BitOnly, kEvery), ElementsAre(32));
  EXPECT_THAT(widths_for_mode(64, e32BitOnly, kEvery), ElementsAre(16, 64));
  EXPECT_THAT(widths_for_mode(32, eNone, kEvery), ElementsAre(16, 32, 64));
  EXPECT_THAT(widths_for_mode(32, eNone, {vk::False, vk::True, vk::True}), ElementsAre());
}

}  // namespace
}  // namespace parity::vulkan
