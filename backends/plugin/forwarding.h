#pragma once

#include <memory>
#include <utility>

#include "core/primitives.h"

namespace parity {

// Hands every primitive to another backend. Derive from it to bring kernels up one at a time.
class ForwardingPrimitives : public Primitives {
 public:
  explicit ForwardingPrimitives(std::unique_ptr<Primitives> inner) : inner_(std::move(inner)) {}

  DeviceInfo device_info() const override { return inner_->device_info(); }
  const StorageTypes& storage_types() const override { return inner_->storage_types(); }
  Array upload(const HostTensor& host) override { return inner_->upload(host); }
  HostTensor download(const Array& x) override { return inner_->download(x); }
  Array view(const Array& x, const View& view) override { return inner_->view(x, view); }
  Array iota(int64_t count) override { return inner_->iota(count); }
  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override {
    return inner_->assemble(shape, pieces);
  }
  Array cast(const Array& x, DType storage) override { return inner_->cast(x, storage); }
  Array bit_cast(const Array& x, DType storage) override { return inner_->bit_cast(x, storage); }
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    return inner_->round_to(x, type, rounding);
  }
  Array unary(UnaryOp op, const Array& x) override { return inner_->unary(op, x); }
  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    return inner_->binary(op, a, b);
  }
  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return inner_->compare(op, a, b);
  }
  Array select(const Array& condition, const Array& if_true, const Array& if_false) override {
    return inner_->select(condition, if_true, if_false);
  }
  Array reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return inner_->reduce(op, x, axis);
  }
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return inner_->arg_reduce(op, x, axis);
  }
  Array scan(ReduceOp op, const Array& x, int64_t axis) override {
    return inner_->scan(op, x, axis);
  }
  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return inner_->argsort(x, axis, descending);
  }
  Array gather(const Array& x, const Array& indices, int64_t axis) override {
    return inner_->gather(x, indices, axis);
  }
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override {
    return inner_->scatter(op, x, indices, updates, axis);
  }
  Array matmul(const Array& a, const Array& b) override { return inner_->matmul(a, b); }
  Array unfold(const Array& x, const Window& window, Scalar padding) override {
    return inner_->unfold(x, window, padding);
  }
  Array fold(const Array& columns, const Window& window) override {
    return inner_->fold(columns, window);
  }
  // Override this to give nothing if every convolution should use your unfold and matmul.
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override {
    return inner_->convolve(x, filters, window);
  }

 private:
  std::unique_ptr<Primitives> inner_;
};

}  // namespace parity
