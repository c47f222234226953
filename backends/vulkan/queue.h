#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <span>

#include "core/primitives.h"
#include "vulkan/kernel.h"
#include "vulkan/storage.h"

namespace parity::vulkan {

class Context;

// A device's memory, and the commands that work on it. Commands take effect in order. They are
// submitted when the host reads, or when too many are pending. Safe to share between threads.
class Queue {
 public:
  // All callers that ask for the same device get the same queue, for as long as one holds it.
  static std::shared_ptr<Queue> open(int device, bool validate);
  static std::vector<DeviceInfo> list_devices();
  // Opens each device that was lost again, and tries it. False if this process cannot have it back.
  static bool recover_lost_devices();

  virtual ~Queue() = default;

  virtual const Context& context() const = 0;
  virtual const DeviceInfo& device_info() const = 0;
  virtual bool has(Feature feature) const = 0;
  // Itself, or after its device was lost, a new queue on that device.
  virtual std::shared_ptr<Queue> successor() = 0;
  virtual std::set<std::string_view> shaders_run() const = 0;

  // The buffer keeps the queue alive.
  virtual std::shared_ptr<Buffer> allocate(uint64_t bytes) = 0;
  virtual uint64_t address_of(const Buffer& buffer) const = 0;

  virtual void fill(const Buffer& buffer, uint32_t word) = 0;
  virtual void write(const Buffer& buffer, std::span<const std::byte> bytes) = 0;
  virtual void read(const Buffer& buffer, uint64_t offset, std::span<std::byte> bytes) = 0;
  // Runs at least `groups` workgroups. A shader must ignore the surplus. `work` is that of one
  // group, in about the time of a multiply-add.
  virtual void dispatch(const Kernel& kernel, const Parameters& parameters, int64_t groups,
                        int64_t work) = 0;
};

}  // namespace parity::vulkan
