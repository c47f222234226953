#include <algorithm>
#include <numeric>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

using enum ReduceOp;

struct Lines {
  Shape shape;
  int64_t axis;
};

const std::vector<Lines>& short_lines() {
  static const std::vector<Lines> lines{{{1}, 0},        {{5, 1}, 1},
                                        {{3, 70}, 1},    {{33, 5}, 0},
                                        {{3, 34, 2}, 1}, {{2, 2, 3, 2, 2, 2, 2, 2}, 2},
                                        {{130, 3}, 1}};
  return lines;
}

// Around the sizes at which an implementation is likely to split its work.
constexpr std::array<int64_t, 12> kLengths{31,  32,   33,   64,   127,  129,
                                           257, 1024, 1025, 4096, 4097, 9001};

Table per_line(const Table& x, int64_t axis, const std::function<Number(const Numbers&)>& f) {
  return tabulate(with_dim(x.shape, axis, 1), [&](const Ints& at) { return f(x.line(at, axis)); });
}

// Replaces each line with f(line).
Table map_lines(const Table& x, int64_t axis, const std::function<Numbers(const Numbers&)>& f) {
  Table result = x;
  const Shape starts = with_dim(x.shape, axis, 1);
  for (int64_t line = 0; line < element_count(starts); ++line) {
    Ints at = unravel(line, starts);
    for (const Number value : f(x.line(at, axis))) {
      result[at] = value;
      ++at[axis];
    }
  }
  return result;
}

Numbers running_sums(const Numbers& line) {
  Numbers sums(line.size());
  std::partial_sum(line.begin(), line.end(), sums.begin());
  return sums;
}

Numbers running_products(const Numbers& line) {
  Numbers products(line.size());
  std::partial_sum(line.begin(), line.end(), products.begin(), std::multiplies());
  return products;
}

Table sorted_order(const Table& x, int64_t axis, bool descending) {
  return map_lines(x, axis, [&](const Numbers& line) {
    Ints order = axis_range(0, std::ssize(line));
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      return descending ? line[a] > line[b] : line[a] < line[b];
    });
    return Numbers(order.begin(), order.end());
  });
}

// Each call, with what plain loops give for it.
struct Check {
  const char* name;
  Array got;
  Table want;
  bool gives_indices = false;
};

std::vector<Check> checks_for(Primitives& backend, const Sample& x, int64_t axis) {
  const auto each = [&](const std::function<Number(const Numbers&)>& f) {
    return per_line(x.table, axis, f);
  };
  using std::ranges::max_element, std::ranges::min_element;
  return {
      {"sum", backend.reduce(Sum, x.array, axis),
       each([](const Numbers& line) { return running_sums(line).back(); })},
      {"min", backend.reduce(Min, x.array, axis),
       each([](const Numbers& line) { return *min_element(line); })},
      {"max", backend.reduce(Max, x.array, axis),
       each([](const Numbers& line) { return *max_element(line); })},
      {"running sum", backend.scan(Sum, x.array, axis), map_lines(x.table, axis, running_sums)},
      {"arg min", backend.arg_reduce(Min, x.array, axis),
       each([](const Numbers& line) { return min_element(line) - line.begin(); }), true},
      {"arg max", backend.arg_reduce(Max, x.array, axis),
       each([](const Numbers& line) { return max_element(line) - line.begin(); }), true},
      {"ascending", backend.argsort(x.array, axis, false), sorted_order(x.table, axis, false),
       true},
      {"descending", backend.argsort(x.array, axis, true), sorted_order(x.table, axis, true), true},
  };
}

TEST_P(PrimitiveSuite, LinesMayHaveAnyLayout) {
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const auto& [shape, axis] : short_lines()) {
      for (const Check& check : checks_for(backend(), sample(storage, shape, arrangement), axis)) {
        EXPECT_TRUE(holds(check.got, check.gives_indices ? index_storage() : storage, check.want))
            << check.name;
      }
    }
  });
}

TEST_P(PrimitiveSuite, LinesMayHaveAnyLength) {
  const DType storage = storage_of(DType::Float32);
  for (const int64_t length : kLengths) {
    for (const auto& [shape, axis] : {Lines{{2, length}, 1}, Lines{{length, 2}, 0}}) {
      const Sample x = sample(storage, shape, Arrangement::Dense, {-999, 999});
      for (const Check& check : checks_for(backend(), x, axis)) {
        EXPECT_TRUE(holds(check.got, check.gives_indices ? index_storage() : storage, check.want))
            << check.name;
      }
    }
  }
}

TEST_P(PrimitiveSuite, ProductsSeeEveryFactor) {
  for_each(number_storages(), [&](DType storage) {
    for (const int64_t length : kLengths) {
      Numbers line(length, 1);
      line.front() = 2;
      line[length / 2] = 3;
      line.back() = 5;
      const Array x = put(storage, line);
      EXPECT_TRUE(holds(backend().reduce(Prod, x, 0), storage, Numbers{30}));
      EXPECT_TRUE(holds(backend().scan(Prod, x, 0), storage, running_products(line)));
    }
  });
}

TEST_P(PrimitiveSuite, IntegerLinesWrapAndReachTheEndsOfTheRange) {
  for_each(integer_storages(), [&](DType storage) {
    const Number low = integer_min(storage);
    const Number high = integer_max(storage);
    const Array x = put(storage, Table{{3, 2}, {high, 1, high, high, low, low}});
    const auto column = [](Numbers values) { return Table{{3, 1}, std::move(values)}; };
    EXPECT_TRUE(
        holds(backend().reduce(Sum, x, 1), storage, column({low, wrapped(-2, storage), 0})));
    EXPECT_TRUE(holds(backend().reduce(Prod, x, 1), storage, column({high, 1, 0})));
    EXPECT_TRUE(holds(backend().reduce(Min, x, 1), storage, column({1, high, low})));
    EXPECT_TRUE(holds(backend().reduce(Max, x, 1), storage, column({high, high, low})));
    EXPECT_TRUE(holds(backend().arg_reduce(Min, x, 1), index_storage(), column({1, 0, 0})));
    EXPECT_TRUE(
        holds(backend().argsort(x, 0, false), index_storage(), Table{{3, 2}, {2, 2, 0, 0, 1, 1}}));
  });
}

TEST_P(PrimitiveSuite, TheFirstNanWinsAReduction) {
  for_each(float_storages(), [&](DType storage) {
    Numbers line(5000, 1);
    line[10] = kInf;
    line[20] = -kInf;
    line[4200] = line[4201] = line[4999] = kNan;
    const Array x = put(storage, line);
    for (const ReduceOp op : {Min, Max}) {
      EXPECT_TRUE(holds(backend().reduce(op, x, 0), storage, Numbers{kNan}));
      EXPECT_TRUE(holds(backend().arg_reduce(op, x, 0), index_storage(), Numbers{4200}));
    }
  });
}

TEST_P(PrimitiveSuite, InfinitiesAndZerosAreOrdinaryExtremes) {
  for_each(float_storages(), [&](DType storage) {
    const Array x = put(storage, Table{{4, 2}, {-kInf, -kInf, kInf, kInf, -0.0, 0, 1, kInf}});
    const auto column = [](Numbers values) { return Table{{4, 1}, std::move(values)}; };
    EXPECT_TRUE(holds(backend().reduce(Sum, x, 1), storage, column({-kInf, kInf, 0, kInf})));
    EXPECT_TRUE(holds(backend().reduce(Min, x, 1), storage, column({-kInf, kInf, 0, 1})));
    EXPECT_TRUE(holds(backend().reduce(Max, x, 1), storage, column({-kInf, kInf, 0, kInf})));
    EXPECT_TRUE(holds(backend().arg_reduce(Max, x, 1), index_storage(), column({0, 0, 0, 1})));
  });
}

TEST_P(PrimitiveSuite, ArgsortPutsNanAboveEverythingAndTiesTheZeros) {
  for_each(float_storages(), [&](DType storage) {
    const Array x = put(storage, Numbers{kNan, 0, kInf, -0.0, -kNan, -kInf, 0});
    EXPECT_TRUE(
        holds(backend().argsort(x, 0, false), index_storage(), Numbers{5, 1, 3, 6, 2, 0, 4}));
    EXPECT_TRUE(
        holds(backend().argsort(x, 0, true), index_storage(), Numbers{0, 4, 2, 1, 3, 6, 5}));
  });
}

// One float32 accumulator would be 1% off.
TEST_P(PrimitiveSuite, LongFloatSumsStayAccurate) {
  constexpr int64_t kLength = 1 << 20;
  const DType storage = storage_of(DType::Float32);
  const Array x = backend().view(put(storage, Numbers{0.1F}), BroadcastView{{kLength}});
  EXPECT_TRUE(holds(backend().reduce(Sum, x, 0), storage, Numbers{kLength * Number{0.1F}}, {16}));
}

}  // namespace
}  // namespace parity::suite
