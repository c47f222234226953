#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "core/layout.h"

// Plain host arrays, from which the suite works out what it expects.
namespace parity::suite {

// Holds any element of any storage type exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);
using Numbers = std::vector<Number>;

inline constexpr Number kInf = std::numeric_limits<Number>::infinity();
inline constexpr Number kNan = std::numeric_limits<Number>::quiet_NaN();

struct Table {
  Shape shape;
  Numbers values;  // Row-major.

  Number& operator[](const Ints& position);
  Number operator[](const Ints& position) const;
  // The elements along `axis` that pass through `position`.
  Numbers line(Ints position, int64_t axis) const;
};

// Calls `element` on each position, in row-major order.
Table tabulate(const Shape& shape, const std::function<Number(const Ints&)>& element);
Table vector_of(Numbers values);

}  // namespace parity::suite
