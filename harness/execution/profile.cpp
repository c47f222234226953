#include "execution/profile.h"

#include <cmath>

#include <onnx/defs/parser.h>
#include "cases/model_file.h"
#include "core/float_format.h"
#include "model/part.h"

namespace parity {
namespace {

using Numbers = std::vector<double>;

// Tensor cores and tiled kernels take over from about this size.
constexpr int64_t kRows = 64;
constexpr int64_t kTerms = 512;
// The largest power of two that leaves a float16 room to add to it.
constexpr int kLargeExponent = 14;

double power(int exponent) { return std::ldexp(1.0, exponent); }
bool is_near(double got, double want) { return std::abs(got - want) <= std::abs(want) / 8; }

// How many of the results, from the first on, are right.
int count_right(int most, const std::function<bool(int)>& is_right) {
  int count = 0;
  while (count < most && is_right(count)) ++count;
  return count;
}

class TraitProber {
 public:
  TraitProber(Backend& backend, const std::function<void()>& on_probe)
      : backend_(backend), on_probe_(on_probe) {}

  Profile run() {
    return {
        .float32 = of_floats(DType::Float32),
        .float16 = of_floats(DType::Float16),
        .keeps_float16_wide = keeps_float16_wide(),
        .sigmoid_bits = function_bits("Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }),
        .tanh_bits = function_bits("Tanh", [](double x) { return std::tanh(x); }),
        .atan_bits = function_bits("Atan", [](double x) { return std::atan(x); }),
        .uses_winograd = uses_winograd(),
        .saturates_int8 = saturates_int8(),
        .int64_bits = int64_bits()};
  }

 private:
  // A model from `x`, and a fed `z` if it has one, to `y`. It is prepared once.
  class Probe {
   public:
    Probe(const TraitProber& prober, const std::string& nodes, const Feeds& like, DType result,
          const Feeds& weights = {}) {
      prober.on_probe_();
      try {
        Part part{
            parse_model("<ir_version: 9, opset_import: [\"\": 18]> g (float[1] x) => (float[1] y) "
                        "{ y = Identity (x) }")};
        onnx::GraphProto& graph = part.graph();
        graph.clear_input();
        graph.clear_node();
        require(onnx::OnnxParser::Parse(*graph.mutable_node(), str("{", nodes, "}").c_str()).IsOK(),
                "a probe does not parse");
        for (const auto& [name, value] : like) {
          graph.add_input()->set_name(name);
          declare(value, true, *graph.mutable_input()->rbegin()->mutable_type());
        }
        for (const auto& [name, value] : weights) part.set_constant(name, value.tensor());
        declare(HostTensor(result, result, Shape(like[0].value.tensor().shape().size(), 1)), false,
                *graph.mutable_output(0)->mutable_type());
        session_ = prober.backend_.prepare(part.model);
      } catch (const Error&) {
        return;  // It then gives nothing.
      }
    }

    std::optional<HostTensor> tensor(const Feeds& feeds) const {
      try {
        const Outputs outputs = session_ ? session_->run(feeds) : Outputs();
        const bool is_own = !outputs.places || outputs.places->on_cpu.empty();
        return outputs.values.size() == 1 && is_own ? std::optional(outputs.values[0].tensor())
                                                    : std::nullopt;
      } catch (const Error&) {
        return std::nullopt;
      }
    }

    // `count` elements, evenly spaced from the first on. NaN where there is no result.
    Numbers run(const Feeds& feeds, int64_t count) const {
      const std::optional<HostTensor> y = tensor(feeds);
      Numbers picked(count, NAN);
      for (int64_t i = 0; y && y->size() >= count && i < count; ++i)
        picked[i] = y->at(i * (y->size() / count)).as<double>();
      return picked;
    }

   private:
    std::unique_ptr<Session> session_;
  };

  // Gives the sum of each of kRows rows of terms.
  using Summer = std::function<Numbers(const Numbers&)>;

  static HostTensor tensor_of(DType type, const Shape& shape, const Numbers& values) {
    return HostTensor::of(type, shape, values).stored_as(type);
  }
  static HostTensor filled(DType type, const Shape& shape, double value) {
    return tensor_of(type, shape, Numbers(element_count(shape), value));
  }

  Summer summer(const char* nodes, DType type, const Shape& shape, const Feeds& weights) const {
    const auto probe =
        std::make_shared<Probe>(*this, nodes, Feeds{{"x", filled(type, shape, 0)}}, type, weights);
    return [=](const Numbers& terms) {
      return probe->run({{"x", tensor_of(type, shape, terms)}}, kRows);
    };
  }

  FloatProfile of_floats(DType type) const {
    FloatProfile own{.results = of_results(type), .least_exponent = least_exponent(type)};
    {
      const Summer product = summer("y = MatMul (x, w)", type, {kRows, kTerms},
                                    {{"w", filled(type, {kTerms, kRows}, 1)}});
      if (type == DType::Float32) own.product_operands = of_operands(product);
      own.product_sums = of_sums(product, type, own.least_exponent);
    }
    own.reduction_sums = of_sums(summer("y = ReduceSum (x, w)", type, {kRows, kTerms},
                                        {{"w", tensor_of(DType::Int64, {1}, {1})}}),
                                 type, own.least_exponent);
    if (type == DType::Float16) return own;
    // Each row is an image of one pixel, under the middle of each filter.
    own.convolution_operands =
        of_operands(summer("y = Conv <pads = [1, 1, 1, 1]> (x, w)", type, {kRows, kTerms, 1, 1},
                           {{"w", filled(type, {kRows / 4, kTerms, 3, 3}, 1)}}));
    return own;
  }

  Numbers elementwise(const char* op, DType type, const Numbers& x, const Numbers& z) const {
    const Shape shape{std::ssize(x)};
    const Feeds feeds{{"x", tensor_of(type, shape, x)}, {"z", tensor_of(type, shape, z)}};
    return Probe(*this, op, feeds, type).run(feeds, shape[0]);
  }

  // 1 + 2^-k for each k, and then 1 and three quarters of each such step.
  std::optional<Width> of_results(DType type) const {
    const int most = float_format(type).mantissa_bits;
    Numbers steps;
    for (const double share : {1.0, 0.75}) {
      for (int k = 1; k <= most; ++k) steps.push_back(share * power(-k));
    }
    steps.push_back(0);
    const Numbers y = elementwise("y = Add (x, z)", type, Numbers(steps.size(), 1), steps);
    const int kept = count_right(most, [&](int i) { return is_near(y[i] - y.back(), steps[i]); });
    if (kept == 0) return std::nullopt;
    return Width{kept + 1, y[most + kept - 1] == y.back()};
  }

  std::optional<int> least_exponent(DType type) const {
    const int most = float_format(type).mantissa_bits - float_format(type).min_exponent();
    Numbers x;
    for (int k = 1; k <= most; ++k) x.push_back(power(-k));
    const Numbers y = elementwise("y = Mul (x, z)", type, x, Numbers(x.size(), 1));
    const int kept = count_right(most, [&](int i) { return y[i] > 0; });
    return kept > 0 ? std::optional(-kept) : std::nullopt;
  }

  // (1 + 2^-k) - 1, side by side, so that no accumulator has to hold the first. Both are scaled up,
  // so that nothing flushes the result.
  static std::optional<Width> of_operands(const Summer& sum) {
    constexpr int kMost = 23;
    Numbers terms(kRows * kTerms);
    for (int k = 1; k <= kMost; ++k) {
      for (const auto& [row, share] : {std::pair(k - 1, 1.0), std::pair(kMost + k - 1, 0.75)}) {
        terms[row * kTerms] = power(kLargeExponent) * (1 + share * power(-k));
        terms[row * kTerms + 1] = -power(kLargeExponent);
      }
    }
    const Numbers y = sum(terms);
    const int kept =
        count_right(kMost, [&](int i) { return is_near(y[i], power(kLargeExponent - i - 1)); });
    if (kept == 0) return std::nullopt;
    return Width{kept + 1, kept < kMost && y[kMost + kept - 1] == 0};
  }

  // A small term between a large one and its opposite. In whatever order they are added, one of the
  // two places meets the large one before that is cancelled.
  static std::optional<Accumulator> of_sums(const Summer& sum, DType type,
                                            std::optional<int> least_exponent) {
    // The small term must be a normal number of the backend's, and so must three quarters of it.
    const bool has_narrow_range = type == DType::Float16 || least_exponent > -kRows;
    const int most = has_narrow_range ? 2 * kLargeExponent - 1 : static_cast<int>(kRows);
    const auto with_small = [&](int64_t place, double share) {
      Numbers terms(kRows * kTerms);
      for (int k = 1; k <= most; ++k) {
        const auto row = terms.begin() + (k - 1) * kTerms;
        row[0] = power(kLargeExponent);
        row[place] = share * power(kLargeExponent - k);
        row[kTerms - 1] = -row[0];
      }
      return sum(terms);
    };
    // Just below a power of two a float has one more bit, so the term has either sign.
    std::tuple<int, int64_t, double> worst{most, 1, 1};
    for (const int64_t place : {int64_t{1}, kTerms / 2}) {
      for (const double sign : {1, -1}) {
        const Numbers y = with_small(place, sign);
        const auto is_kept = [&](int i) {
          return is_near(y[i], sign * power(kLargeExponent - i - 1));
        };
        worst = std::min(worst, {count_right(most, is_kept), place, sign});
      }
    }
    const auto [kept, place, sign] = worst;
    if (kept == 0) return std::nullopt;
    if (kept == most) return Accumulator{{kept + 1, false, true}};
    Accumulator own{{kept + 1, with_small(place, 0.75 * sign)[kept - 1] == 0}};
    if (!own.is_cut) own.order = order_of(sum, kept);
    return own;
  }

  // Terms of half a last place are lost beside the large one, and add up anywhere else.
  static std::string order_of(const Summer& sum, int kept) {
    const double small = power(kLargeExponent - kept - 1);
    Numbers terms(kRows * kTerms, small);
    const auto second = terms.begin() + kTerms;
    terms[0] = second[kTerms - 1] = power(kLargeExponent);
    const Numbers y = sum(terms);
    const auto lost = [&](double total) {
      return kTerms - 1 - (total - power(kLargeExponent)) / small;
    };
    constexpr double kSlack = 2;
    const bool loses_all_after = lost(y[0]) >= kTerms - kSlack;
    const bool loses_all_before = lost(y[1]) >= kTerms - kSlack;
    if (loses_all_after != loses_all_before)
      return loses_all_after ? "from the first term to the last"
                             : "from the last term to the first";
    const double part = std::max(lost(y[0]), lost(y[1]));
    if (loses_all_after || !(part >= -kSlack)) return "";
    return part <= kSlack
               ? "in pairs or small parts"
               : str("in parts of about ", std::exp2(std::round(std::log2(part + 1))), " terms");
  }

  std::optional<bool> keeps_float16_wide() const {
    const Numbers y = elementwise("a = Add (x, z)  b = Mul (a, a)  y = Mul (b, b)", DType::Float16,
                                  {1, 1}, {0, 0.4375 * power(-10)});
    return is_near(y[0], 1) ? std::optional(y[1] > y[0]) : std::nullopt;
  }

  // From -4 to -2^-10, in steps of about a seventh.
  std::optional<int> function_bits(const char* op, double (*truth)(double)) const {
    Numbers x;
    for (int i = 0; i < kRows; ++i)
      x.push_back(static_cast<float>(-std::exp2(2 - 12.0 * i / kRows)));
    const Feeds feeds{{"x", tensor_of(DType::Float32, {kRows}, x)}};
    const Numbers y =
        Probe(*this, str("y = ", op, " (x)"), feeds, DType::Float32).run(feeds, kRows);
    double error = power(-24);
    for (int i = 0; i < kRows; ++i)
      error = std::isnan(y[i]) ? 1 : std::max(error, std::abs(y[i] / truth(x[i]) - 1));
    return error < 0.5 ? std::optional(static_cast<int>(-std::log2(error))) : std::nullopt;
  }

  // A plain sum gives exact zeros wherever the filter does not cover the one pixel that is set.
  std::optional<bool> uses_winograd() const {
    constexpr int64_t kSide = 32;
    constexpr int64_t kSet = 13;
    Numbers image(kRows * kSide * kSide);
    Numbers filters(kRows * kRows * 9);
    for (int64_t channel = 0; channel < kRows; ++channel)
      image[(channel * kSide + kSet) * kSide + kSet] = std::sin(channel + 1);
    for (size_t i = 0; i < filters.size(); ++i) filters[i] = std::sin(i * i);
    const Feeds feeds{{"x", tensor_of(DType::Float32, {1, kRows, kSide, kSide}, image)}};
    const Numbers y = Probe(*this, "y = Conv <pads = [1, 1, 1, 1]> (x, w)", feeds, DType::Float32,
                            {{"w", tensor_of(DType::Float32, {kRows, kRows, 3, 3}, filters)}})
                          .run(feeds, std::ssize(image));
    if (std::isnan(y[0])) return std::nullopt;
    double stray = 0;
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      if (std::max(std::abs(i % kSide - kSet), std::abs(i / kSide % kSide - kSet)) > 1)
        stray = std::max(stray, std::abs(y[i]));
    }
    return stray < 0.25 ? std::optional(stray > 0) : std::nullopt;
  }

  std::optional<bool> saturates_int8() const {
    const Feeds feeds{{"x", filled(DType::UInt8, {kRows, kRows}, 255)}};
    const double y = Probe(*this, "y = MatMulInteger (x, w)", feeds, DType::Int32,
                           {{"w", filled(DType::Int8, {kRows, kRows}, 127)}})
                         .run(feeds, 1)[0];
    if (y == 255 * 127 * kRows) return false;
    return y == INT16_MAX * kRows / 2 ? std::optional(true) : std::nullopt;
  }

  // With the sign bit. A float holds no number of more than its own bits that ends in a 1.
  std::optional<int> int64_bits() const {
    constexpr int kMost = 62;
    Ints x;
    for (int k = 1; k <= kMost; ++k) x.push_back(int64_t{1} << k);
    const Feeds feeds{{"x", HostTensor::of(DType::Int64, {kMost}, x)},
                      {"z", filled(DType::Int64, {kMost}, 1)}};
    const std::optional<HostTensor> y =
        Probe(*this, "y = Add (x, z)", feeds, DType::Int64).tensor(feeds);
    const int kept =
        y && y->size() == kMost
            ? count_right(kMost, [&](int i) { return y->at(i).as<int64_t>() == x[i] + 1; })
            : 0;
    return kept > 0 ? std::optional(kept + 2) : std::nullopt;
  }

  Backend& backend_;
  const std::function<void()>& on_probe_;
};

}  // namespace

Profile measure_profile(Backend& backend, const std::function<void()>& on_probe) {
  return TraitProber(backend, on_probe).run();
}

}  // namespace parity
