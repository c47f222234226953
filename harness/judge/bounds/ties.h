#pragma once

#include <vector>

#include "core/primitives.h"
#include "judge/bounds/noise.h"

namespace parity::bounds {

// Real rounding lands on ties, and crosses the thresholds that are within its reach. Noise never
// does the first, and does the second only by luck. So each noisy run settles about half of the
// elements that are within reach in the other way. How far an element is from its value in the
// silent run says how far that reach is.
class Ties {
 public:
  explicit Ties(Primitives& cpu) : cpu_(cpu) {}

  void start_run(const NoiseLevel& level);

  // To the nearest whole number.
  Array rounded(const Array& x);
  Array landing_on_zero(const Array& x);
  // `b`, with the elements of `a` where the two may be equal.
  Array landing_on(const Array& a, const Array& b);
  // For a dense array, some of whose elements may equal others.
  Array landing_on_each_other(const Array& x);

 private:
  // change(value, silent value, reach), for the half of the elements that this run chooses.
  template <class Change>
  Array changed(const Array& x, const Change& change);

  Primitives& cpu_;
  NoiseLevel level_;
  std::vector<Array> silent_;  // In the order of the calls.
  int64_t kept_elements_ = 0;
  size_t next_ = 0;
};

}  // namespace parity::bounds
