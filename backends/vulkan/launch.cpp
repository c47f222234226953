#include "vulkan/launch.h"

#include <bit>
#include <functional>
#include <numeric>

namespace parity::vulkan {
namespace {

constexpr int64_t kElementBytes = 4;
// A driver may work out an element's byte offset as a signed 32-bit number.
constexpr int64_t kMaxBufferElements = (int64_t{1} << 31) / kElementBytes;
constexpr uint32_t kPoison = 0xDEADBEEF;

// As in shaders/common.glsl.
uint32_t type_code(DType storage) {
  if (storage == DType::Float32) return 0;
  if (storage == DType::Int32) return 1;
  require<Unsupported>(storage == DType::UInt32, "the Vulkan backend has no ",
                       short_name_of(storage), " storage");
  return 2;
}

// A kernel may add axes of size 1 past the rank that element_count() allows.
int64_t product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Array unfilled(Queue& queue, DType storage, const Shape& shape) {
  type_code(storage);
  const int64_t count = product(shape);
  require<Unsupported>(count <= kMaxBufferElements, "shape ", shape, " has more than the ",
                       kMaxBufferElements, " elements that the Vulkan backend can index");
  return {queue.allocate(count * kElementBytes), storage, Layout::dense(shape)};
}

std::vector<Layout> collapse_over(const Shape& shape, const std::vector<Array>& arrays) {
  std::vector<Layout> layouts;
  layouts.reserve(arrays.size());
  for (const Array& x : arrays) layouts.push_back(apply_view(x.layout, BroadcastView{shape}));
  return collapse(layouts);
}

// The multiplier that quotient() in shaders/common.glsl takes for this divisor.
uint32_t reciprocal(uint64_t divisor) {
  return ((std::bit_ceil(divisor) - divisor) << 32) / divisor + 1;
}

Ints padded_to_walk_rank(Ints values, int64_t padding) {
  values.insert(values.begin(), kWalkRank - values.size(), padding);
  return values;
}

}  // namespace

Array Gpu::allocate(DType storage, const Shape& shape) const {
  Array result = unfilled(*queue, storage, shape);
  if (poison) queue->fill(*result.buffer, kPoison);
  return result;
}

Array Gpu::upload(const HostTensor& host) const {
  Array result = unfilled(*queue, host.storage(), host.shape());
  queue->write(*result.buffer, host.bytes());
  return result;
}

Array Gpu::upload_table(const Ints& values) const {
  const HostTensor table(DType::Int32, DType::Int32, {std::ssize(values)});
  std::ranges::transform(values, table.elements<int32_t>().begin(), checked_index);
  return upload(table);
}

Walk::Walk(const Gpu& gpu, const Shape& shape, std::vector<Array> arrays)
    : arrays_(std::move(arrays)), collapsed_(collapse_over(shape, arrays_)) {
  if (collapsed_.front().shape.size() <= kWalkRank) return;
  for (Array& x : arrays_) {
    if (!x.layout.is_dense()) x = dense_copy(gpu, x);
  }
  collapsed_ = collapse_over(shape, arrays_);
}

int64_t Walk::count() const { return product(collapsed_.front().shape); }

Launch& Launch::type(DType storage) {
  kernel_.type = type_code(storage);
  return *this;
}

Launch& Launch::walk(const Walk& walk) {
  const Shape shape = padded_to_walk_rank(walk.collapsed_.front().shape, 1);
  ints({walk.count()});
  for (size_t axis = 1; axis < kWalkRank; ++axis) ints({shape[axis]}).word(reciprocal(shape[axis]));
  for (size_t i = 0; i < walk.arrays_.size(); ++i) {
    const Layout& layout = walk.collapsed_[i];
    address(walk.arrays_[i]).ints({layout.offset});
    for (const int64_t stride : padded_to_walk_rank(layout.strides, 0)) ints({stride});
  }
  return *this;
}

Launch& Launch::address(const Array& x) {
  buffers_.push_back(x.buffer);
  const uint64_t address = queue_.address_of(*x.buffer);
  return word(address).word(address >> 32);
}

Launch& Launch::ints(std::initializer_list<int64_t> values) {
  for (const int64_t value : values) word(checked_index(value));
  return *this;
}

Launch& Launch::word(uint32_t bits) {
  parameters_.at(size_++) = bits;
  return *this;
}

void Launch::run(int64_t invocations) {
  run_groups(ceil_div(checked_index(invocations), kGroupSize));
}

void Launch::run_groups(int64_t groups) {
  queue_.dispatch(kernel_, parameters_, checked_index(groups));
}

int32_t checked_index(int64_t value) {
  require<Unsupported>(std::in_range<int32_t>(value), "a size or offset of ", value,
                       " is past the Vulkan backend's 32-bit indexing");
  return static_cast<int32_t>(value);
}

uint32_t bits_of(Scalar value, DType storage) {
  if (storage == DType::Float32) return std::bit_cast<uint32_t>(value.as<float>());
  return storage == DType::Int32 ? value.as<int32_t>() : value.as<uint32_t>();
}

void copy_into(const Gpu& gpu, const Array& source, const Array& target) {
  const std::vector<Layout> layouts = collapse({source.layout, target.layout});
  const Shape& shape = layouts.front().shape;
  const int64_t count = product(shape);
  if (shape.size() <= kWalkRank) {
    Launch(gpu, "copy").walk(Walk(gpu, source.shape(), {source, target})).run(count);
    return;
  }
  Ints axes;
  for (size_t axis = shape.size(); axis-- > 0;) {
    axes.insert(axes.end(), {shape[axis], layouts[0].strides[axis], layouts[1].strides[axis]});
  }
  Launch(gpu, "copy_any_rank")
      .address(source)
      .address(target)
      .address(gpu.upload_table(axes))
      .ints({count, std::ssize(shape), source.layout.offset, target.layout.offset})
      .run(count);
}

Array dense_copy(const Gpu& gpu, const Array& x) {
  Array result = gpu.allocate(x.storage, x.shape());
  copy_into(gpu, x, result);
  return result;
}

}  // namespace parity::vulkan
