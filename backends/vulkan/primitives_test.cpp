#include "primitive_suite/suite.h"
#include "vulkan/backend.h"

namespace {

auto with_native(const std::set<parity::DType>& types) {
  return [=] { return parity::make_vulkan_primitives({.validate = true, .native_types = types}); };
}

}  // namespace

PARITY_PRIMITIVE_SUITE(Vulkan, with_native({}));
PARITY_PRIMITIVE_SUITE(VulkanI64, with_native({DType::Int64}));
PARITY_PRIMITIVE_SUITE(VulkanF64, with_native({DType::Float64}));
PARITY_PRIMITIVE_SUITE(VulkanF16, with_native({DType::Float16}));
PARITY_PRIMITIVE_SUITE(VulkanU8, with_native({DType::Bool}));
PARITY_PRIMITIVE_SUITE(VulkanNative,
                       with_native({DType::Int64, DType::Float64, DType::Float16, DType::Bool}));
