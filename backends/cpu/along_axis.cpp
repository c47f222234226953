#include <algorithm>
#include <numeric>

#include "cpu/arithmetic.h"
#include "cpu/kernels.h"
#include "cpu/simd.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

template <class Use>
void with_reduction(ReduceOp op, const Use& use) {
  switch (op) {
    case ReduceOp::Sum:
      return use(Add{});
    case ReduceOp::Prod:
      return use(Multiply{});
    case ReduceOp::Min:
      return use(Minimum{});
    case ReduceOp::Max:
      return use(Maximum{});
  }
}

template <class In, class Out, class Function>
void map_lines(const Array& x, const Array& out, int64_t axis, const Function& function) {
  for_each_line({x.layout, out.layout}, axis, [&](const Stretch& line) {
    function(Line<In>(x, line, 0), Line<Out>(out, line, 1), line.length);
  });
}

// Reduces f32 in vectors: along the axis if that is packed, or else across many lines at once.
// False for a layout or an op that allows neither.
bool reduce_in_vectors(ReduceOp op, const Array& x, int64_t axis, const Array& out) {
  const int64_t length = x.shape()[axis];
  const int64_t stride = x.layout.strides[axis];
  if (op != ReduceOp::Prod && stride == 1) {
    map_lines<float, float>(x, out, axis, [&](Line<float> from, Line<float> to, int64_t count) {
      to[0] = op == ReduceOp::Sum ? static_cast<float>(simd::sum(from.first, count))
                                  : simd::extreme(op, from.first, count);
    });
    return true;
  }
  Layout firsts = x.layout;
  firsts.shape[axis] = 1;
  const Layout across = collapse({firsts}).front();
  if (op == ReduceOp::Prod || across.strides.back() != 1 || across.shape.back() == 1) return false;
  for_each_stretch({out.layout, firsts}, [&](const Stretch& stretch) {
    float* to = Line<float>(out, stretch, 0).first;
    const float* from = Line<float>(x, stretch, 1).first;
    if (op == ReduceOp::Sum) {
      std::vector<double> totals(from, from + stretch.length);
      for (int64_t i = 1; i < length; ++i)
        simd::accumulate(from + i * stride, totals.data(), stretch.length);
      std::ranges::copy(totals, to);
      return;
    }
    std::copy_n(from, stretch.length, to);
    const BinaryOp choose = op == ReduceOp::Min ? BinaryOp::Min : BinaryOp::Max;
    for (int64_t i = 1; i < length; ++i)
      simd::binary(choose, to, 1, from + i * stride, 1, to, stretch.length);
  });
  return true;
}

template <class T>
bool sorts_before(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

}  // namespace

Array Kernels::reduce(ReduceOp op, const Array& x, int64_t axis) {
  Array out = allocate(x.storage, with_dim(x.shape(), axis, 1));
  if (x.storage == DType::Float32 && reduce_in_vectors(op, x, axis, out)) return out;
  visit_storage(x.storage, [&]<class T>(T) {
    with_reduction(op, [&](auto combine) {
      map_lines<T, T>(x, out, axis, [&](Line<T> from, Line<T> to, int64_t length) {
        Accumulator<T> total = from[0];
        for (int64_t i = 1; i < length; ++i) total = combine(total, Accumulator<T>{from[i]});
        to[0] = static_cast<T>(total);
      });
    });
  });
  return out;
}

Array Kernels::arg_reduce(ReduceOp op, const Array& x, int64_t axis) {
  Array out = allocate(DType::Int64, with_dim(x.shape(), axis, 1));
  visit_storage(x.storage, [&]<class T>(T) {
    map_lines<T, int64_t>(x, out, axis, [&](Line<T> from, Line<int64_t> to, int64_t length) {
      int64_t best = 0;
      for (int64_t i = 1; i < length && !is_nan(from[best]); ++i) {
        const bool is_better = op == ReduceOp::Max ? from[i] > from[best] : from[i] < from[best];
        if (is_better || is_nan(from[i])) best = i;
      }
      to[0] = best;
    });
  });
  return out;
}

Array Kernels::scan(ReduceOp op, const Array& x, int64_t axis) {
  Array out = allocate(x.storage, x.shape());
  visit_storage(x.storage, [&]<class T>(T) {
    with_reduction(op, [&](auto combine) {
      map_lines<T, T>(x, out, axis, [&](Line<T> from, Line<T> to, int64_t length) {
        Accumulator<T> total = to[0] = from[0];
        for (int64_t i = 1; i < length; ++i) {
          total = combine(total, Accumulator<T>{from[i]});
          to[i] = static_cast<T>(total);
        }
      });
    });
  });
  return out;
}

Array Kernels::argsort(const Array& x, int64_t axis, bool descending) {
  Array out = allocate(DType::Int64, x.shape());
  visit_storage(x.storage, [&]<class T>(T) {
    map_lines<T, int64_t>(x, out, axis, [&](Line<T> from, Line<int64_t> to, int64_t length) {
      Ints order(length);
      std::iota(order.begin(), order.end(), int64_t{0});
      std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
        return descending ? sorts_before(from[b], from[a]) : sorts_before(from[a], from[b]);
      });
      for (int64_t i = 0; i < length; ++i) to[i] = order[i];
    });
  });
  return out;
}

}  // namespace parity::cpu
