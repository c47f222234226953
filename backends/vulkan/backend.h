#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "core/primitives.h"

namespace parity {

struct VulkanOptions {
  PrimitiveOptions primitives;
  // A position in vulkan_devices(). The default is the first.
  std::optional<int> device;
  // Runs under the Khronos validation layer. A warning or error makes the next download throw.
  bool validate = false;
  // Without tiles, one invocation makes each element of a product: the baseline for speed.
  bool uses_tiles = true;
  // Those of "vulkan/storage.h"'s options that are to have their native storage.
  std::set<DType> native_types;
};

// Throws Error, with the cause, where the backend cannot start.
std::unique_ptr<Primitives> make_vulkan_primitives(const VulkanOptions& options);

// The devices that can run the backend: discrete GPUs, then integrated ones, then the rest.
std::vector<DeviceInfo> vulkan_devices();

// Lets other Vulkan programs in this process see the software device that comes with this one.
void share_software_device();

// Backends open a lost device again by themselves. False if that takes a new process.
bool recover_vulkan_devices();

// Of the first device, without validation, since its oldest living backend started.
std::set<std::string_view> vulkan_shaders_not_run();

}  // namespace parity
