#include "vulkan/memory_pool.h"

#include <algorithm>

#include "core/error.h"

namespace parity::vulkan {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint64_t kBlockBytes = 64 * kMebibyte;
constexpr uint64_t kStagingBytes = 16 * kMebibyte;
constexpr uint64_t kAlignment = 64;

void check(VkResult result, const char* action) {
  require(result == VK_SUCCESS, "cannot ", action, ": Vulkan error ", static_cast<int>(result));
}

VmaAllocator create_allocator(VkInstance instance, VkPhysicalDevice physical_device,
                              VkDevice device) {
  const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                    .physicalDevice = physical_device,
                                    .device = device,
                                    .instance = instance,
                                    .vulkanApiVersion = VK_API_VERSION_1_2};
  VmaAllocator allocator = nullptr;
  check(vmaCreateAllocator(&info, &allocator), "create the memory allocator");
  return allocator;
}

}  // namespace

// One buffer, and the record of which ranges of it are in use.
class MemoryPool::Block {
 public:
  enum class Use : uint8_t { Arrays, Staging };

  Block(VmaAllocator allocator, uint64_t size, Use use) : allocator_(allocator), size_(size) {
    const VmaVirtualBlockCreateInfo ranges_info{.size = size};
    VmaVirtualBlock ranges = nullptr;
    check(vmaCreateVirtualBlock(&ranges_info, &ranges), "track a block of memory");
    ranges_.reset(ranges);

    VkBufferCreateInfo buffer_info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VmaAllocationCreateInfo memory_info{.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
                                        .usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE};
    if (use == Use::Staging) {
      buffer_info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
      memory_info.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
      memory_info.flags |=
          VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT | VMA_ALLOCATION_CREATE_MAPPED_BIT;
    }
    const VkResult result = vmaCreateBufferWithAlignment(allocator, &buffer_info, &memory_info,
                                                         kAlignment, &buffer_, &memory_, nullptr);
    require(result != VK_ERROR_OUT_OF_DEVICE_MEMORY && result != VK_ERROR_OUT_OF_HOST_MEMORY,
            "the Vulkan device is out of memory: it has no room for ", size / kMebibyte,
            " MiB more");
    check(result, "create a buffer");
    if (use == Use::Staging) return;

    VmaAllocatorInfo owner;
    vmaGetAllocatorInfo(allocator, &owner);
    const VkBufferDeviceAddressInfo address_info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer_};
    address_ = vkGetBufferDeviceAddress(owner.device, &address_info);
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { vmaDestroyBuffer(allocator_, buffer_, memory_); }

  VkBuffer buffer() const { return buffer_; }
  VmaAllocation memory() const { return memory_; }
  uint64_t size() const { return size_; }
  bool is_idle() const { return vmaIsVirtualBlockEmpty(ranges_.get()) == VK_TRUE; }

  std::optional<Range> take(uint64_t bytes) {
    const VmaVirtualAllocationCreateInfo info{.size = bytes, .alignment = kAlignment};
    Range range{.buffer = buffer_, .block = ranges_.get()};
    if (vmaVirtualAllocate(range.block, &info, &range.allocation, &range.offset) != VK_SUCCESS) {
      return std::nullopt;
    }
    range.address = address_ + range.offset;
    return range;
  }

 private:
  VmaAllocator allocator_;
  uint64_t size_;
  std::unique_ptr<VmaVirtualBlock_T, decltype(&vmaDestroyVirtualBlock)> ranges_{
      nullptr, vmaDestroyVirtualBlock};
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VmaAllocation memory_ = nullptr;
  uint64_t address_ = 0;
};

MemoryPool::MemoryPool(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device)
    : allocator_(create_allocator(instance, physical_device, device), vmaDestroyAllocator),
      staging_(std::make_unique<Block>(allocator_.get(), kStagingBytes, Block::Use::Staging)) {}

MemoryPool::~MemoryPool() = default;

std::optional<MemoryPool::Range> MemoryPool::take(uint64_t bytes) {
  for (const auto& block : blocks_) {
    // A small array must not keep an outsize block alive.
    if (block->size() > std::max(kBlockBytes, 4 * bytes)) continue;
    if (const auto range = block->take(bytes)) return range;
  }
  return std::nullopt;
}

MemoryPool::Range MemoryPool::grow(uint64_t bytes) {
  const uint64_t size = std::max(kBlockBytes, bytes);
  blocks_.push_back(std::make_unique<Block>(allocator_.get(), size, Block::Use::Arrays));
  return blocks_.back()->take(bytes).value();
}

void MemoryPool::give_back(const Range& range) { vmaVirtualFree(range.block, range.allocation); }

uint64_t MemoryPool::idle_bytes() const {
  uint64_t bytes = 0;
  for (const auto& block : blocks_) bytes += block->is_idle() ? block->size() : 0;
  return bytes;
}

void MemoryPool::trim(uint64_t idle_bytes_to_keep) {
  uint64_t idle = 0;
  std::erase_if(blocks_, [&](const auto& block) {
    if (!block->is_idle()) return false;
    idle += block->size();
    return idle > idle_bytes_to_keep;
  });
}

VkBuffer MemoryPool::staging_buffer() const { return staging_->buffer(); }
uint64_t MemoryPool::staging_size() const { return staging_->size(); }

void MemoryPool::write_staging(uint64_t offset, std::span<const std::byte> bytes) {
  check(vmaCopyMemoryToAllocation(allocator_.get(), bytes.data(), staging_->memory(), offset,
                                  bytes.size()),
        "write to the staging buffer");
}

void MemoryPool::read_staging(uint64_t offset, std::span<std::byte> bytes) const {
  check(vmaCopyAllocationToMemory(allocator_.get(), staging_->memory(), offset, bytes.data(),
                                  bytes.size()),
        "read from the staging buffer");
}

}  // namespace parity::vulkan
