#pragma once

#include <vk_mem_alloc.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace parity::vulkan {

// Device-local memory, handed out as ranges of a few large buffers, and one staging buffer.
// Commands run in order, so a range can be handed out again while its last user is still pending.
class MemoryPool {
 public:
  struct Range {
    VkBuffer buffer;
    uint64_t offset;
    uint64_t address;
    VmaVirtualBlock block;
    VmaVirtualAllocation allocation;
  };

  MemoryPool(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device);
  ~MemoryPool();

  // From the buffers that the pool already has.
  std::optional<Range> take(uint64_t bytes);
  // From a new buffer. Throws where the device has no room.
  Range grow(uint64_t bytes);
  static void give_back(const Range& range);

  uint64_t idle_bytes() const;
  // Frees buffers with no range in use. No command may be pending.
  void trim(uint64_t idle_bytes_to_keep);

  VkBuffer staging_buffer() const;
  uint64_t staging_size() const;
  void write_staging(uint64_t offset, std::span<const std::byte> bytes);
  void read_staging(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  class Block;

  std::unique_ptr<VmaAllocator_T, decltype(&vmaDestroyAllocator)> allocator_;
  std::unique_ptr<Block> staging_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace parity::vulkan
