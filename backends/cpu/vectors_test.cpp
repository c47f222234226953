#include <gmock/gmock.h>
#include <hwy/highway.h>

#include <cmath>
#include <random>

#include "core/float_format.h"
#include "cpu/cpu.h"
#include "cpu/kernels.h"

// The vector code for each instruction set that this processor has, against plain formulas.
namespace parity {
namespace {

class Vectors : public testing::TestWithParam<int64_t> {
 protected:
  Vectors() {
    hwy::SetSupportedTargetsForTest(GetParam());
    set_cpu_threads(2);
  }
  ~Vectors() override { hwy::SetSupportedTargetsForTest(0); }

  Array upload(const Shape& shape, const std::vector<float>& values) {
    return cpu.upload(HostTensor::of(DType::Float32, shape, values));
  }
  std::vector<float> read(const Array& x) { return cpu.download(x).values<float>(); }
  // Small and whole, so that their sums are exact in any order.
  std::vector<float> integers(int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random() % 9) - 4;
    return values;
  }

  cpu::Kernels cpu{{}};
  std::mt19937 random;
};

// Floats of every size and sign, and the special ones.
std::vector<float> floats_of_all_kinds(uint32_t step) {
  std::vector<float> values{0.0F, -0.0F, 1, -1, 2, -2, 3, 0.5F, INFINITY, -INFINITY, NAN};
  for (uint64_t bits = 1; bits <= UINT32_MAX; bits += step)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  // A signalling NaN would not stay one as a double.
  std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, NAN);
  return values;
}

bool is_within(double last_places, float got, double want) {
  const auto rounded = static_cast<float>(want);
  if (std::isnan(want)) return std::isnan(got);
  if (std::signbit(got) != std::signbit(want)) return false;
  return got == rounded ||
         std::abs(got - want) <= last_places * unit_in_last_place(want, DType::Float32);
}

TEST_P(Vectors, ErfAndExpAreWithinALastPlaceOrSo) {
  const std::vector<float> values = floats_of_all_kinds(20'011);
  const Array x = upload({std::ssize(values)}, values);
  const std::vector<float> erfs = read(cpu.unary(UnaryOp::Erf, x));
  const std::vector<float> exps = read(cpu.unary(UnaryOp::Exp, x));
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_TRUE(is_within(0.75, erfs[i], std::erf(double{values[i]})))
        << values[i] << " " << erfs[i];
    ASSERT_TRUE(is_within(1.5, exps[i], std::exp(double{values[i]})))
        << values[i] << " " << exps[i];
  }
}

TEST_P(Vectors, PowIsWithinHalfALastPlaceOrSo) {
  const std::vector<float> values = floats_of_all_kinds(9'000'011);
  const Array bases = upload({std::ssize(values)}, values);
  for (const float exponent : values) {
    const Array exponents = upload(bases.shape(), std::vector(values.size(), exponent));
    const std::vector<float> got = read(cpu.binary(BinaryOp::Pow, bases, exponents));
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_TRUE(is_within(0.6, got[i], std::pow(double{values[i]}, double{exponent})))
          << values[i] << " to the " << exponent << " is " << got[i];
    }
  }
}

TEST_P(Vectors, ProductsAreRightAtEveryEdge) {
  for (const auto [m, k, n] : std::vector<std::array<int64_t, 3>>{{1, 37, 15},
                                                                  {1, 70, 6200},
                                                                  {5, 16, 33},
                                                                  {24, 49, 530},
                                                                  {25, 330, 47},
                                                                  {250, 7, 9},
                                                                  {31, 20, 470}}) {
    const std::vector<float> a = integers(m * k);
    const std::vector<float> b = integers(k * n);
    std::vector<float> want(m * n);
    for (int64_t i = 0; i < m * k; ++i) {
      for (int64_t j = 0; j < n; ++j) want[i / k * n + j] += a[i] * b[i % k * n + j];
    }
    EXPECT_TRUE(read(cpu.matmul(upload({m, k}, a), upload({k, n}, b))) == want)
        << m << " " << k << " " << n;
  }
}

TEST_P(Vectors, ProductsDoNotDependOnTheNumberOfThreads) {
  const auto fractions = [&](int64_t rows, int64_t columns) {
    std::vector<float> values(rows * columns);
    std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
    return upload({rows, columns}, values);
  };
  const Array b = fractions(400, 501);
  for (const int64_t m : {1, 16, 600}) {
    const Array a = fractions(m, 400);
    set_cpu_threads(1);
    const std::vector<float> alone = read(cpu.matmul(a, b));
    set_cpu_threads(3);
    EXPECT_TRUE(read(cpu.matmul(a, b)) == alone) << m;
  }
}

TEST_P(Vectors, PackedProductsMatchTheirUnpackedWeights) {
  constexpr int64_t kRows = 700;
  constexpr int64_t kBlocks = 3;
  const auto bytes = [&](int64_t count) {
    const HostTensor tensor(DType::UInt8, DType::UInt8, {count});
    std::ranges::generate(tensor.elements<uint8_t>(), std::ref(random));
    return tensor;
  };
  const auto nibble = [](const HostTensor& x, int64_t i) {
    return x.elements<uint8_t>()[i / 2] >> i % 2 * 4 & 15;
  };
  for (const auto [m, block] : {std::pair<int64_t, int64_t>{1, 32}, {3, 64}, {4, 32}}) {
    const int64_t depth = kBlocks * block;
    const std::vector<float> scales = integers(kRows * kBlocks);
    const PackedMatrix b{kRows,
                         depth,
                         block,
                         bytes(kRows * depth / 2),
                         HostTensor::of(DType::Float32, {kRows, kBlocks}, scales),
                         bytes(kRows * 2)};
    std::vector<float> weights(depth * kRows);
    for (int64_t row = 0; row < kRows; ++row) {
      for (int64_t i = 0; i < depth; ++i) {
        const int code =
            nibble(b.codes, row * depth + i) - nibble(*b.zero_points, row * 4 + i / block);
        weights[i * kRows + row] = static_cast<float>(code) * scales[row * kBlocks + i / block];
      }
    }
    const Array a = upload({m, depth}, integers(m * depth));
    EXPECT_TRUE(read(cpu.multiply_packed(a, b)) ==
                read(cpu.matmul(a, upload({depth, kRows}, weights))))
        << m;
  }
}

TEST_P(Vectors, PoolingMatchesAReductionOfTheColumns) {
  std::vector<float> values = integers(2 * 21 * 39);
  values[100] = NAN;
  const Array x = upload({1, 2, 21, 39}, values);
  for (const int64_t stride : {1, 2, 3}) {
    const Window window{{21, 39},         {3, 3}, {20 / stride + 1, 38 / stride + 1},
                        {stride, stride}, {1, 1}, {1, 1}};
    for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Min, ReduceOp::Max}) {
      EXPECT_THAT(read(cpu.pool(op, x, window, 1).value()),
                  testing::Pointwise(testing::NanSensitiveFloatEq(),
                                     read(cpu.reduce(op, cpu.unfold(x, window, 1), 2))));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Vectors, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace parity
