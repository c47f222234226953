#include "autodiff/autodiff.h"

#include <gmock/gmock.h>

#include "core/math.h"
#include "cpu/cpu.h"

namespace parity {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;

class Gradients : public testing::Test {
 protected:
  Tensor constant(const Floats& values) {
    return {workspace, HostTensor::of(DType::Float32, {std::ssize(values)}, values)};
  }
  Tensor indices(const Ints& values) { return int_table(workspace, {std::ssize(values)}, values); }

  // Of the sum of f(x).
  Floats gradient(const Floats& at, const std::function<Tensor(const Tensor&)>& f) {
    const Tensor x = constant(at).watched();
    const Tensor y = f(x);
    const auto found = tape->gradients({{y.array(), full_like(y, 1).array()}}, {x.array()});
    return x.holding(found.at(0)).download().values<float>();
  }

  std::unique_ptr<Tape> tape = make_autodiff(make_cpu_primitives());
  Workspace workspace{*tape};
};

TEST_F(Gradients, SharedInputsAndRepeatedIndicesAddUp) {
  EXPECT_THAT(gradient({3}, [](const Tensor& x) { return x * x + x; }), ElementsAre(7));
  EXPECT_THAT(gradient({1, 2}, [&](const Tensor& x) { return take(x, indices({1, 1, 1}), 0); }),
              ElementsAre(0, 3));
}

TEST_F(Gradients, OnlyTheLastWriteToAnIndexCounts) {
  const auto write = [&](const Tensor& x) {
    return scatter(ScatterOp::Set, constant({0, 0}), indices({0, 0}), x, 0);
  };
  EXPECT_THAT(gradient({1, 2}, write), ElementsAre(0, 1));
}

TEST_F(Gradients, ProductsAreRightAtAZero) {
  EXPECT_THAT(gradient({2, 0, 5}, [](const Tensor& x) { return prod(x, {0}); }),
              ElementsAre(0, 10, 0));
  EXPECT_THAT(gradient({2, 0, 5}, [](const Tensor& x) { return scan(ReduceOp::Prod, x, 0); }),
              ElementsAre(1, 12, 0));
  const auto multiply = [&](const Tensor& x) {
    return scatter(ScatterOp::Mul, constant({3}), indices({0, 0}), x, 0);
  };
  EXPECT_THAT(gradient({0, 5}, multiply), ElementsAre(15, 0));
}

TEST_F(Gradients, ABranchThatIsLeftOutBringsNoNan) {
  EXPECT_THAT(gradient({-1, 0, 4}, [](const Tensor& x) { return where(x > 0, sqrt(x), 0); }),
              ElementsAre(0, 0, 0.25));
}

TEST_F(Gradients, IntegersCarryNone) {
  const auto truncated = [](const Tensor& x) {
    return cast(cast(x, DType::Int64), DType::Float32);
  };
  EXPECT_THAT(gradient({1.5}, truncated), ElementsAre(0));
}

TEST_F(Gradients, ACutIsUnsupportedAndNeverZero) {
  const auto cut = [&](const Tensor& x) {
    return x.holding(tape->cut(x.array(), {"n", "Unique"})) * 2;
  };
  EXPECT_THROW(gradient({1}, cut), Unsupported);
}

TEST_F(Gradients, ALongChainDoesNotOverflowTheStack) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 200'000; ++i) x = flip(x, 0);
    return x;
  };
  EXPECT_THAT(gradient({1, 2}, chain), ElementsAre(1, 1));
}

}  // namespace
}  // namespace parity
