#pragma once

#include <optional>

#include <atomic>
#include "core/primitives.h"
#include "judge/bounds/grid.h"

namespace parity::bounds {

// The standard deviation of each element of a sum or product of many terms, in the least lucky
// usual order, which is one term after another. Each function takes its primitive's arguments and
// result, and gives nothing where every order is exact.
class SumDeviations {
 public:
  // It follows later changes to `arithmetic`.
  SumDeviations(Primitives& cpu, const Arithmetic& arithmetic)
      : cpu_(cpu), arithmetic_(arithmetic) {}

  std::optional<Array> matmul(const Array& a, const Array& b, const Array& y) const;
  std::optional<Array> convolve(const Array& x, const Array& filters, const Window& window,
                                const Array& y, bool sums_taps) const;
  std::optional<Array> fold(const Array& columns, const Window& window, const Array& y) const;
  std::optional<Array> scatter(ScatterOp op, const Array& x, const Array& indices,
                               const Array& updates, int64_t axis, const Array& y) const;
  // For reduce and scan, of Sum or Prod. A running mean is exact only where its terms are equal.
  std::optional<Array> along_axis(ReduceOp op, const Array& x, int64_t axis, const Array& y,
                                  bool is_running_mean = false) const;

  // Whether some sum along an axis errs far more in one direction than chance would have it.
  bool has_lost_terms() const { return has_lost_terms_; }

 private:
  // `squares` holds the sums of the squared terms, each term times `scale`. It becomes the result.
  // `equal_share` is the chance that two terms are equal.
  Array from_squares(Array squares, double scale, const Array& y, int64_t terms,
                     double equal_share) const;
  // Whether such sums of multiples of `grain` fit the working format.
  bool is_exact(const Array& squares, double scale, int64_t terms, double grain) const;

  Primitives& cpu_;
  const Arithmetic& arithmetic_;
  mutable std::atomic<bool> has_lost_terms_ = false;
};

}  // namespace parity::bounds
