#include <gmock/gmock.h>

#include "cases/case.h"
#include "execution/registry.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

// A shader that no case reaches could be broken on some driver, and every run would still pass.
TEST(BundledModels, RunEveryVulkanShader) {
  const auto backend = start_backend(parse_backend("vulkan"));
  for (const CaseRef& ref :
       discover_cases({fs::path(ONNX_PARITY_BUNDLE) / "models"}, ONNX_PARITY_BUNDLE)) {
    const Case test = load_case(ref, {});
    backend->prepare(test.model)->run(test.data_sets.front().inputs);
  }
  EXPECT_THAT(vulkan_shaders_not_run(), testing::IsEmpty());
}

}  // namespace
}  // namespace parity
