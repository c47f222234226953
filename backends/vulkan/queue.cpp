#include "vulkan/queue.h"

#include <map>
#include <mutex>

#include "vulkan/context.h"
#include "vulkan/memory_pool.h"
#include "vulkan/pipelines.h"

namespace parity::vulkan {
namespace {

constexpr int64_t kMaxGroupsPerAxis = 65535;
// Short batches keep a driver's watchdog quiet, and bound the memory that commands take.
constexpr int kMaxPendingCommands = 1024;
constexpr int64_t kMaxPendingGroups = 1 << 22;
// An upload of up to this size travels inside the command buffer.
constexpr size_t kMaxInlineBytes = 4096;
constexpr uint64_t kIdleBytesToKeep = 256 << 20;

using Stage = vk::PipelineStageFlagBits;
using Access = vk::AccessFlagBits;

class DeviceQueue final : public Queue, public std::enable_shared_from_this<DeviceQueue> {
 public:
  DeviceQueue(int position, bool validate)
      : context_(position, validate),
        memory_(context_.instance(), context_.physical_device(), context_.device()),
        pipelines_(context_) {
    const vk::Device device = context_.device();
    queue_ = device.getQueue(context_.queue_family(), 0);
    fence_ = device.createFenceUnique({});
    pool_ = device.createCommandPoolUnique({.flags = vk::CommandPoolCreateFlagBits::eTransient,
                                            .queueFamilyIndex = context_.queue_family()});
    commands_ = device.allocateCommandBuffers({.commandPool = *pool_, .commandBufferCount = 1})[0];
  }

  bool is_broken() const {
    const std::scoped_lock lock(mutex_);
    return is_broken_;
  }
  const Context& context() const override { return context_; }
  const DeviceInfo& device_info() const override { return context_.info(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    require<Unsupported>(bytes <= context_.max_allocation_bytes(), "a tensor of ", bytes,
                         " bytes is past this device's limit of ", context_.max_allocation_bytes());
    std::optional<MemoryPool::Range> range;
    exclusively([&] {
      range = memory_.take(bytes);
      if (range) return;
      if (memory_.idle_bytes() > 0) submit(0);
      range = memory_.grow(bytes);
    });
    return std::make_shared<Allocation>(shared_from_this(), *range, bytes);
  }

  uint64_t address_of(const Buffer& buffer) const override { return own(buffer).range.address; }

  void fill(const Buffer& buffer, uint32_t word) override {
    const Allocation& target = own(buffer);
    exclusively([&] {
      next_command().fillBuffer(target.range.buffer, target.range.offset, target.bytes, word);
    });
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes) override {
    const MemoryPool::Range& range = own(buffer).range;
    exclusively([&] {
      if (bytes.size() <= kMaxInlineBytes) {
        next_command().updateBuffer(range.buffer, range.offset, bytes.size(), bytes.data());
        return;
      }
      for (uint64_t done = 0; done < bytes.size();) {
        const auto [start, size] = begin_transfer(bytes.size() - done);
        memory_.write_staging(start, bytes.subspan(done, size));
        commands_.copyBuffer(memory_.staging_buffer(), range.buffer,
                             vk::BufferCopy{start, range.offset + done, size});
        done += size;
      }
    });
  }

  void read(const Buffer& buffer, uint64_t offset, std::span<std::byte> bytes) override {
    const MemoryPool::Range& range = own(buffer).range;
    exclusively([&] {
      for (uint64_t done = 0; done < bytes.size();) {
        const auto [start, size] = begin_transfer(bytes.size() - done);
        commands_.copyBuffer(range.buffer, memory_.staging_buffer(),
                             vk::BufferCopy{range.offset + offset + done, start, size});
        barrier(Stage::eHost, Access::eHostRead);
        submit();
        memory_.read_staging(start, bytes.subspan(done, size));
        done += size;
      }
      context_.check_validation();
    });
  }

  void dispatch(const Kernel& kernel, const Parameters& parameters, int64_t groups) override {
    exclusively([&] {
      const vk::Pipeline pipeline = pipelines_.get(kernel);
      next_command().bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
      commands_.pushConstants(pipelines_.layout(), vk::ShaderStageFlagBits::eCompute, 0,
                              sizeof(parameters), parameters.data());
      const int64_t rows = ceil_div(groups, kMaxGroupsPerAxis);
      commands_.dispatch(ceil_div(groups, rows), rows, 1);
      pending_.groups += groups;
    });
  }

 private:
  struct Allocation final : Buffer {
    Allocation(std::shared_ptr<DeviceQueue> owner, const MemoryPool::Range& range, uint64_t bytes)
        : owner(std::move(owner)), range(range), bytes(bytes) {}
    ~Allocation() override {
      const std::scoped_lock lock(owner->mutex_);
      MemoryPool::give_back(range);
    }

    std::shared_ptr<DeviceQueue> owner;
    MemoryPool::Range range;
    uint64_t bytes;
  };

  struct Pending {
    int commands = 0;
    int64_t groups = 0;
    uint64_t staged_bytes = 0;
  };

  const Allocation& own(const Buffer& buffer) const {
    const auto* allocation = dynamic_cast<const Allocation*>(&buffer);
    require(allocation != nullptr && allocation->owner.get() == this,
            "the array belongs to another backend or device");
    return *allocation;
  }

  template <class Work>
  void exclusively(const Work& work) {
    const std::scoped_lock lock(mutex_);
    require(!is_broken_, "the Vulkan device was lost in earlier work");
    try {
      work();
    } catch (const vk::SystemError& error) {
      fail_with(error);
    }
  }

  void barrier(vk::PipelineStageFlags stages, vk::AccessFlags access) {
    const vk::MemoryBarrier memory{.srcAccessMask = Access::eShaderWrite | Access::eTransferWrite,
                                   .dstAccessMask = access};
    commands_.pipelineBarrier(Stage::eComputeShader | Stage::eTransfer, stages, {}, memory, {}, {});
  }

  // Makes way for one command, which starts once all earlier ones have finished.
  vk::CommandBuffer next_command() {
    if (pending_.commands >= kMaxPendingCommands || pending_.groups >= kMaxPendingGroups) submit();
    if (pending_.commands == 0) {
      commands_.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    }
    ++pending_.commands;
    barrier(Stage::eComputeShader | Stage::eTransfer, Access::eShaderRead | Access::eShaderWrite |
                                                          Access::eTransferRead |
                                                          Access::eTransferWrite);
    return commands_;
  }

  // Makes way for one copy, and gives the start and size of its part of the staging buffer.
  std::pair<uint64_t, uint64_t> begin_transfer(uint64_t bytes_left) {
    const uint64_t size = std::min(bytes_left, memory_.staging_size());
    if (pending_.staged_bytes + size > memory_.staging_size()) submit();
    next_command();
    return {std::exchange(pending_.staged_bytes, pending_.staged_bytes + size), size};
  }

  // Runs what is pending, and waits for it.
  void submit(uint64_t idle_bytes_to_keep = kIdleBytesToKeep) {
    if (pending_.commands > 0) {
      // If a step throws, arrays that were already handed out will never be filled.
      is_broken_ = true;
      const vk::Device device = context_.device();
      commands_.end();
      queue_.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &commands_},
                    *fence_);
      require(device.waitForFences(*fence_, vk::True, UINT64_MAX) == vk::Result::eSuccess,
              "the Vulkan device stopped answering");
      device.resetFences(*fence_);
      device.resetCommandPool(*pool_);
      pending_ = {};
      is_broken_ = false;
    }
    memory_.trim(idle_bytes_to_keep);
  }

  Context context_;
  MemoryPool memory_;
  Pipelines pipelines_;
  vk::Queue queue_;
  vk::UniqueFence fence_;
  vk::UniqueCommandPool pool_;
  vk::CommandBuffer commands_;
  Pending pending_;
  bool is_broken_ = false;
  mutable std::mutex mutex_;
};

}  // namespace

std::shared_ptr<Queue> Queue::open(int device, bool validate) try {
  static std::mutex mutex;
  static std::map<std::pair<int, bool>, std::weak_ptr<DeviceQueue>> queues;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<DeviceQueue>& known = queues[{device, validate}];
  std::shared_ptr<DeviceQueue> queue = known.lock();
  if (!queue || queue->is_broken()) known = queue = std::make_shared<DeviceQueue>(device, validate);
  return queue;
} catch (const vk::SystemError& error) {
  fail_with(error);
}

std::vector<DeviceInfo> Queue::list_devices() try {
  return Context::list_devices();
} catch (const vk::SystemError& error) {
  fail_with(error);
}

}  // namespace parity::vulkan
