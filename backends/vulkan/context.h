#pragma once

// Parts of Vulkan-Hpp that cost compile time and are not used.
#define VULKAN_HPP_DISPATCH_LOADER_DYNAMIC 0
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR

#include <memory>
#include <vector>
#include <vulkan/vulkan.hpp>

#include "core/error.h"
#include "core/primitives.h"
#include "vulkan/storage.h"

namespace parity::vulkan {

class ValidationLog;

// A Vulkan instance, and one device with a compute queue.
class Context {
 public:
  static std::vector<DeviceInfo> list_devices();

  // `position` is in list_devices().
  Context(int position, bool validate);
  ~Context();

  vk::Instance instance() const { return *instance_; }
  vk::PhysicalDevice physical_device() const { return physical_device_; }
  vk::Device device() const { return *device_; }
  uint32_t queue_family() const { return queue_family_; }
  const DeviceInfo& info() const { return info_; }
  const vk::PhysicalDeviceFloatControlsProperties& float_controls() const {
    return float_controls_;
  }
  uint64_t max_allocation_bytes() const { return max_allocation_bytes_; }
  bool has(Feature feature) const { return features_.at(static_cast<size_t>(feature)) == vk::True; }

  // Throws what the validation layer has said since the last call, if anything.
  void check_validation() const;

 private:
  vk::UniqueInstance instance_;
  std::unique_ptr<ValidationLog> validation_;
  vk::PhysicalDevice physical_device_;
  vk::UniqueDevice device_;
  uint32_t queue_family_ = 0;
  DeviceInfo info_;
  vk::PhysicalDeviceFloatControlsProperties float_controls_;
  uint64_t max_allocation_bytes_ = 0;
  std::array<vk::Bool32, 4> features_{};
};

// Throws an Error that puts Vulkan-Hpp's exception in plain words.
[[noreturn]] void fail_with(const vk::SystemError& error);

// Adds the bundled lavapipe to the drivers of this process for good, unless the user chose others.
void share_lavapipe();

}  // namespace parity::vulkan
