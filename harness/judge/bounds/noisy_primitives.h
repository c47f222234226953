#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/packed_product.h"
#include "judge/bounds/noise.h"
#include "judge/bounds/sum_deviations.h"
#include "judge/bounds/ties.h"
#include "ops/traits.h"
#include "plugin/forwarding.h"

namespace parity::bounds {

// `cpu`, with noise of the size of each rounding added to the result. What is exact gets none.
// Results of type float16 and bfloat16 are left unrounded, and get noise in place of the rounding,
// since a backend may keep more bits between nodes.
class NoisyPrimitives final : public ForwardingPrimitives, public PackedWeights {
 public:
  explicit NoisyPrimitives(const Arithmetic& arithmetic);

  // Call this before each run of the one model on the one set of inputs. The first is silent.
  void start_run(const NoiseLevel& level);

  // Call this before each node. Where `steps` is a 16-bit type, each of its steps is held in that.
  void start_node(DType steps, const std::optional<CoarseFactor>& coarse_factor = {},
                  const OpTraits& traits = {}, bool has_float32_step = false);

  // Whether a float has met something that can make an output jump or stand still, such as a
  // comparison or a Relu.
  bool has_met_kink() const { return has_met_kink_; }
  bool has_lost_terms() const { return deviations_.has_lost_terms(); }
  bool has_met_function() const { return has_met_function_; }
  // Whether the running node has made a matrix product or a convolution.
  bool has_multiplied() const { return has_multiplied_; }
  // Of what was rounded to whole numbers, or to a type of 8 bits or fewer, since the last call.
  size_t take_hash_of_levels() { return std::exchange(hash_of_levels_, 0); }

  // Whether the backend may change this input or weight just by holding it, and the result.
  bool may_change(const Array& source);
  Array as_held(const Array& source);
  // With the noise of having been rounded to `type`. A short number among weights has none.
  Array as_rounded(const Array& source, DType type, bool is_weight);
  // With zeros for the subnormals of that 16-bit type.
  Array flushed(const Array& x, DType type);
  // Whether the node has used weights from the host that are no short numbers.
  bool has_rounded_table() const { return has_rounded_table_; }
  // Or any table of floats.
  bool has_table() const { return has_table_; }
  // `y` with more noise: this many last places of its largest element along `axes`, or else of 1.
  Array with_error(const Array& y, double places, const std::optional<Axes>& axes);
  // What `y` was before it was rounded to a 16-bit type, if that was the last thing to happen.
  std::optional<Array> before_rounding(const Array& y) const;

  Array unpack(const PackedMatrix& b) override;
  Array upload(const HostTensor& host) override;
  HostTensor download(const Array& x) override;
  Array cast(const Array& x, DType storage) override;
  Array bit_cast(const Array& x, DType storage) override;
  Array round_to(const Array& x, DType type, Rounding rounding) override;
  Array unary(UnaryOp op, const Array& x) override;
  Array binary(BinaryOp op, const Array& a, const Array& b) override;
  Array compare(CompareOp op, const Array& a, const Array& b) override;
  Array reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override;
  Array scan(ReduceOp op, const Array& x, int64_t axis) override;
  Array argsort(const Array& x, int64_t axis, bool descending) override;
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override;
  Array matmul(const Array& a, const Array& b) override;
  Array unfold(const Array& x, const Window& window, Scalar padding) override;
  Array fold(const Array& columns, const Window& window) override;
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override;

 private:
  using Measure = std::function<std::optional<Array>()>;

  // The deviations of one sum, as the silent run found them.
  struct KeptSum {
    std::optional<Shape> shape;  // Empty where there was no room to keep them.
    std::optional<Array> deviations;
  };

  // The silent run's first product. Noise has seldom reached its factors, so it is kept.
  struct FirstProduct {
    Array a;
    Array b;
    Window window;
    Array y;
  };

  // `multiply` gives the product of `a` and `b`, if it can. Only a convolution has a window.
  std::optional<Array> product_of(const Array& a, const Array& b, const Window& window,
                                  const Measure& multiply);
  // Notes that floats were rounded to the levels `y`, and returns those.
  Array as_levels(const Array& y);
  // False where the sum is exact.
  bool add_sum_noise(const Array& y, const Measure& measure, double factor = 1);
  void add_product_noise(const Array& y, int64_t terms, const Measure& measure);
  void add_addition_noise(const Array& y, BinaryOp op, const Array& a, const Array& b);
  void add_one_pass_noise(const Array& y, const Array& x, int64_t terms);
  Array as_factor(const Array& x);
  Array as_coarse_factor(const Array& x);

  WorkingPrecision claim_;
  bool narrows_all_float64_;
  Arithmetic arithmetic_;  // For the running node.
  std::optional<CoarseFactor> coarse_factor_;
  bool is_unpacking_ = false;
  bool is_grouping_ = false;
  bool has_running_mean_ = false;
  Noise noise_;
  std::unique_ptr<Primitives> plain_;
  SumDeviations deviations_;
  Ties ties_;
  std::vector<KeptSum> kept_sums_;
  size_t next_sum_ = 0;
  std::optional<FirstProduct> first_product_;
  bool has_met_product_ = false;  // In this run.
  int64_t kept_elements_ = 0;

  std::weak_ptr<Buffer> last_product_;
  int64_t last_product_terms_ = 0;
  // A variance shows as a sum, a difference, its square, and another sum.
  std::optional<Array> last_sum_;
  std::weak_ptr<Buffer> last_difference_;
  std::weak_ptr<Buffer> last_squared_difference_;
  std::weak_ptr<Buffer> last_extreme_;
  std::weak_ptr<Buffer> last_rounded_;
  std::optional<Array> last_unrounded_;
  double algorithm_error_ = 1;  // Of the running node's products, beside that of plain sums.
  size_t hash_of_levels_ = 0;
  bool has_rounded_table_ = false;
  bool has_table_ = false;
  bool has_met_function_ = false;
  bool has_multiplied_ = false;
  bool has_met_kink_ = false;
};

}  // namespace parity::bounds
