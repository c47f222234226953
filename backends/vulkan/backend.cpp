#include "vulkan/backend.h"

#include "vulkan/context.h"
#include "vulkan/primitives.h"
#include "vulkan/shader_code.h"

namespace parity {
namespace vulkan {

VulkanPrimitives::VulkanPrimitives(Gpu gpu, bool uses_tiles, const StorageTypes& storage)
    : gpu_(std::move(gpu)), uses_tiles_(uses_tiles), storage_types_(storage) {}

Array VulkanPrimitives::upload(const HostTensor& host) {
  const auto is_held_so = [&](DType type) { return storage_types_.of(type) == host.storage(); };
  require<Unsupported>(std::ranges::any_of(all_dtypes(), is_held_so), "the Vulkan backend has no ",
                       short_name_of(host.storage()), " storage");
  return gpu_.upload(host);
}

HostTensor VulkanPrimitives::download(const Array& x) {
  HostTensor host(x.storage, x.storage, x.shape());
  gpu_.queue().read(*x.buffer, x.layout.offset * byte_width(x.storage), host.bytes());
  return host;
}

Array VulkanPrimitives::iota(int64_t count) {
  Array result = gpu_.allocate(storage_types_.of(DType::Int64), {count});
  Launch(gpu_, "iota").size(result.storage).address(result).ints({count}).run(count);
  return result;
}

Array VulkanPrimitives::assemble(const Shape& shape, const std::vector<Piece>& pieces) {
  Array result = gpu_.allocate(pieces.front().source.storage, shape);
  int64_t covered = 0;
  for (const Piece& piece : pieces) covered += element_count(piece.source.shape());
  if (covered < element_count(shape)) gpu_.queue().fill(*result.buffer, 0);
  for (const Piece& piece : pieces) {
    copy_into(gpu_, piece.source, viewed(result, SliceView{piece.region}));
  }
  return result;
}

}  // namespace vulkan

std::unique_ptr<Primitives> make_vulkan_primitives(const VulkanOptions& options) {
  const auto queue = vulkan::Queue::open(options.device.value_or(0), options.validate);
  for (const vulkan::StorageOption& option : vulkan::storage_options()) {
    for (const vulkan::Feature feature : option.features) {
      require<Unsupported>(!options.native_types.contains(option.type) || queue->has(feature),
                           option.type, "=", short_name_of(option.native), " needs the feature ",
                           name_of(feature), ", which ", queue->device_info().name, " lacks");
    }
  }
  return std::make_unique<vulkan::VulkanPrimitives>(
      vulkan::Gpu(queue, options.primitives.poison), options.uses_tiles,
      vulkan::storage_types_with(options.native_types));
}

std::vector<DeviceInfo> vulkan_devices() { return vulkan::Queue::list_devices(); }

void share_software_device() { vulkan::share_lavapipe(); }

bool recover_vulkan_devices() { return vulkan::Queue::recover_lost_devices(); }

std::set<std::string_view> vulkan_shaders_not_run() {
  std::set<std::string_view> names;
  for (const vulkan::Shader& shader : vulkan::all_shaders()) names.insert(shader.name);
  for (const std::string_view name : vulkan::Queue::open(0, false)->shaders_run())
    names.erase(name);
  return names;
}

}  // namespace parity
