#include "vulkan/launch.h"

#include <bit>
#include <functional>
#include <numeric>

namespace parity::vulkan {
namespace {

// A driver may work out an element's byte offset as a signed 32-bit number.
constexpr int64_t kMaxBufferBytes = int64_t{1} << 31;
constexpr uint32_t kPoison = 0xDEADBEEF;
// In multiply-adds: a trip to memory, and a 64-bit step on a GPU that is made for graphics.
constexpr int64_t kWorkPerLoad = 32;
constexpr int64_t kSlowdownAt64Bits = 32;

// A kernel may add axes of size 1 past the rank that element_count() allows.
int64_t product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Array unfilled(Queue& queue, DType storage, const Shape& shape) {
  const int64_t count = product(shape);
  // Positions take four bytes each, however small the elements.
  const int64_t most = kMaxBufferBytes / std::max(byte_width(storage), 4);
  require<Unsupported>(count <= most, "shape ", shape, " has more than the ", most,
                       " elements that the Vulkan backend can index");
  return {queue.allocate(count * byte_width(storage)), storage, Layout::dense(shape)};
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
  Array result = unfilled(queue(), storage, shape);
  if (poison_) queue_->fill(*result.buffer, kPoison);
  return result;
}

Array Gpu::upload(const HostTensor& host) const {
  Array result = unfilled(queue(), host.storage(), host.shape());
  queue_->write(*result.buffer, host.bytes());
  return result;
}

Array Gpu::upload_table(const Ints& values) const {
  // Lavapipe reads one row past the end of a loop over a table.
  constexpr int64_t kSpareWords = 16;
  const HostTensor table(DType::Int32, DType::Int32, {std::ssize(values) + kSpareWords});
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
  kernel_.type = element_type_of(storage);
  return size(storage);
}

Launch& Launch::size(DType storage) {
  kernel_.bytes = byte_width(storage);
  return result(storage);
}

Launch& Launch::result(DType storage) {
  kernel_.result_bytes = byte_width(storage);
  return *this;
}

Launch& Launch::other(DType storage) {
  kernel_.other_bytes = byte_width(storage);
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

Launch& Launch::element(Scalar value, DType storage) {
  uint64_t bits = is_signed_integer(storage) ? value.as<int64_t>() : value.as<uint64_t>();
  if (storage == DType::Float16) bits = encode_float(value.as<double>(), storage);
  if (storage == DType::Float32) bits = std::bit_cast<uint32_t>(value.as<float>());
  if (storage == DType::Float64) bits = std::bit_cast<uint64_t>(value.as<double>());
  if (storage == DType::Int32) bits = static_cast<uint32_t>(value.as<int32_t>());
  if (storage == DType::UInt32) bits = value.as<uint32_t>();
  return word(bits).word(bits >> 32);
}

void Launch::run(int64_t invocations, int64_t steps) {
  run_groups(ceil_div(checked_index(invocations), kGroupSize), kGroupSize * steps * kWorkPerLoad);
}

void Launch::run_groups(int64_t groups, int64_t steps) {
  queue_.dispatch(kernel_, parameters_, checked_index(groups),
                  steps * (kernel_.bytes == 8 ? kSlowdownAt64Bits : 1));
}

int32_t checked_index(int64_t value) {
  require<Unsupported>(std::in_range<int32_t>(value), "a size or offset of ", value,
                       " is past the Vulkan backend's 32-bit indexing");
  return static_cast<int32_t>(value);
}

ElementType element_type_of(DType storage) {
  if (is_float(storage)) return ElementType::Float;
  return is_signed_integer(storage) ? ElementType::Int : ElementType::Uint;
}

void copy_into(const Gpu& gpu, const Array& source, const Array& target) {
  const std::vector<Layout> layouts = collapse({source.layout, target.layout});
  const Shape& shape = layouts.front().shape;
  const int64_t count = product(shape);
  if (shape.size() <= kWalkRank) {
    Launch(gpu, "copy")
        .size(source.storage)
        .walk(Walk(gpu, source.shape(), {source, target}))
        .run(count);
    return;
  }
  Ints axes;
  for (size_t axis = shape.size(); axis-- > 0;) {
    axes.insert(axes.end(), {shape[axis], layouts[0].strides[axis], layouts[1].strides[axis]});
  }
  Launch(gpu, "copy_any_rank")
      .size(source.storage)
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
