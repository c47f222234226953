#include "vulkan/backend.h"

#include "vulkan/primitives.h"

namespace parity {
namespace vulkan {

VulkanPrimitives::VulkanPrimitives(Gpu gpu, bool uses_tiles)
    : gpu_(std::move(gpu)), uses_tiles_(uses_tiles) {
  for (const DType type : all_dtypes()) {
    if (is_float(type)) storage_types_.set(type, DType::Float32);
    if (is_integer(type)) storage_types_.set(type, DType::Int32);
  }
  for (const DType type : {DType::UInt32, DType::UInt64, DType::Bool}) {
    storage_types_.set(type, DType::UInt32);
  }
}

HostTensor VulkanPrimitives::download(const Array& x) {
  HostTensor host(x.storage, x.storage, x.shape());
  gpu_.queue->read(*x.buffer, x.layout.offset * byte_width(x.storage), host.bytes());
  return host;
}

Array VulkanPrimitives::iota(int64_t count) {
  Array result = gpu_.allocate(DType::Int32, {count});
  Launch(gpu_, "iota").address(result).ints({count}).run(count);
  return result;
}

Array VulkanPrimitives::assemble(const Shape& shape, const std::vector<Piece>& pieces) {
  Array result = gpu_.allocate(pieces.front().source.storage, shape);
  int64_t covered = 0;
  for (const Piece& piece : pieces) covered += element_count(piece.source.shape());
  if (covered < element_count(shape)) gpu_.queue->fill(*result.buffer, 0);
  for (const Piece& piece : pieces) {
    copy_into(gpu_, piece.source, viewed(result, SliceView{piece.region}));
  }
  return result;
}

}  // namespace vulkan

std::unique_ptr<Primitives> make_vulkan_primitives(const VulkanOptions& options) {
  return std::make_unique<vulkan::VulkanPrimitives>(
      vulkan::Gpu{vulkan::Queue::open(options.device.value_or(0), options.validate),
                  options.primitives.poison},
      options.uses_tiles);
}

std::vector<DeviceInfo> vulkan_devices() { return vulkan::Queue::list_devices(); }

}  // namespace parity
