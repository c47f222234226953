#include "vulkan/queue.h"

#include <atomic>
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
// A GPU of 100 GFLOPS takes a sixth of a second over this, and watchdogs allow two.
constexpr int64_t kMaxPendingWork = int64_t{1} << 33;
// An upload of up to this size travels inside the command buffer.
constexpr size_t kMaxInlineBytes = 4096;
constexpr uint64_t kIdleBytesToKeep = 256 << 20;

constexpr const char* kLostEarlier = "the Vulkan device was lost in earlier work";

using Stage = vk::PipelineStageFlagBits;
using Access = vk::AccessFlagBits;

class DeviceQueue final : public Queue, public std::enable_shared_from_this<DeviceQueue> {
 public:
  DeviceQueue(int position, bool validate)
      : position_(position),
        validates_(validate),
        context_(position, validate),
        memory_(context_.instance(), context_.physical_device(), context_.device()),
        pipelines_(context_) {
    const vk::Device device = context_.device();
    queue_ = device.getQueue(context_.queue_family(), 0);
    fence_ = device.createFenceUnique({});
    pool_ = device.createCommandPoolUnique({.flags = vk::CommandPoolCreateFlagBits::eTransient,
                                            .queueFamilyIndex = context_.queue_family()});
    commands_ = device.allocateCommandBuffers({.commandPool = *pool_, .commandBufferCount = 1})[0];
  }

  bool is_broken() const { return is_broken_; }
  const Context& context() const override { return context_; }
  const DeviceInfo& device_info() const override { return context_.info(); }
  bool has(Feature feature) const override { return context_.has(feature); }
  std::shared_ptr<Queue> successor() override {
    return is_broken() ? open(position_, validates_) : shared_from_this();
  }
  std::set<std::string_view> shaders_run() const override {
    const std::scoped_lock lock(mutex_);
    return pipelines_.shaders();
  }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    // Commands that fill and update a buffer work in whole words, as do reads of 1-byte bools.
    bytes = (bytes + 3) / 4 * 4;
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
      next_command(static_cast<int64_t>(target.bytes))
          .fillBuffer(target.range.buffer, target.range.offset, target.bytes, word);
    });
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes) override {
    const MemoryPool::Range& range = own(buffer).range;
    exclusively([&] {
      if (bytes.size() <= kMaxInlineBytes && bytes.size() % 4 == 0) {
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

  void dispatch(const Kernel& kernel, const Parameters& parameters, int64_t groups,
                int64_t work) override {
    // The groups lie in rows, and each command takes as many rows as one submission may hold.
    const int64_t most_groups =
        std::max(kMaxPendingWork / work, ceil_div(groups, kMaxGroupsPerAxis));
    const int64_t rows = ceil_div(groups, std::min(most_groups, kMaxGroupsPerAxis));
    const int64_t width = ceil_div(groups, rows);
    const int64_t most_rows = most_groups / width;
    exclusively([&] {
      const vk::Pipeline pipeline = pipelines_.get(kernel);
      for (int64_t row = 0; row < rows; row += most_rows) {
        const int64_t height = std::min(most_rows, rows - row);
        next_command(width * height * work).bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
        commands_.pushConstants(pipelines_.layout(), vk::ShaderStageFlagBits::eCompute, 0,
                                sizeof(parameters), parameters.data());
        commands_.dispatchBase(0, row, 0, width, height, 1);
      }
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
    int64_t work = 0;
    uint64_t staged_bytes = 0;
  };

  const Allocation& own(const Buffer& buffer) const {
    const auto* allocation = dynamic_cast<const Allocation*>(&buffer);
    require(allocation == nullptr || !allocation->owner->is_broken(), kLostEarlier);
    require(allocation != nullptr && allocation->owner.get() == this,
            "the array belongs to another backend or device");
    return *allocation;
  }

  template <class Work>
  void exclusively(const Work& work) {
    const std::scoped_lock lock(mutex_);
    require(!is_broken_, kLostEarlier);
    try {
      work();
    } catch (const vk::SystemError& error) {
      if (error.code() == vk::Result::eErrorDeviceLost) is_broken_ = true;
      fail_with(error);
    }
  }

  void barrier(vk::PipelineStageFlags stages, vk::AccessFlags access) {
    const vk::MemoryBarrier memory{.srcAccessMask = Access::eShaderWrite | Access::eTransferWrite,
                                   .dstAccessMask = access};
    commands_.pipelineBarrier(Stage::eComputeShader | Stage::eTransfer, stages, {}, memory, {}, {});
  }

  // Makes way for one command, which starts once all earlier ones have finished.
  vk::CommandBuffer next_command(int64_t work = 0) {
    if (pending_.commands >= kMaxPendingCommands || pending_.work + work > kMaxPendingWork)
      submit();
    pending_.work += work;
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

  int position_;
  bool validates_;
  Context context_;
  MemoryPool memory_;
  Pipelines pipelines_;
  vk::Queue queue_;
  vk::UniqueFence fence_;
  vk::UniqueCommandPool pool_;
  vk::CommandBuffer commands_;
  Pending pending_;
  std::atomic<bool> is_broken_ = false;
  mutable std::mutex mutex_;
};

struct OpenQueues {
  std::recursive_mutex mutex;
  std::map<std::pair<int, bool>, std::weak_ptr<DeviceQueue>> by_choice;
  // Those that took the place of a lost one, until their users come for them.
  std::vector<std::shared_ptr<Queue>> spares;
};

OpenQueues& open_queues() {
  static OpenQueues queues;
  return queues;
}

}  // namespace

std::shared_ptr<Queue> Queue::open(int device, bool validate) try {
  const std::scoped_lock lock(open_queues().mutex);
  std::weak_ptr<DeviceQueue>& known = open_queues().by_choice[{device, validate}];
  std::shared_ptr<DeviceQueue> queue = known.lock();
  if (!queue || queue->is_broken()) known = queue = std::make_shared<DeviceQueue>(device, validate);
  std::erase(open_queues().spares, queue);
  return queue;
} catch (const vk::SystemError& error) {
  fail_with(error);
}

bool Queue::recover_lost_devices() try {
  const std::scoped_lock lock(open_queues().mutex);
  for (const auto& [choice, known] : open_queues().by_choice) {
    const std::shared_ptr<DeviceQueue> lost = known.lock();
    if (!lost || !lost->is_broken()) continue;
    const std::shared_ptr<Queue> queue = open_queues().spares.emplace_back(lost->successor());
    std::array<std::byte, 4> word{};
    queue->read(*queue->allocate(word.size()), 0, word);
  }
  return true;
} catch (const Error&) {
  return false;
}

std::vector<DeviceInfo> Queue::list_devices() try {
  return Context::list_devices();
} catch (const vk::SystemError& error) {
  fail_with(error);
}

}  // namespace parity::vulkan
