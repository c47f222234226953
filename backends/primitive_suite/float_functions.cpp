#include <cmath>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

constexpr double kFunctionUlps = 4;

// Each value and its negative, as `storage` holds them.
Numbers with_both_signs(const Numbers& sizes, DType storage) {
  Numbers values;
  for (const Number size : sizes) {
    values.insert(values.end(), {rounded(size, storage), rounded(-size, storage)});
  }
  return values;
}

Numbers unary_arguments(DType storage) {
  Numbers sizes{0, kInf, kNan, 0x1.FFFFFEp127, 8388607.5, 88.7, 89.4, 89.5, 103.9};
  // Floats very close to a multiple of pi / 2.
  sizes.insert(sizes.end(), {0x1.921FB6p0, 0x1.921FB6p1, 0x1.F9CBE2p7, 0x1.F37C8Ap95});
  sizes.insert(sizes.end(), {0x1.921FB54442D18p0, 0x1.921FB54442D18p1});
  const FloatFormat& format = float_format(storage);
  sizes.insert(sizes.end(), {format.max, std::ldexp(1.0L, format.mantissa_bits) - 0.5L});
  // Where a double's exp, sinh and erf run out.
  sizes.insert(sizes.end(), {19.9, 20.1, 36.5, 39.9, 40.1, 709.7, 710.4, 710.5, 740});
  for (int exponent = format.min_exponent() - format.mantissa_bits; exponent <= format.bias;
       ++exponent) {
    for (const Number mantissa : {1.0, 1.37, 1.81}) sizes.push_back(std::ldexp(mantissa, exponent));
  }
  for (int i = 1; i <= format.mantissa_bits + 1; ++i) {
    sizes.insert(sizes.end(), {1 + std::ldexp(1.0L, -i), 1 - std::ldexp(1.0L, -i)});
  }
  for (int i = 1; i < 1200; ++i) sizes.push_back(i / 100.0L);
  return with_both_signs(sizes, storage);
}

// Every pair of values: the first of each, and the second.
std::pair<Numbers, Numbers> all_pairs(const Numbers& left, const Numbers& right) {
  std::pair<Numbers, Numbers> pairs;
  for (const Number a : left) {
    pairs.first.insert(pairs.first.end(), right.size(), a);
    pairs.second.insert(pairs.second.end(), right.begin(), right.end());
  }
  return pairs;
}

Numbers pairwise(const Numbers& a, const Numbers& b,
                 const std::function<Number(Number, Number)>& f) {
  Numbers results;
  for (size_t i = 0; i < a.size(); ++i) results.push_back(f(a[i], b[i]));
  return results;
}

template <class T>
Number ieee_result(BinaryOp op, T a, T b) {
  if (op == BinaryOp::Add) return a + b;
  if (op == BinaryOp::Sub) return a - b;
  if (op == BinaryOp::Mul) return a * b;
  return op == BinaryOp::Div ? a / b : std::fmod(a, b);
}

Number ieee_result(BinaryOp op, DType storage, Number a, Number b) {
  return storage == DType::Float32 ? ieee_result<float>(op, a, b) : ieee_result<double>(op, a, b);
}

TEST_P(PrimitiveSuite, UnaryFunctionsFollowTheCLibrary) {
  struct Case {
    UnaryOp op;
    const char* name;
    Number (*function)(Number);
    double ulps = kFunctionUlps;
  };
  using enum UnaryOp;
  const std::vector<Case> cases{
      {Neg, "neg", [](Number x) { return -x; }, 0},
      {Abs, "abs", fabsl, 0},
      {Floor, "floor", floorl, 0},
      {Ceil, "ceil", ceill, 0},
      {Round, "round", nearbyintl, 0},
      {Sqrt, "sqrt", sqrtl, 0.501},
      {Exp, "exp", expl},
      {Expm1, "expm1", expm1l},
      {Log, "log", logl},
      {Log1p, "log1p", log1pl},
      {Sigmoid, "sigmoid", [](Number x) { return 1 / (1 + std::exp(-x)); }},
      {Erf, "erf", erfl},
      {Sin, "sin", sinl},
      {Cos, "cos", cosl},
      {Tan, "tan", tanl},
      {Asin, "asin", asinl},
      {Acos, "acos", acosl},
      {Atan, "atan", atanl},
      {Sinh, "sinh", sinhl},
      {Cosh, "cosh", coshl},
      {Tanh, "tanh", tanhl},
      {Asinh, "asinh", asinhl},
      {Acosh, "acosh", acoshl},
      {Atanh, "atanh", atanhl},
  };
  for_each(float_storages(), [&](DType storage) {
    const Numbers arguments = unary_arguments(storage);
    const Array x = put(storage, arguments);
    for (const auto& [op, name, function, ulps] : cases) {
      Numbers want = arguments;
      for (Number& value : want) value = function(value);
      EXPECT_TRUE(holds(backend().unary(op, x), storage, want, {ulps, true})) << name;
    }
  });
}

TEST_P(PrimitiveSuite, SignKeepsNan) {
  for_each(float_storages(), [&](DType storage) {
    const Number tiny = unit_in_last_place(0, storage);
    const Array x = put(storage, Numbers{-kInf, -tiny, -0.0, 0, tiny, 7, kNan});
    EXPECT_TRUE(
        holds(backend().unary(UnaryOp::Sign, x), storage, Numbers{-1, -1, 0, 0, 1, 1, kNan}));
  });
}

TEST_P(PrimitiveSuite, FloatArithmeticFollowsIeee754) {
  using enum BinaryOp;
  for_each(float_storages(), [&](DType storage) {
    for (const BinaryOp op : {Add, Sub, Mul, Div, Rem}) {
      Numbers sizes{0, 1, 0.1, 7.5, 1e-15, 3e38, kInf, kNan};
      if (op == Div || op == Rem) {
        sizes.insert(sizes.end(), {0x1p-149, 0x3p-149, 1e-40, 2e-38, 0x1.FFFFFEp0, 0x1.000002p0});
        const Number tiny = unit_in_last_place(0, storage);
        sizes.insert(sizes.end(), {tiny, 3 * tiny, 2 - 0x1p-52L, float_format(storage).max});
        for (int i = 2; i < 50; ++i) sizes.push_back(i * (i % 2 == 0 ? 1 : 0.37));
      }
      const Numbers values = with_both_signs(sizes, storage);
      const auto [a, b] = all_pairs(values, values);
      const Numbers want =
          pairwise(a, b, [&](Number x, Number y) { return ieee_result(op, storage, x, y); });
      EXPECT_TRUE(
          holds(backend().binary(op, put(storage, a), put(storage, b)), storage, want, {0, true}))
          << "op " << static_cast<int>(op);
    }
  });
}

TEST_P(PrimitiveSuite, PowFollowsTheCLibrary) {
  const Numbers sizes{
      0,    1e-40,   1e-9,  0.1,  0.5,  0.71,         0x1.FFFFFEp-1, 1,      0x1.000002p0,
      1.41, 2,       2.5,   3,    10,   37,           88.3,          251.0,  16777215,
      1e8,  5e9,     3e38,  kInf, kNan, 1 - 0x1p-53L, 1 + 0x1p-52L,  2047.3, 1e18,
      3e19, 1e-310L, 1e300L};
  for_each(float_storages(), [&](DType storage) {
    const Numbers values = with_both_signs(sizes, storage);
    const auto [a, b] = all_pairs(values, values);
    EXPECT_TRUE(holds(backend().binary(BinaryOp::Pow, put(storage, a), put(storage, b)), storage,
                      pairwise(a, b, powl), {1, true}));
  });
}

// Integer results are truncated from these, so 8.9999990 will not do for 3^2.
TEST_P(PrimitiveSuite, PowIsExactWhereTheResultIsAFloat) {
  Numbers bases{4, 81, 2, 0.25};
  Numbers exponents{0.5, 0.25, -149, -1.5};
  Numbers want{2, 3, 0x1p-149, 8};
  for (int base = -4095; base < 4096; ++base) {
    int64_t power = base;
    for (int exponent = 1; exponent <= 24 && std::abs(power) <= 1 << 24;
         ++exponent, power *= base) {
      bases.push_back(base);
      exponents.push_back(exponent);
      want.push_back(power);
    }
  }
  for_each(float_storages(), [&](DType storage) {
    if (is_narrow_float(storage)) return;  // Most of these bases are none of its values.
    EXPECT_TRUE(holds(backend().binary(BinaryOp::Pow, put(storage, bases), put(storage, exponents)),
                      storage, want));
  });
}

TEST_P(PrimitiveSuite, MinMaxAndComparisonsKnowSpecialFloats) {
  for_each(float_storages(), [&](DType storage) {
    const Numbers values = with_both_signs({0, 1e-40, 2e-40, 1.5, kInf, kNan}, storage);
    const auto [a, b] = all_pairs(values, values);
    const Array left = put(storage, a);
    const Array right = put(storage, b);
    const auto least = [](Number x, Number y) { return std::isnan(x) || x < y ? x : y; };
    const auto greatest = [](Number x, Number y) { return std::isnan(x) || x > y ? x : y; };
    EXPECT_TRUE(
        holds(backend().binary(BinaryOp::Min, left, right), storage, pairwise(a, b, least)));
    EXPECT_TRUE(
        holds(backend().binary(BinaryOp::Max, left, right), storage, pairwise(a, b, greatest)));

    const std::vector<std::pair<CompareOp, Numbers>> cases{
        {CompareOp::Equal, pairwise(a, b, std::equal_to())},
        {CompareOp::NotEqual, pairwise(a, b, std::not_equal_to())},
        {CompareOp::Less, pairwise(a, b, std::less())},
        {CompareOp::LessEqual, pairwise(a, b, std::less_equal())}};
    for (const auto& [op, want] : cases) {
      EXPECT_TRUE(holds(backend().compare(op, left, right), bool_storage(), want))
          << "op " << static_cast<int>(op);
    }
  });
}

}  // namespace
}  // namespace parity::suite
