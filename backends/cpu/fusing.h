#pragma once

#include "core/packed_product.h"
#include "cpu/chain.h"
#include "cpu/kernels.h"

namespace parity::cpu {

// The plain kernels, but an elementwise result or an unfolded window is made only when something
// else needs it. Until then it can take in the next step. Any result can still be read.
class Fusing final : public Primitives, public PackedWeights, public PackedProducts {
 public:
  Fusing(const PrimitiveOptions& options, int64_t fewest_elements)
      : plain_(options), fewest_elements_(fewest_elements) {}

  DeviceInfo device_info() const override { return plain_.device_info(); }
  const StorageTypes& storage_types() const override { return plain_.storage_types(); }

  Array unary(UnaryOp op, const Array& x) override;
  Array binary(BinaryOp op, const Array& a, const Array& b) override;
  Array unfold(const Array& x, const Window& window, Scalar padding) override;
  Array reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override;

  Array unpack(const PackedMatrix& b) override { return plain_.unpack(b); }
  Array multiply_packed(const Array& a, const PackedMatrix& b) override {
    return plain_.multiply_packed(made(a), b);
  }
  Array upload(const HostTensor& host) override { return plain_.upload(host); }
  HostTensor download(const Array& x) override { return plain_.download(made(x)); }
  Array view(const Array& x, const View& view) override { return plain_.view(made(x), view); }
  Array iota(int64_t count) override { return plain_.iota(count); }
  Array cast(const Array& x, DType storage) override { return plain_.cast(made(x), storage); }
  Array bit_cast(const Array& x, DType storage) override {
    return plain_.bit_cast(made(x), storage);
  }
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    return plain_.round_to(made(x), type, rounding);
  }
  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return plain_.compare(op, made(a), made(b));
  }
  Array select(const Array& condition, const Array& if_true, const Array& if_false) override {
    return plain_.select(condition, made(if_true), made(if_false));
  }
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return plain_.arg_reduce(op, made(x), axis);
  }
  Array scan(ReduceOp op, const Array& x, int64_t axis) override {
    return plain_.scan(op, made(x), axis);
  }
  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return plain_.argsort(made(x), axis, descending);
  }
  Array gather(const Array& x, const Array& indices, int64_t axis) override {
    return plain_.gather(made(x), indices, axis);
  }
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override {
    return plain_.scatter(op, made(x), indices, made(updates), axis);
  }
  Array matmul(const Array& a, const Array& b) override { return plain_.matmul(made(a), made(b)); }
  Array fold(const Array& columns, const Window& window) override {
    return plain_.fold(made(columns), window);
  }
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override {
    return plain_.convolve(made(x), made(filters), window);
  }

 private:
  bool is_worth_deferring(DType storage, const Shape& shape) const;
  // The array with its elements in memory.
  const Array& made(const Array& x);
  // One that ends in `x`, and has room for another step. Empty if `x` suits none.
  std::optional<Chain> chain_to(const Array& x);

  Kernels plain_;
  int64_t fewest_elements_;
};

}  // namespace parity::cpu
