#include "vulkan/backend.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "vulkan/context.h"
#include "vulkan/launch.h"

namespace parity {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Array put(Primitives& gpu, const std::vector<int32_t>& values) {
  return gpu.upload(HostTensor::of(DType::Int32, {std::ssize(values)}, values));
}

Ints get(Primitives& gpu, const Array& x) { return gpu.download(x).values<int64_t>(); }

// Starts the backend in a process of its own, with one variable set, and exits with the outcome.
[[noreturn]] void start_with(const char* variable, const char* value) {
  setenv(variable, value, 1);
  try {
    make_vulkan_primitives({.validate = true});
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
    std::_Exit(2);
  }
  std::_Exit(0);
}

TEST(VulkanBackend, DeclaresOnly32BitStorageByDefault) {
  const auto gpu = make_vulkan_primitives({});
  using enum DType;
  for (const auto& [type, storage] : std::vector<std::pair<DType, DType>>{{Float64, Float32},
                                                                          {Float8E8M0, Float32},
                                                                          {Int64, Int32},
                                                                          {UInt16, Int32},
                                                                          {UInt32, UInt32},
                                                                          {UInt64, UInt32},
                                                                          {Bool, UInt32}}) {
    EXPECT_EQ(gpu->storage_types().of(type), storage) << type;
  }
  EXPECT_THROW(gpu->upload(HostTensor(Float64, Float64, {1})), Unsupported);
}

TEST(VulkanBackend, NumbersItsDevicesAsItListsThem) {
  const std::vector<DeviceInfo> devices = vulkan_devices();
  ASSERT_FALSE(devices.empty());
  EXPECT_EQ(make_vulkan_primitives({})->device_info().name, devices.front().name);
  for (int i = 0; i < std::ssize(devices); ++i) {
    EXPECT_EQ(make_vulkan_primitives({.device = i})->device_info().driver, devices[i].driver);
    if (devices[i].name.starts_with("llvmpipe")) {
      EXPECT_TRUE(devices[i].emulates_gpu);
    }
  }
  EXPECT_THAT([] { make_vulkan_primitives({.device = 99}); },
              ThrowsMessage<Error>(HasSubstr("no Vulkan device 99")));
}

TEST(VulkanBackendDeathTest, SaysWhyItCannotStart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(start_with("VK_DRIVER_FILES", "missing.json"), testing::ExitedWithCode(2),
              "found no driver");
  EXPECT_EXIT(start_with("VK_LAYER_PATH", "missing"), testing::ExitedWithCode(2),
              "needs the layer VK_LAYER_KHRONOS_validation");
}

TEST(VulkanBackend, ArraysOutliveTheirPrimitivesOnASharedDevice) {
  const Array x = make_vulkan_primitives({.validate = true})->iota(3);
  EXPECT_THAT(get(*make_vulkan_primitives({.validate = true}), x), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { make_vulkan_primitives({})->download(x); },
              ThrowsMessage<Error>(HasSubstr("another backend or device")));
}

TEST(VulkanBackend, ClampsIndicesThatTheCallerFailedToCheck) {
  const auto gpu = make_vulkan_primitives({.validate = true});
  const Array x = put(*gpu, {1, 2, 3});
  const Array wild = put(*gpu, {INT32_MAX, INT32_MIN});
  EXPECT_THAT(get(*gpu, gpu->gather(x, wild, 0)), ElementsAre(3, 1));
  EXPECT_THAT(get(*gpu, gpu->scatter(ScatterOp::Set, x, wild, put(*gpu, {8, 9}), 0)),
              ElementsAre(9, 2, 8));
}

TEST(VulkanBackend, PoisonHidesWhatReusedMemoryHeld) {
  const auto gpu = make_vulkan_primitives({.validate = true});
  for (const bool poison : {false, true}) {
    put(*gpu, {5, 5});
    const vulkan::Gpu same_device(vulkan::Queue::open(0, true), poison);
    const Ints unwritten = get(*gpu, same_device.allocate(DType::Int32, {2}));
    EXPECT_EQ(std::ranges::count(unwritten, 5), poison ? 0 : 2);
  }
}

TEST(VulkanBackend, AValidationMessageFailsTheNextDownload) {
  const auto gpu = make_vulkan_primitives({.validate = true});
  const Array x = gpu->iota(1);

  // Records two writes with no barrier between them, which are never submitted.
  const vulkan::Context& context = vulkan::Queue::open(0, true)->context();
  const vk::Device device = context.device();
  const auto buffer =
      device.createBufferUnique({.size = 4, .usage = vk::BufferUsageFlagBits::eTransferDst});
  const vk::MemoryRequirements needs = device.getBufferMemoryRequirements(*buffer);
  const auto memory = device.allocateMemoryUnique(
      {.allocationSize = needs.size,
       .memoryTypeIndex = static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))});
  device.bindBufferMemory(*buffer, *memory, 0);
  const auto pool = device.createCommandPoolUnique({.queueFamilyIndex = context.queue_family()});
  const vk::CommandBuffer commands =
      device.allocateCommandBuffers({.commandPool = *pool, .commandBufferCount = 1})[0];
  commands.begin(vk::CommandBufferBeginInfo{});
  commands.fillBuffer(*buffer, 0, 4, 1);
  commands.fillBuffer(*buffer, 0, 4, 2);

  EXPECT_THAT([&] { gpu->download(x); }, ThrowsMessage<Error>(HasSubstr("WRITE-AFTER-WRITE")));
  EXPECT_THAT(get(*gpu, x), ElementsAre(0));
}

TEST(VulkanBackend, NamesALostDeviceAndALackOfMemory) {
  EXPECT_THAT([] { vulkan::fail_with(vk::DeviceLostError("submit")); },
              ThrowsMessage<Error>(HasSubstr("device was lost")));
  EXPECT_THAT([] { vulkan::fail_with(vk::OutOfDeviceMemoryError("begin")); },
              ThrowsMessage<Error>(HasSubstr("ran out of memory")));
}

}  // namespace
}  // namespace parity
