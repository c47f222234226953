#pragma once

#include "core/primitives.h"
#include "vulkan/launch.h"

namespace parity::vulkan {

// The methods are defined by group: backend.cpp has the data primitives, then elementwise.cpp,
// along_axis.cpp, indexing.cpp and linear.cpp.
class VulkanPrimitives final : public Primitives {
 public:
  VulkanPrimitives(Gpu gpu, bool uses_tiles, const StorageTypes& storage);

  DeviceInfo device_info() const override { return gpu_.queue().device_info(); }
  const StorageTypes& storage_types() const override { return storage_types_; }

  Array upload(const HostTensor& host) override;
  HostTensor download(const Array& x) override;
  Array iota(int64_t count) override;
  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override;

  Array cast(const Array& x, DType storage) override;
  Array bit_cast(const Array& x, DType storage) override;
  Array round_to(const Array& x, DType type, Rounding rounding) override;
  Array unary(UnaryOp op, const Array& x) override;
  Array binary(BinaryOp op, const Array& a, const Array& b) override;
  Array compare(CompareOp op, const Array& a, const Array& b) override;
  Array select(const Array& condition, const Array& if_true, const Array& if_false) override;

  Array reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array scan(ReduceOp op, const Array& x, int64_t axis) override;
  Array argsort(const Array& x, int64_t axis, bool descending) override;

  Array gather(const Array& x, const Array& indices, int64_t axis) override;
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override;

  Array matmul(const Array& a, const Array& b) override;
  Array unfold(const Array& x, const Window& window, Scalar padding) override;
  Array fold(const Array& columns, const Window& window) override;
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override;

 private:
  // Adds up dense partial results of shape [parts, elements], and gives the sum `shape`.
  Array sum_of_parts(const Array& parts, const Shape& shape);
  // Work that takes several passes keeps its partial results in f32, so that it rounds once.
  static bool is_half(const Array& x) { return x.storage == DType::Float16; }
  Array as_single(const Array& x) { return cast(x, DType::Float32); }
  Array as_half(const Array& x) { return cast(x, DType::Float16); }
  // From the 32-bit positions that shaders work with.
  Array as_indices(const Array& positions);

  Gpu gpu_;
  bool uses_tiles_;
  StorageTypes storage_types_;
};

}  // namespace parity::vulkan
