#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

#include "core/primitives.h"
#include "vulkan/queue.h"

// What every kernel is built from: arrays on the device, walks over them, and launches.
namespace parity::vulkan {

using uint = uint32_t;
#include "vulkan/shaders/sizes.glsl"

// A device, as one set of primitives uses it.
class Gpu {
 public:
  Gpu(std::shared_ptr<Queue> queue, bool poison) : queue_(std::move(queue)), poison_(poison) {}

  // Losing the device costs only the arrays that were on it.
  Queue& queue() const { return *(queue_ = queue_->successor()); }

  // A dense array for a kernel to fill.
  Array allocate(DType storage, const Shape& shape) const;
  Array upload(const HostTensor& host) const;
  // For parameters that may not fit the push constants.
  Array upload_table(const Ints& values) const;

 private:
  mutable std::shared_ptr<Queue> queue_;
  bool poison_;
};

// Visits the positions of a shape in row-major order, in each of some arrays at once.
// An array stays at 0 on any axis where its size is not the shape's.
class Walk {
 public:
  // A shader follows at most kWalkRank axes. Arrays that need more are copied to dense ones.
  Walk(const Gpu& gpu, const Shape& shape, std::vector<Array> arrays);

  int64_t count() const;
  int64_t stride(size_t array, int64_t axis) const { return arrays_[array].layout.strides[axis]; }

 private:
  friend class Launch;

  std::vector<Array> arrays_;
  std::vector<Layout> collapsed_;
};

// One dispatch. Give its parameters in the order that the shader declares them.
class Launch {
 public:
  Launch(const Gpu& gpu, std::string_view shader) : queue_(gpu.queue()), kernel_{shader} {}

  // That of the operands, and of the result unless that is given next.
  Launch& type(DType storage);
  // The same for a shader that never looks at an element.
  Launch& size(DType storage);
  Launch& result(DType storage);
  // That of the indices or bools that it reads.
  Launch& other(DType storage);
  template <class Op>
  Launch& op(Op op) {
    kernel_.op = static_cast<uint32_t>(op);
    return *this;
  }

  // A Grid, then an Operand for each array.
  Launch& walk(const Walk& walk);
  // The Address of the array's buffer.
  Launch& address(const Array& x);
  // Sizes and strides. Throws Unsupported on one that does not fit 32 bits.
  Launch& ints(std::initializer_list<int64_t> values);
  Launch& word(uint32_t bits);
  // A Bits. A float16 is given as it is stored.
  Launch& element(Scalar value, DType storage);

  // `steps` is about how many elements one invocation or group reads, or products it adds.
  void run(int64_t invocations, int64_t steps = 1);
  void run_groups(int64_t groups, int64_t steps);

 private:
  Queue& queue_;
  Kernel kernel_;
  Parameters parameters_{};
  size_t size_ = 0;
  // Their memory must not be handed out again before the dispatch is recorded.
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

// Throws Unsupported where shaders cannot index that far.
int32_t checked_index(int64_t value);

ElementType element_type_of(DType storage);

inline Array viewed(const Array& x, const View& view) {
  return {x.buffer, x.storage, apply_view(x.layout, view)};
}

// Both arrays have one shape. The bits move untouched.
void copy_into(const Gpu& gpu, const Array& source, const Array& target);
Array dense_copy(const Gpu& gpu, const Array& x);

}  // namespace parity::vulkan
