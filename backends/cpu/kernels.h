#pragma once

#include <cmath>
#include <memory>

#include "core/packed_product.h"
#include "cpu/chain.h"

namespace parity::cpu {

struct HostBuffer final : Buffer {
  std::shared_ptr<std::byte[]> bytes;
};

// The array's first element.
template <class T>
T* data(const Array& x) {
  return reinterpret_cast<T*>(static_cast<HostBuffer&>(*x.buffer).bytes.get()) + x.layout.offset;
}

// Calls `visitor` with a zero of the storage's C++ type.
template <class Visitor>
auto visit_storage(DType storage, const Visitor& visitor) {
  switch (storage) {
    case DType::Float32:
      return visitor(float{});
    case DType::Float64:
      return visitor(double{});
    case DType::Int64:
      return visitor(int64_t{});
    case DType::UInt64:
      return visitor(uint64_t{});
    case DType::Bool:
      return visitor(uint8_t{});
    default:
      fail("cpu has no ", storage, " storage");
  }
}

class Kernels final : public Primitives, public PackedWeights {
 public:
  explicit Kernels(const PrimitiveOptions& options);

  DeviceInfo device_info() const override;
  const StorageTypes& storage_types() const override { return storage_types_; }

  // data.cpp
  Array upload(const HostTensor& host) override;
  HostTensor download(const Array& x) override;
  Array iota(int64_t count) override;
  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override;
  Array cast(const Array& x, DType storage) override;
  Array bit_cast(const Array& x, DType storage) override;
  Array round_to(const Array& x, DType type, Rounding rounding) override;

  // elementwise.cpp
  Array unary(UnaryOp op, const Array& x) override;
  Array binary(BinaryOp op, const Array& a, const Array& b) override;
  Array compare(CompareOp op, const Array& a, const Array& b) override;
  Array select(const Array& condition, const Array& if_true, const Array& if_false) override;

  // along_axis.cpp
  Array reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array scan(ReduceOp op, const Array& x, int64_t axis) override;
  Array argsort(const Array& x, int64_t axis, bool descending) override;

  // indexing.cpp
  Array gather(const Array& x, const Array& indices, int64_t axis) override;
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override;

  // matmul.cpp
  Array matmul(const Array& a, const Array& b) override;

  // packed.cpp
  Array unpack(const PackedMatrix& b) override;
  Array multiply_packed(const Array& a, const PackedMatrix& b);

  // chain.cpp
  Array run(const Chain& chain);

  // windows.cpp
  Array unfold(const Array& x, const Window& window, Scalar padding) override;
  Array fold(const Array& columns, const Window& window) override;
  // An f32 reduction over unfold()'s taps, without its columns. Empty where that does not pay.
  std::optional<Array> pool(ReduceOp op, const Array& x, const Window& window, Scalar padding);

  // convolution.cpp
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override;

 private:
  Array allocate(DType storage, const Shape& shape) const;
  Array allocate_zeros(DType storage, const Shape& shape) const;
  Array copy(const Array& x);
  Array dense(const Array& x) { return x.layout.is_dense() ? x : copy(x); }

  PrimitiveOptions options_;
  StorageTypes storage_types_;
};

}  // namespace parity::cpu
