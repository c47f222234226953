#include "commands/generate/faults_test.h"

#include <cmath>

namespace parity {
namespace {

// The wrong result, from the operands and the right one.
using Formula = std::function<double(double a, double b, double y)>;
using StorageTest = bool (*)(DType);

bool any_storage(DType /*storage*/) { return true; }
bool is_float64(DType storage) { return storage == DType::Float64; }
double in_f32(double value) { return saturate<float>(value); }
double in_f16(double value) { return round_to_float(value, DType::Float16); }

constexpr Kernel kernel_of(UnaryOp /*op*/) { return Kernel::Unary; }
constexpr Kernel kernel_of(BinaryOp /*op*/) { return Kernel::Binary; }
constexpr Kernel kernel_of(CompareOp /*op*/) { return Kernel::Compare; }
constexpr Kernel kernel_of(DType /*type*/) { return Kernel::RoundTo; }

template <class Op>
Fault each(const char* name, Op op, StorageTest applies, const Formula& formula) {
  return in_kernel(name, kernel_of(op), [=](Step& step) {
    if (!step.is(op) || !applies(step.storage)) return;
    for (size_t i = 0; i < step.y.size(); ++i)
      step.y[i] = formula(step.x.front()[i], step.x.back()[i], step.y[i]);
  });
}

using Line = std::vector<double>;

// Edits the result along each line of the axis. It has one element there, or as many as `x`.
Fault along(const char* name, Kernel kernel,
            const std::function<void(const Step&, const Line& x, Line& y)>& edit) {
  return in_kernel(name, kernel, [=](Step& step) {
    const Shape& shape = step.layouts[0].shape;
    const int64_t inner = element_count(sub_shape(shape, step.axis + 1));
    const int64_t lines = element_count(shape) / shape[step.axis];
    for (int64_t line = 0; line < lines; ++line) {
      const auto position = [&](const Line& part, size_t i) {
        return (line / inner * part.size() + i) * inner + line % inner;
      };
      Line x(shape[step.axis]);
      Line y(step.y.size() / lines);
      for (size_t i = 0; i < x.size(); ++i) x[i] = step.x[0][position(x, i)];
      for (size_t i = 0; i < y.size(); ++i) y[i] = step.y[position(y, i)];
      edit(step, x, y);
      for (size_t i = 0; i < y.size(); ++i) step.y[position(y, i)] = y[i];
    }
  });
}

// Zeroes what lies past the first `limit` elements.
Fault stops_at(const char* name, Kernel kernel, size_t limit) {
  return in_kernel(name, kernel, [=](Step& step) {
    for (size_t i = limit; i < step.y.size(); ++i) step.y[i] = 0;
  });
}

std::vector<Fault> arithmetic_faults() {
  using enum BinaryOp;
  using enum UnaryOp;
  return {
      each("integer division floors", Div, is_integer,
           [](double a, double b, double y) { return b == 0 ? y : std::floor(a / b); }),
      each("integer division goes through f32", Div, is_integer,
           [](double a, double b, double y) { return b == 0 ? y : in_f32(in_f32(a) / in_f32(b)); }),
      each("integer addition goes through f32", Add, is_integer,
           [](double, double, double y) { return in_f32(y); }),
      each("a float remainder takes the divisor's sign", Rem, is_float,
           [](double, double b, double y) { return y * b < 0 ? y + b : y; }),
      each("division by zero gives zero", Div, is_float,
           [](double, double b, double y) { return b == 0 ? 0 : y; }),
      each("Max drops NaN", Max, is_float,
           [](double a, double b, double) { return std::fmax(a, b); }),
      each("Min drops NaN", Min, is_float,
           [](double a, double b, double) { return std::fmin(a, b); }),
      each("Pow of a negative base is NaN", Pow, is_float,
           [](double a, double, double y) { return a < 0 ? NAN : y; }),
      each("zero to the power zero is NaN", Pow, is_float,
           [](double a, double b, double y) { return a == 0 && b == 0 ? NAN : y; }),
      each("a shift count wraps at 32", ShiftLeft, is_integer,
           [](double a, double b, double y) { return b >= 32 ? a * std::exp2(b - 32) : y; }),
      each("f64 division is done in f32", Div, is_float64,
           [](double, double, double y) { return in_f32(y); }),
      each("f64 Exp is done in f32", Exp, is_float64,
           [](double, double, double y) { return in_f32(y); }),
      each("Round takes ties away from zero", Round, is_float,
           [](double a, double, double) { return std::round(a); }),
      each("Floor truncates", Floor, is_float,
           [](double a, double, double) { return std::trunc(a); }),
      each("Tanh overflows", Tanh, is_float,
           [](double a, double, double y) { return a > 44.4 ? NAN : y; }),
      each("Sigmoid overflows", Sigmoid, is_float,
           [](double a, double, double y) { return a > 88.8 ? NAN : y; }),
      each("Sin is good only up to 2 pi", Sin, is_float,
           [](double a, double, double y) { return std::abs(a) > 6.3 ? y * 1.01 : y; }),
      each("Sqrt clamps negatives to zero", Sqrt, is_float,
           [](double a, double, double y) { return a < 0 ? 0 : y; }),
      each("Sign of zero is one", Sign, any_storage,
           [](double a, double, double y) { return a == 0 ? 1 : y; }),
      each("NaN equals itself", CompareOp::Equal, is_float,
           [](double a, double b, double y) { return std::isnan(a) && std::isnan(b) ? 1 : y; }),
      each("integers compare as f32", CompareOp::Equal, is_integer,
           [](double a, double b, double y) { return a != b && in_f32(a) == in_f32(b) ? 1 : y; }),
      each("LessEqual is not Greater", CompareOp::LessEqual, is_float,
           [](double a, double b, double) { return a > b ? 0 : 1; }),
      each("true is stored as -1", CompareOp::Less, any_storage,
           [](double, double, double y) { return y * UINT8_MAX; }),
      each("rounding to f16 truncates", DType::Float16, is_float,
           [](double a, double, double y) {
             return std::abs(y) > std::abs(a) ? in_f16(y * (1 - 0x1p-10)) : y;
           }),
      each("a cast to int8 saturates", DType::Int8, is_integer,
           [](double a, double, double) { return std::clamp(a, -128.0, 127.0); }),
  };
}

void and_handles_one_lane(Step& step) {
  for (size_t i = 0; step.is(BinaryOp::And) && i < step.y.size(); ++i)
    step.y[i] = step.y[i - i % 4];
}

void skips_end_of_tail(Step& step) {
  if (step.y.size() > 64 && step.y.size() % 64 == 1) step.y.back() = 0;
}

void cast_rounds(Step& step) {
  if (!is_float(step.storage) || !is_integer(step.result_storage)) return;
  std::ranges::transform(step.x[0], step.y.begin(), [](double x) { return std::nearbyint(x); });
}

void select_blends(Step& step) {
  for (size_t i = 0; is_float(step.storage) && i < step.y.size(); ++i)
    step.y[i] = step.x[2][i] * step.x[0][i] + (1 - step.x[2][i]) * step.x[1][i];
}

void copies_four_axes(Step& step) {
  const Layout& layout = step.layouts[0];
  if (collapse({layout}).front().shape.size() > 4) std::ranges::fill(step.y, step.y.front());
}

void sums_in_f16(const Step& step, const Line& x, Line& y) {
  if (!step.is(ReduceOp::Sum) || !is_float(step.storage)) return;
  y[0] = 0;
  for (const double term : x) y[0] = in_f16(y[0] + term);
}

void sums_one_group(const Step& step, const Line& x, Line& y) {
  for (size_t i = 256; step.is(ReduceOp::Sum) && i < x.size(); ++i) y[0] -= x[i];
}

void max_starts_at_zero(const Step& step, const Line& /*x*/, Line& y) {
  if (step.is(ReduceOp::Max)) y[0] = std::max(y[0], 0.0);
}

void takes_last_tie(const Step& /*step*/, const Line& x, Line& y) {
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i] == x[static_cast<size_t>(y[0])]) y[0] = static_cast<double>(i);
  }
}

void sort_is_unstable(const Step& /*step*/, const Line& x, Line& y) {
  for (size_t i = 1; i < y.size(); ++i) {
    if (x[static_cast<size_t>(y[i])] == x[static_cast<size_t>(y[i - 1])]) std::swap(y[i], y[i - 1]);
  }
}

void scan_drops_carry(const Step& step, const Line& x, Line& y) {
  for (size_t i = 64; step.is(ReduceOp::Sum) && i < x.size(); ++i)
    y[i] = x[i] + (i % 64 == 0 ? 0 : y[i - 1]);
}

// Leaves out the last term of each product when the shared axis overhangs a tile of 16 by one.
void matmul_drops_overhang(Step& step) {
  const int64_t k = step.layouts[0].shape.back();
  const int64_t n = step.layouts[1].shape.back();
  const int64_t m = step.layouts[0].shape.end()[-2];
  for (int64_t i = 0; k > 16 && k % 16 == 1 && i < std::ssize(step.y); ++i)
    step.y[i] -= step.x[0][i / n * k + k - 1] * step.x[1][(i / (m * n) * k + k - 1) * n + i % n];
}

std::vector<Fault> kernel_faults() {
  return {
      in_kernel("a vector And handles one lane", Kernel::Binary, and_handles_one_lane),
      in_kernel("a unary tail of one element is skipped", Kernel::Unary, skips_end_of_tail),
      in_kernel("a binary tail of one element is skipped", Kernel::Binary, skips_end_of_tail),
      stops_at("a dispatch covers 65,535 elements", Kernel::Binary, 65535),
      stops_at("Gather runs one workgroup", Kernel::Gather, 256),
      stops_at("counting runs one workgroup", Kernel::Iota, 256),
      in_kernel("a bit cast converts the value", Kernel::BitCast,
                [](Step& step) { step.y = step.x[0]; }),
      in_kernel("a cast to an integer rounds", Kernel::Cast, cast_rounds),
      in_kernel("Where blends its branches", Kernel::Select, select_blends),
      in_kernel("a copy handles four axes", Kernel::Assemble, copies_four_axes),
      along("sums accumulate in f16", Kernel::Reduce, sums_in_f16),
      along("a sum covers one workgroup", Kernel::Reduce, sums_one_group),
      along("a maximum starts from zero", Kernel::Reduce, max_starts_at_zero),
      along("ArgMax takes the last of a tie", Kernel::ArgReduce, takes_last_tie),
      along("sorting is not stable", Kernel::Argsort, sort_is_unstable),
      along("a scan loses its carry between groups", Kernel::Scan, scan_drops_carry),
      in_kernel("MatMul drops a tile's overhang", Kernel::Matmul, matmul_drops_overhang),
      in_kernel("a scatter that adds overwrites", Kernel::Scatter,
                [](Step& step) { step.y = step.is(ScatterOp::Add) ? step.x[1] : step.y; }),
      in_kernel("MaxPool pads with zero", Kernel::Unfold, [](Step& step) { step.y = step.x[0]; }),
  };
}

void ignores_dilation(Window& window) { std::ranges::fill(window.dilations, 1); }
void has_one_stride(Window& window) {
  std::ranges::fill(window.strides, int64_t{window.strides[0]});
}
void reverses_pads(Window& window) { std::ranges::reverse(window.pads); }

std::vector<Fault> window_faults() {
  return {
      in_window("a convolution ignores dilation", Kernel::Convolve, ignores_dilation),
      in_window("a convolution has one stride for all axes", Kernel::Convolve, has_one_stride),
      in_window("a convolution reads its pads in reverse", Kernel::Convolve, reverses_pads),
      stops_at("a convolution runs one workgroup", Kernel::Convolve, 256),
      in_window("a fold ignores dilation", Kernel::Fold, ignores_dilation),
      in_window("a fold has one stride for all axes", Kernel::Fold, has_one_stride),
      in_window("a fold reads its pads in reverse", Kernel::Fold, reverses_pads),
      stops_at("a fold runs one workgroup", Kernel::Fold, 256),
  };
}

Fault reshapes(const char* name, const std::function<Shape(const Shape&)>& shape_for) {
  return in_outputs(name, [=](auto& outputs, const auto& /*earlier*/) {
    for (HostValue& output : outputs)
      output = output.map([&](const HostTensor& y) { return y.with_shape(shape_for(y.shape())); });
  });
}

}  // namespace

std::vector<Fault> all_faults() {
  std::vector<Fault> faults{
      in_outputs("a second run returns the first one's outputs",
                 [](auto& outputs, const auto& earlier) {
                   if (!earlier.empty()) outputs = earlier;
                 }),
      reshapes("rank 0 becomes [1]", [](const Shape& s) { return s.empty() ? Shape{1} : s; }),
      reshapes("an empty tensor loses its shape",
               [](const Shape& s) { return element_count(s) == 0 ? Shape{0} : s; }),
  };
  for (const auto& family : {arithmetic_faults(), kernel_faults(), window_faults()})
    faults.insert(faults.end(), family.begin(), family.end());
  return faults;
}

}  // namespace parity
