#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/value.h"
#include "core/workspace.h"

namespace parity {

// An immutable tensor in a workspace, with its ONNX type. Copies are cheap.
// "core/math.h" has the operations.
class Tensor {
 public:
  // Whether every element is known to be a value of the logical type. In wider storage,
  // arithmetic leaves values that are not.
  enum class Fit : uint8_t { Exact, Unrounded };

  // An empty array has no buffer.
  Tensor(Workspace& workspace, DType type, Array array, Fit fit = Fit::Unrounded);
  // Keeps `host` as the host's copy, and uploads it when a primitive first needs it.
  Tensor(Workspace& workspace, HostTensor host, Fit fit = Fit::Exact);

  Workspace& workspace() const { return *state_->workspace; }
  DType type() const { return state_->type; }
  const Shape& shape() const { return state_->shape; }
  int64_t rank() const { return std::ssize(shape()); }
  int64_t size() const { return state_->size; }
  // Counts from the back when negative, and throws when out of range.
  int64_t dim(int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }
  Fit fit() const { return state_->fit; }
  // Whether one is a copy of the other, and not just equal to it.
  bool is(const Tensor& other) const { return state_ == other.state_; }

  const Array& array() const;
  // Null when the tensor was computed by primitives.
  const HostTensor* host_copy() const { return state_->host ? &*state_->host : nullptr; }
  // Whether the workspace's tape follows this tensor, and the tensor as a new variable on that
  // tape.
  bool is_recorded() const;
  Tensor watched() const;

  // The same type and exactness over other elements: the result of moving data.
  Tensor holding(Array array) const { return {workspace(), type(), std::move(array), fit()}; }
  // The same for `array`, which shows this tensor's own buffer.
  Tensor viewing(Array array) const;
  // Rounded or wrapped to the logical type. The interpreter does this after each node.
  Tensor rounded() const;
  // The same values, in `storage`.
  Tensor stored_as(DType storage) const;
  // Row-major with no gaps.
  Tensor dense() const;
  // Dense, and in a buffer of its own.
  Tensor materialized() const;
  Tensor on(Workspace& other) const;
  // What the workspace holds, in its storage type.
  HostTensor download() const;

 private:
  struct State {
    Workspace* workspace;
    DType type;
    Shape shape;
    int64_t size;
    Fit fit;
    std::optional<HostTensor> host;
    std::optional<Array> array;
    bool is_view = false;
  };

  std::shared_ptr<State> state_;
};

using Tensors = std::vector<Tensor>;
using Value = BasicValue<Tensor>;
using Values = std::vector<Value>;

}  // namespace parity
