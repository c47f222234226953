#include "cpu/arithmetic.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

// Finds the elements of an array that indices along one of its axes point to.
class Target {
 public:
  Target(const Array& x, const Array& indices, int64_t axis)
      : starts_(x.layout), size_(x.shape()[axis]), stride_(x.layout.strides[axis]) {
    starts_.shape = indices.shape();
    starts_.strides[axis] = 0;
  }

  // For each index, where position 0 of its line lies.
  const Layout& starts() const { return starts_; }

  // Ops check their indices. This check keeps a mistake in one from touching other memory.
  int64_t offset(int64_t index) const {
    require(index >= 0 && index < size_, "index ", index, " is outside an axis of size ", size_);
    return index * stride_;
  }

 private:
  Layout starts_;
  int64_t size_;
  int64_t stride_;
};

template <class Use>
void with_combiner(ScatterOp op, const Use& use) {
  switch (op) {
    case ScatterOp::Set:
      return use([](auto /*old*/, auto update) { return update; });
    case ScatterOp::Add:
      return use(Add{});
    case ScatterOp::Mul:
      return use(Multiply{});
    case ScatterOp::Min:
      return use(Minimum{});
    case ScatterOp::Max:
      return use(Maximum{});
  }
}

}  // namespace

Array Kernels::gather(const Array& x, const Array& indices, int64_t axis) {
  Array out = allocate(x.storage, indices.shape());
  const Target target(x, indices, axis);
  visit_storage(x.storage, [&]<class T>(T) {
    Lines lines(collapse({out.layout, target.starts(), indices.layout}), -1);
    do {
      const Line<T> to(out, lines, 0);
      const Line<T> starts(x, lines, 1);
      const Line<int64_t> index(indices, lines, 2);
      if (index.stride == 0) {
        copy_elements(starts.first + target.offset(index[0]), starts.stride, to.first,
                      lines.length);
        continue;
      }
      for (int64_t i = 0; i < lines.length; ++i) to[i] = (&starts[i])[target.offset(index[i])];
    } while (lines.next());
  });
  return out;
}

Array Kernels::scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                       int64_t axis) {
  Array out = copy(x);
  const Target target(out, indices, axis);
  visit_storage(x.storage, [&]<class T>(T) {
    with_combiner(op, [&](auto combine) {
      Lines lines(collapse({updates.layout, target.starts(), indices.layout}), -1);
      do {
        const Line<T> from(updates, lines, 0);
        const Line<T> starts(out, lines, 1);
        const Line<int64_t> index(indices, lines, 2);
        for (int64_t i = 0; i < lines.length; ++i) {
          T& element = (&starts[i])[target.offset(index[i])];
          element = combine(element, from[i]);
        }
      } while (lines.next());
    });
  });
  return out;
}

}  // namespace parity::cpu
