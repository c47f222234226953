#include <algorithm>
#include <numeric>

#include "cpu/arithmetic.h"
#include "cpu/kernels.h"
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
void for_each_line(const Array& x, const Array& out, int64_t axis, const Function& function) {
  Lines lines({x.layout, out.layout}, axis);
  do {
    function(Line<In>(x, lines, 0), Line<Out>(out, lines, 1), lines.length());
  } while (lines.next());
}

template <class T>
bool sorts_before(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

}  // namespace

Array Kernels::reduce(ReduceOp op, const Array& x, int64_t axis) {
  Array out = allocate(x.storage, with_dim(x.shape(), axis, 1));
  visit_storage(x.storage, [&]<class T>(T) {
    with_reduction(op, [&](auto combine) {
      for_each_line<T, T>(x, out, axis, [&](Line<T> from, Line<T> to, int64_t length) {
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
    for_each_line<T, int64_t>(x, out, axis, [&](Line<T> from, Line<int64_t> to, int64_t length) {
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
      for_each_line<T, T>(x, out, axis, [&](Line<T> from, Line<T> to, int64_t length) {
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
  Ints order(x.shape()[axis]);
  visit_storage(x.storage, [&]<class T>(T) {
    for_each_line<T, int64_t>(x, out, axis, [&](Line<T> from, Line<int64_t> to, int64_t length) {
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
