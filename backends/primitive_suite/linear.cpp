#include <numeric>
#include <optional>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

struct Product {
  Shape batch;
  int64_t m;
  int64_t k;
  int64_t n;

  Shape left() const { return join({batch, {m, k}}); }
  Shape right() const { return join({batch, {k, n}}); }

  Table of(const Table& a, const Table& b) const {
    Table result{join({batch, {m, n}}), Numbers(element_count(batch) * m * n)};
    for (int64_t flat = 0; flat < std::ssize(result.values); ++flat) {
      const Number* row = &a.values[flat / n * k];
      const Number* column = &b.values[flat / (m * n) * k * n + flat % n];
      Number sum = 0;
      for (int64_t i = 0; i < k; ++i) sum += row[i] * column[i * n];
      result.values[flat] = sum;
    }
    return result;
  }
};

const std::vector<Window>& windows() {
  // Input, kernel, output, strides, dilations, pads.
  static const std::vector<Window> all{
      {{5}, {3}, {5}, {1}, {1}, {1}},
      {{9}, {2}, {4}, {3}, {2}, {-1}},                // It skips the start and runs off the end.
      {{6}, {6}, {1}, {INT64_C(1) << 40}, {1}, {0}},  // The stride is never taken.
      {{5, 6}, {3, 2}, {3, 5}, {2, 1}, {1, 3}, {1, 2}},
      {{7, 8}, {4, 3}, {3, 4}, {2, 2}, {2, 3}, {2, 3}},
      {{2, 3, 2, 3, 2}, {2, 2, 1, 2, 2}, {2, 2, 2, 1, 1}, Ints(5, 1), Ints(5, 1), {1, 0, 0, 0, 0}}};
  return all;
}

Shape columns_shape(const Shape& planes, const Window& window) {
  return join({planes, {element_count(window.kernel), element_count(window.output)}});
}

// Where the element of the columns at [n, c, tap, position] lies in the input, if it does.
std::optional<Ints> source_of(const Ints& at, const Window& window) {
  const Ints tap = unravel(at[2], window.kernel);
  const Ints position = unravel(at[3], window.output);
  Ints source{at[0], at[1]};
  for (size_t i = 0; i < tap.size(); ++i) {
    source.push_back(position[i] * window.strides[i] + tap[i] * window.dilations[i] -
                     window.pads[i]);
    if (source.back() < 0 || source.back() >= window.input[i]) return std::nullopt;
  }
  return source;
}

Table folded(const Table& columns, const Window& window) {
  const Shape shape = join({sub_shape(columns.shape, 0, 2), window.input});
  Table sums{shape, Numbers(element_count(shape))};
  for (size_t i = 0; i < columns.values.size(); ++i) {
    if (const auto at = source_of(unravel(i, columns.shape), window))
      sums[*at] += columns.values[i];
  }
  return sums;
}

TEST_P(PrimitiveSuite, MatmulOperandsMayHaveAnyLayout) {
  const std::vector<Product> products{
      {{}, 1, 1, 1}, {{}, 3, 5, 2}, {{2}, 33, 17, 35}, {{2, 3}, 1, 40, 3}, {Shape(6, 2), 2, 3, 2}};
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Product& product : products) {
      const Sample a = sample(storage, product.left(), arrangement);
      const Sample b = sample(storage, product.right(), arrangement);
      EXPECT_TRUE(holds(backend().matmul(a.array, b.array), storage, product.of(a.table, b.table)));
    }
  });
}

TEST_P(PrimitiveSuite, MatmulTakesSizesAroundATile) {
  const std::vector<Product> products{{{}, 64, 16, 64}, {{}, 63, 15, 65},    {{}, 65, 33, 129},
                                      {{}, 1, 4097, 3}, {{2}, 32, 2049, 33}, {{}, 130, 1, 130}};
  const DType storage = storage_of(DType::Float32);
  for (const Product& product : products) {
    const Sample a = sample(storage, product.left());
    const Sample b = sample(storage, product.right());
    EXPECT_TRUE(holds(backend().matmul(a.array, b.array), storage, product.of(a.table, b.table)));
  }
}

TEST_P(PrimitiveSuite, IntegerMatmulIsExactAndWraps) {
  for_each(integer_storages(), [&](DType storage) {
    const Number high = integer_max(storage);
    const Array a = put(storage, Table{{1, 2}, {high - 2, 1}});
    const Array b = put(storage, Table{{2, 2}, {1, 1, 1, 3}});
    EXPECT_TRUE(holds(backend().matmul(a, b), storage,
                      Table{{1, 2}, {high - 1, Number(integer_min(storage))}}));
  });
}

TEST_P(PrimitiveSuite, MatmulKeepsNanToItsOwnRow) {
  for_each(float_storages(), [&](DType storage) {
    for (const int64_t size : {2, 41}) {
      Table a{{size, size}, Numbers(size * size, 1)};
      const Array ones = put(storage, a);
      a.values.back() = kNan;
      EXPECT_TRUE(holds(backend().matmul(put(storage, a), ones), storage,
                        tabulate(a.shape, [&](const Ints& at) {
                          return at[0] == size - 1 ? kNan : Number(size);
                        })));
    }
  });
}

TEST_P(PrimitiveSuite, UnfoldPadsWithTheGivenValue) {
  const Window window{{3}, {2}, {3}, {1}, {1}, {1}};
  for_each(number_storages(), [&](DType storage) {
    const Number low = is_float(storage) ? -kInf : Number(integer_min(storage));
    EXPECT_TRUE(
        holds(backend().unfold(put(storage, Table{{1, 1, 3}, {1, 2, 3}}), window, lowest(storage)),
              storage, Table{{1, 1, 2, 3}, {low, 1, 2, 1, 2, 3}}));
  });
}

TEST_P(PrimitiveSuite, UnfoldReadsEachTap) {
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Window& window : windows()) {
      const Sample x = sample(storage, join({{2, 3}, window.input}), arrangement);
      EXPECT_TRUE(holds(backend().unfold(x.array, window, 77), storage,
                        tabulate(columns_shape({2, 3}, window), [&](const Ints& at) {
                          const std::optional<Ints> source = source_of(at, window);
                          return source ? x.table[*source] : 77;
                        })));
    }
  });
}

Table convolved(const Table& x, const Table& filters, const Window& window) {
  const int64_t inputs = filters.shape[1];
  const int64_t outputs_per_group = filters.shape[0] * inputs / x.shape[1];
  const int64_t taps = element_count(window.kernel);
  Table result =
      tabulate({x.shape[0], filters.shape[0], element_count(window.output)}, [&](const Ints& at) {
        Number sum = 0;
        for (int64_t i = 0; i < inputs * taps; ++i) {
          const int64_t channel = at[1] / outputs_per_group * inputs + i / taps;
          if (const auto source = source_of({at[0], channel, i % taps, at[2]}, window)) {
            sum += x[*source] * filters.values[at[1] * inputs * taps + i];
          }
        }
        return sum;
      });
  result.shape = join({sub_shape(result.shape, 0, 2), window.output});
  return result;
}

TEST_P(PrimitiveSuite, ConvolveIsRightWhereItIsOffered) {
  struct Setting {
    Window window;
    int64_t inputs;  // Of each of two groups.
    int64_t outputs = 2;
  };
  std::vector<Setting> settings{{{{243, 33}, {5, 3}, {121, 33}, {2, 1}, {1, 2}, {2, 2}}, 5},
                                {{{19, 9}, {3, 2}, {10, 8}, {2, 1}, {1, 3}, {1, 2}}, 7, 67},
                                {{{6, 7}, {3, 3}, {6, 7}, {1, 1}, {1, 1}, {1, 1}}, 229, 25},
                                {{{35, 71}, {3, 3}, {18, 36}, {2, 2}, {1, 1}, {1, 1}}, 1}};
  for (const Window& window : windows()) settings.push_back({window, 1});
  int offered = 0;
  for_each(float_storages(), [&](DType storage) {
    for (const auto& [window, inputs, outputs] : settings) {
      const Sample x = sample(storage, join({{2, 2 * inputs}, window.input}), Arrangement::Flipped);
      const Sample filters = sample(storage, join({{2 * outputs, inputs}, window.kernel}));
      const std::optional<Array> y = backend().convolve(x.array, filters.array, window);
      if (!y) continue;
      ++offered;
      EXPECT_TRUE(holds(*y, storage, convolved(x.table, filters.table, window)));
    }
  });
  if (offered == 0) GTEST_SKIP() << "this backend leaves convolution to unfold and matmul";
}

TEST_P(PrimitiveSuite, LargeMatmulsMayHaveAnyLayout) {
  const std::vector<Product> products{{{2}, 1100, 40, 50}, {{}, 256, 64, 196}, {{}, 196, 64, 256},
                                      {{}, 50, 40, 1100},  {{}, 3, 400, 401},  {{}, 1, 2000, 1100}};
  for (const Arrangement arrangement :
       {Arrangement::Dense, Arrangement::Transposed, Arrangement::Flipped}) {
    for (const Product& product : products) {
      const DType storage = storage_of(DType::Float32);
      const Sample a = sample(storage, product.left(), arrangement);
      const Sample b = sample(storage, product.right(), arrangement);
      EXPECT_TRUE(holds(backend().matmul(a.array, b.array), storage, product.of(a.table, b.table)));
    }
  }
}

TEST_P(PrimitiveSuite, WorkOfManyTasksJoinsUp) {
  const DType storage = storage_of(DType::Float32);
  for (const Arrangement arrangement :
       {Arrangement::Dense, Arrangement::Spaced, Arrangement::Broadcast}) {
    const Sample a = sample(storage, {3, 5, 7001});
    const Sample b = sample(storage, a.table.shape, arrangement);
    EXPECT_TRUE(
        holds(backend().binary(BinaryOp::Sub, a.array, b.array), storage,
              tabulate(a.table.shape, [&](const Ints& at) { return a.table[at] - b.table[at]; })));
    for (const int64_t axis : {0, 2}) {
      EXPECT_TRUE(holds(backend().reduce(ReduceOp::Sum, b.array, axis), storage,
                        tabulate(with_dim(b.table.shape, axis, 1), [&](const Ints& at) {
                          const Numbers line = b.table.line(at, axis);
                          return std::accumulate(line.begin(), line.end(), Number{0});
                        })));
    }
  }
}

TEST_P(PrimitiveSuite, FoldSumsTheTapsThatReadEachPosition) {
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Window& window : windows()) {
      const Sample columns = sample(storage, columns_shape({2, 3}, window), arrangement);
      EXPECT_TRUE(
          holds(backend().fold(columns.array, window), storage, folded(columns.table, window)));
    }
  });
}

TEST_P(PrimitiveSuite, FoldTakesHundredsOfTapsPerPosition) {
  const DType storage = storage_of(DType::Float32);
  const Window window{{33, 33}, {17, 17}, {17, 17}, {1, 1}, {1, 1}, {0, 0}};
  const Sample columns = sample(storage, columns_shape({1, 1}, window));
  EXPECT_TRUE(holds(backend().fold(columns.array, window), storage, folded(columns.table, window)));
}

}  // namespace
}  // namespace parity::suite
