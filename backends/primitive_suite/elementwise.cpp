#include <cmath>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

// a op b is want.
struct Row {
  BinaryOp op;
  Number a;
  Number b;
  Number want;
};

std::vector<Row> integer_rows(DType storage) {
  using enum BinaryOp;
  const Number low = integer_min(storage);
  const Number high = integer_max(storage);
  const Number width = bit_width(storage);
  const Number top_bit = wrapped(std::ldexp(Number{1}, bit_width(storage) - 1), storage);
  // clang-format off
  std::vector<Row> rows{
      {Add, 2, 3, 5}, {Add, high, 1, low}, {Sub, 5, 3, 2}, {Sub, low, 1, high},
      {Mul, 6, 7, 42}, {Mul, high, high, 1},
      {Div, 7, 2, 3}, {Div, 7, 0, 0}, {Div, high, high - 1, 1}, {Div, high, 1, high},
      {Rem, 7, 4, 3}, {Rem, 7, 0, 0}, {Rem, high, high - 1, 1},
      {Pow, 3, 4, 81}, {Pow, 0, 0, 1}, {Pow, 2, width, 0}, {Pow, 1, high, 1},
      {Min, low, high, low}, {Min, high, 3, 3}, {Max, low, high, high}, {Max, 3, low, 3},
      {And, 12, 10, 8}, {Or, 12, 10, 14}, {Xor, 12, 10, 6},
      {ShiftLeft, 3, 2, 12}, {ShiftLeft, 3, width - 1, top_bit}, {ShiftLeft, 3, width, 0},
      {ShiftRight, 13, 2, 3}, {ShiftRight, top_bit, width - 1, 1}, {ShiftRight, high, width, 0}};
  if (low < 0) {
    rows.insert(rows.end(), {
      {Div, -7, 2, -3}, {Div, 7, -2, -3}, {Div, -7, -2, 3}, {Div, -7, 0, 0}, {Div, low, -1, low},
      {Rem, -7, 4, -3}, {Rem, 7, -4, 3}, {Rem, -7, -4, -3}, {Rem, -7, 0, 0}, {Rem, low, -1, 0},
      {Pow, -2, 3, -8}, {Pow, 2, -1, 0}, {Pow, 0, -1, 0}, {Pow, 1, -5, 1},
      {Pow, -1, -5, -1}, {Pow, -1, low, 1},
      {And, -1, 10, 10}, {Xor, -1, 10, -11}, {ShiftLeft, 3, -1, 0}, {ShiftRight, 3, -1, 0}});
  }
  // clang-format on
  return rows;
}

TEST_P(PrimitiveSuite, IntegerArithmeticIsDefinedEverywhere) {
  for_each(integer_storages(), [&](DType storage) {
    for (const auto& [op, a, b, want] : integer_rows(storage)) {
      EXPECT_TRUE(holds(backend().binary(op, put(storage, Numbers{a}), put(storage, Numbers{b})),
                        storage, Numbers{want}))
          << "op " << static_cast<int>(op) << " on " << a << " and " << b;
    }
  });
}

TEST_P(PrimitiveSuite, IntegerNegAbsAndSignWrap) {
  for_each(integer_storages(), [&](DType storage) {
    const Number low = integer_min(storage);
    const Number high = integer_max(storage);
    const Number minus_5 = wrapped(-5, storage);
    const Number sign = low < 0 ? -1 : 1;
    const Array x = put(storage, Numbers{0, 5, minus_5, high, low});
    EXPECT_TRUE(holds(backend().unary(UnaryOp::Neg, x), storage,
                      Numbers{0, minus_5, 5, wrapped(-high, storage), low}));
    EXPECT_TRUE(holds(backend().unary(UnaryOp::Abs, x), storage,
                      Numbers{0, 5, std::abs(minus_5), high, low}));
    EXPECT_TRUE(holds(backend().unary(UnaryOp::Sign, x), storage,
                      Numbers{0, 1, sign, 1, low < 0 ? sign : 0}));
  });
}

TEST_P(PrimitiveSuite, IntegersCompareOverTheirWholeRange) {
  for_each(integer_storages(), [&](DType storage) {
    const Number low = integer_min(storage);
    const Number high = integer_max(storage);
    const Array a = put(storage, Numbers{low, high, high - 1, 3});
    const Array b = put(storage, Numbers{high, 1, high, 3});
    const std::vector<std::pair<CompareOp, Numbers>> cases{{CompareOp::Equal, {0, 0, 0, 1}},
                                                           {CompareOp::NotEqual, {1, 1, 1, 0}},
                                                           {CompareOp::Less, {1, 0, 1, 0}},
                                                           {CompareOp::LessEqual, {1, 0, 1, 1}}};
    for (const auto& [op, want] : cases) {
      EXPECT_TRUE(holds(backend().compare(op, a, b), bool_storage(), want));
    }
  });
}

TEST_P(PrimitiveSuite, BoolsHaveLogicAndOrder) {
  const DType storage = bool_storage();
  const Array a = put(storage, Numbers{0, 0, 1, 1});
  const Array b = put(storage, Numbers{0, 1, 0, 1});
  const std::vector<std::pair<BinaryOp, Numbers>> cases{{BinaryOp::And, {0, 0, 0, 1}},
                                                        {BinaryOp::Or, {0, 1, 1, 1}},
                                                        {BinaryOp::Xor, {0, 1, 1, 0}},
                                                        {BinaryOp::Min, {0, 0, 0, 1}},
                                                        {BinaryOp::Max, {0, 1, 1, 1}}};
  for (const auto& [op, want] : cases) {
    EXPECT_TRUE(holds(backend().binary(op, a, b), storage, want));
  }
  EXPECT_TRUE(holds(backend().compare(CompareOp::Equal, a, b), storage, Numbers{1, 0, 0, 1}));
  EXPECT_TRUE(holds(backend().reduce(ReduceOp::Max, a, 0), storage, Numbers{1}));
  EXPECT_TRUE(holds(backend().reduce(ReduceOp::Min, a, 0), storage, Numbers{0}));
}

TEST_P(PrimitiveSuite, ElementwiseOperandsMayHaveAnyLayout) {
  const std::vector<Shape> shapes{{},    {127},           {128},
                                  {129}, {3, 1, 5, 7, 2}, {2, 3, 2, 2, 3, 2, 2, 2}};
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Shape& shape : shapes) {
      const Sample a = sample(storage, shape, arrangement);
      const Sample b = sample(storage, shape, Arrangement::Flipped);
      const Sample mask = sample(bool_storage(), shape, arrangement, {0, 1});
      EXPECT_TRUE(holds(backend().unary(UnaryOp::Abs, a.array), storage,
                        tabulate(shape, [&](const Ints& at) { return std::abs(a.table[at]); })));
      EXPECT_TRUE(
          holds(backend().binary(BinaryOp::Mul, a.array, b.array), storage,
                tabulate(shape, [&](const Ints& at) { return a.table[at] * b.table[at]; })));
      EXPECT_TRUE(
          holds(backend().compare(CompareOp::Less, b.array, a.array), bool_storage(),
                tabulate(shape, [&](const Ints& at) { return b.table[at] < a.table[at]; })));
      EXPECT_TRUE(holds(backend().select(mask.array, a.array, b.array), storage,
                        tabulate(shape, [&](const Ints& at) {
                          return mask.table[at] != 0 ? a.table[at] : b.table[at];
                        })));
    }
  });
}

}  // namespace
}  // namespace parity::suite
