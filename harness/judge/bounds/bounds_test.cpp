#include "judge/bounds/bounds.h"

#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

#include <numeric>
#include <random>

#include "cpu/cpu.h"
#include "judge/bounds/random_elements.h"
#include "judge/bounds/spread.h"

namespace parity {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

Model model_of(const std::string& graph) {
  auto proto = std::make_shared<onnx::ModelProto>();
  const std::string text = R"(<ir_version: 9, opset_import: ["": 20]>)" + graph;
  const auto status = onnx::OnnxParser::Parse(*proto, text.c_str());
  require(status.IsOK(), status.ErrorMessage());
  return {proto};
}

HostTensor floats(const std::vector<float>& values, const Shape& shape = {}) {
  return HostTensor::of(DType::Float32, shape.empty() ? Shape{std::ssize(values)} : shape, values);
}

std::vector<float> drawn(int64_t count, float low, float high) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random() * 0x1p-32);
  return values;
}

TensorBounds bounds_of(const std::string& graph, const Feeds& feeds,
                       WorkingPrecision precision = WorkingPrecision::F32) {
  return BoundsSearch(model_of(graph), feeds, {precision}).finish().outputs[0]->tensor();
}

Judgement held_against(const HostTensor& got, const HostTensor& want, const TensorBounds& bounds) {
  const OutputRule rule{.name = "y", .bounds = std::make_shared<ValueBounds>(bounds)};
  return compare_outputs({got}, {want}, {.outputs = {rule}});
}

TEST(Bounds, AreZeroWhereEveryOrderIsExact) {
  const Feeds feeds{{"x", floats({1, -2, 0.5, 40}, {2, 2})}};
  for (const char* nodes : {"y = MatMul (x, x)", "y = ReduceSum (x)", "y = Mul (x, x)",
                            "s = Add (x, x) y = Relu (s)", "y = ReduceProd (x)"}) {
    EXPECT_THAT(bounds_of(str("g (float[2,2] x) => (float[?,?] y) {", nodes, "}"), feeds).reach,
                IsEmpty())
        << nodes;
  }
}

TEST(Bounds, ReachPastAReluFromEachZeroThatRoundingCanMove) {
  const TensorBounds bounds =
      bounds_of("g (float[1000,4,1] x) => (float[1000,4,2] y) { s = DFT (x) y = Relu (s) }",
                {{"x", floats(std::vector<float>(4000, 1), {1000, 4, 1})}});
  ASSERT_EQ(bounds.reach.size(), 8000);
  EXPECT_EQ(std::ranges::count(bounds.reach, 0), 0);
}

TEST(Bounds, AreAFewLastPlacesForOneRounding) {
  const TensorBounds bounds =
      bounds_of("g (float[1] x) => (float[1] y) { y = Mul (x, x) }", {{"x", floats({1.1F})}});
  EXPECT_GE(bounds.reach[0], 0x1p-23);
  EXPECT_LE(bounds.reach[0], 4 * 0x1p-23);
}

TEST(Bounds, HoldTheWorstOrderOfALongSumAndNoScaleError) {
  constexpr int64_t kCount = 30000;
  std::vector<float> tiny_terms = drawn(kCount, 0, 5e-8);
  tiny_terms[0] = 1;
  struct Sum {
    std::vector<float> terms;
    double caught_scale;
  };
  for (const auto& [terms, caught_scale] :
       {Sum{drawn(kCount, 0, 1), 1e-4}, Sum{drawn(kCount, -1, 1), 1e-3}, Sum{tiny_terms, 1e-2},
        Sum{std::vector<float>(kCount, 0.1F), 1e-2}}) {
    const TensorBounds bounds =
        bounds_of("g (float[N] x) => (float[1] y) { y = ReduceSum (x) }", {{"x", floats(terms)}});
    const double exact = std::accumulate(terms.begin(), terms.end(), 0.0);
    EXPECT_LT(std::abs(std::accumulate(terms.begin(), terms.end(), 0.0F) - exact), bounds.reach[0]);
    EXPECT_GT(std::abs(exact) * caught_scale, bounds.reach[0]);
  }
}

TEST(Bounds, HoldAProductWhoseAccumulatorStartsAtALargeBias) {
  constexpr int64_t kTerms = 2000;
  constexpr int64_t kRows = 64;
  const std::vector<float> x = drawn(kRows * kTerms, -0.01, 0.01);
  const std::vector<float> w = drawn(kTerms, -1, 1);
  const TensorBounds bounds = bounds_of(
      "g (float[M,K] x, float[K,1] w) => (float[M,1] y) <float[1] b = {300.7}> { y = Gemm (x, w, "
      "b) }",
      {{"x", floats(x, {kRows, kTerms})}, {"w", floats(w, {kTerms, 1})}});
  for (int64_t row = 0; row < kRows; ++row) {
    const auto terms = x.begin() + row * kTerms;
    const float rounded = std::inner_product(w.begin(), w.end(), terms, 300.7F);
    const double exact = std::inner_product(w.begin(), w.end(), terms, double{300.7F});
    EXPECT_LT(std::abs(rounded - exact), bounds.reach[row]);
  }
}

TEST(Bounds, HoldAProductWhoseLargeTermsCancelLate) {
  constexpr int64_t kTerms = 4000;
  constexpr int64_t kRows = 64;
  std::vector<float> x = drawn(kRows * kTerms, -1, 1);
  std::vector<float> w = drawn(kTerms, -1, 1);
  w.front() = 1000;
  w.back() = -1000;
  for (int64_t row = 0; row < kRows; ++row) x[row * kTerms] = x[(row + 1) * kTerms - 1] = 9;
  const TensorBounds bounds =
      bounds_of("g (float[M,K] x, float[K,1] w) => (float[M,1] y) { y = MatMul (x, w) }",
                {{"x", floats(x, {kRows, kTerms})}, {"w", floats(w, {kTerms, 1})}});
  for (int64_t row = 0; row < kRows; ++row) {
    const auto terms = x.begin() + row * kTerms;
    EXPECT_LT(std::abs(std::inner_product(w.begin(), w.end(), terms, 0.0F) -
                       std::inner_product(w.begin(), w.end(), terms, 0.0)),
              bounds.reach[row]);
  }
}

TEST(Bounds, HoldAPartialSumThatSwellsAndFalls) {
  constexpr int64_t kChannels = 1024;
  constexpr int64_t kRows = 64;
  const std::vector<float> x = drawn(kRows * 2 * kChannels, 1, 2);
  // Both ops take the sum of a row's second half from that of its first.
  std::vector<float> halves(2 * kChannels, 0.3F);
  std::vector<float> taps = halves;
  std::vector<float> image(x.size());
  for (int64_t i = 0; i < kChannels; ++i) halves[kChannels + i] = taps[2 * i + 1] = -0.3F;
  halves[0] = taps[0] = 0.31F;
  for (int64_t i = 0; i < std::ssize(x); ++i)
    image[i / (2 * kChannels) * 2 * kChannels + i % kChannels * 2 + i / kChannels % 2] = x[i];
  for (const TensorBounds& bounds :
       {bounds_of(
            "g (float[M,K] x, float[K,1] w) => (float[M,1] y) { y = MatMul (x, w) }",
            {{"x", floats(x, {kRows, 2 * kChannels})}, {"w", floats(halves, {2 * kChannels, 1})}}),
        bounds_of("g (float[M,C,2] x, float[1,C,2] w) => (float[M,1,1] y) { y = Conv (x, w) }",
                  {{"x", floats(image, {kRows, kChannels, 2})},
                   {"w", floats(taps, {1, kChannels, 2})}})}) {
    for (int64_t row = 0; row < kRows; ++row) {
      const auto terms = x.begin() + row * 2 * kChannels;
      EXPECT_LT(std::abs(std::inner_product(halves.begin(), halves.end(), terms, 0.0F) -
                         std::inner_product(halves.begin(), halves.end(), terms, 0.0)),
                bounds.reach[row]);
    }
  }
}

TEST(Bounds, HoldANormalisationThatIsFoldedIntoAScaleAndAShift) {
  std::vector<float> x = drawn(100000, 7, 8);
  const float mean = x[0] = 7.50390625F;
  const TensorBounds bounds = bounds_of(R"(g (float[N,1] x) => (float[N,1] y)
      <float[1] g = {0.3}, float[1] b = {0.01}, float[1] m = {7.50390625}, float[1] v = {4}> {
      y = BatchNormalization <epsilon = 0.0> (x, g, b, m, v) })",
                                        {{"x", floats(x, {100000, 1})}});
  const float scale = 0.3F / 2;
  for (size_t i = 0; i < x.size(); ++i) {
    const float folded = x[i] * scale + (0.01F - mean * scale);
    ASSERT_LT(std::abs(folded - ((double{x[i]} - mean) * scale + 0.01F)), bounds.reach[i]) << x[i];
  }
}

TEST(Bounds, OfSmallElementsOweNothingToLargeNeighbours) {
  const TensorBounds bounds = bounds_of("g (float[4] x) => (float[4] y) { y = Mul (x, x) }",
                                        {{"x", floats({600.1F, 0.3F, 599.7F, 0.7F})}});
  EXPECT_GT(bounds.reach[0], 0.01);
  EXPECT_LT(bounds.reach[1], 1e-7);
}

TEST(Bounds, SurviveTwoEqualRoundingsThatCouldCancel) {
  constexpr int64_t kCount = 200000;
  const auto halves = [](float low) {
    return floats(drawn(kCount, low, 1.4)).stored_as(DType::Float16).with_type(DType::Float16);
  };
  const TensorBounds bounds = bounds_of(R"(g (float16[N] a, float16[N] b) => (float16[N] y)
      <float third = {0.77}> { k = Cast <to = 10> (third) p = Mul (a, k) q = Mul (b, k) y = Sub (p, q) })",
                                        {{"a", halves(1.3)}, {"b", halves(1.31)}});
  EXPECT_GT(std::ranges::min(bounds.reach), 0x1p-12);
}

TEST(Bounds, HoldAOnePassVarianceOnlyWhileTheMeanIsModerate) {
  const auto holds = [](float mean) {
    const std::vector<float> x = drawn(512, mean - 1, mean + 1);
    const TensorBounds bounds = bounds_of(R"(g (float[N] x) => (float[1] y) {
        m = ReduceMean (x) d = Sub (x, m) s = Mul (d, d) y = ReduceMean (s) })",
                                          {{"x", floats(x)}});
    const auto variance = [&]<class T>(T zero) {
      const T average = std::accumulate(x.begin(), x.end(), zero) / 512;
      return std::inner_product(x.begin(), x.end(), x.begin(), zero, std::plus<T>(),
                                std::multiplies<T>()) /
                 512 -
             average * average;
    };
    return std::abs(variance(0.0F) - variance(0.0)) < bounds.reach[0];
  };
  EXPECT_TRUE(holds(3));
  EXPECT_FALSE(holds(1000));
}

TEST(Bounds, OfOneResizedChannelOweNothingToAnother) {
  std::vector<float> x = drawn(200, 0, 0.01);
  std::fill_n(x.begin(), 100, 600.1F);
  const auto reach = [&](const char* scale) {
    return bounds_of(str("g (float[1,2,100] x) => (float[1,2,?] y) <float[3] s = {1, 1, ", scale,
                         R"(}> { y = Resize <mode = "linear"> (x, "", s) })"),
                     {{"x", floats(x, {1, 2, 100})}})
        .reach.back();
  };
  EXPECT_LT(reach("1.7"), 1e-6);
  EXPECT_LT(reach("2"), reach("1.7") / 10);
}

TEST(Bounds, VerifyNothingOfALostPartBesideALargerOne) {
  const std::vector<float> x = drawn(100, -1, 1);
  const TensorBounds bounds =
      bounds_of(R"(g (float[N] x) => (float[?] y) <float big = {1e8}, float k = {6000}> {
      s = Add (x, big) lost = Sub (s, big) large = Mul (x, k) y = Concat <axis = 0> (lost, large) })",
                {{"x", floats(x)}});
  std::vector<float> y = x;
  for (const float value : x) y.push_back(value * 6000);
  EXPECT_EQ(held_against(floats(y), floats(y), bounds).doubt(), Doubt::WideBounds);
}

TEST(Bounds, GrowWithTheClaimedPrecision) {
  const Feeds feeds{{"x", floats(drawn(64 * 64, -1, 1), {64, 64})}};
  const auto width = [&](const char* op, WorkingPrecision precision) {
    const std::string graph = str("g (float[N,N] x) => (float[N,N] y) { y = ", op, " (x, x) }");
    const std::vector<double> reach = bounds_of(graph, feeds, precision).reach;
    return std::accumulate(reach.begin(), reach.end(), 0.0);
  };
  using enum WorkingPrecision;
  EXPECT_GT(width("MatMul", TF32), 500 * width("MatMul", F32));
  EXPECT_EQ(width("Mul", TF32), width("Mul", F32));
  EXPECT_GT(width("Mul", F16), 4000 * width("Mul", F32));
  EXPECT_NEAR(width("Mul", BF16) / width("Mul", F16), 8, 1);
}

TEST(Bounds, LetAnIndexFlipOnlyBetweenItsNearTies) {
  const TensorBounds bounds =
      bounds_of("g (float[2,4] x) => (int64[2,1] y) { e = Exp (x) y = ArgMax <axis = 1> (e) }",
                {{"x", floats({0.7F, 0.1F, 0.2F, 0.70000005F, 0.7F, 0.1F, 0.2F, 0.701F}, {2, 4})}});
  ASSERT_EQ(bounds.choices.size(), 1);
  EXPECT_THAT(bounds.choices.at(0), UnorderedElementsAre(0, 3));
  const auto indices = [](const Ints& values) {
    return HostTensor::of(DType::Int64, {2, 1}, values);
  };
  EXPECT_TRUE(held_against(indices({0, 3}), indices({3, 3}), bounds).matches());
  EXPECT_FALSE(held_against(indices({2, 3}), indices({3, 3}), bounds).matches());
  EXPECT_FALSE(held_against(indices({3, 0}), indices({3, 3}), bounds).matches());
}

TEST(Bounds, LeaveATieOfExactInputsNoChoice) {
  const TensorBounds bounds =
      bounds_of("g (float[2] x) => (int64[1] y) { y = ArgMax (x) }", {{"x", floats({0.7F, 0.7F})}});
  EXPECT_THAT(bounds.choices, IsEmpty());
}

TEST(Bounds, LetAFloorJumpOnlyNearAWholeNumber) {
  const TensorBounds bounds =
      bounds_of("g (float[3] x) => (float[3] y) <float k = {10}> { p = Mul (x, k) y = Floor (p) }",
                {{"x", floats({0.7F, 0.75F, 0.7001F})}});
  EXPECT_THAT(bounds.reach, ElementsAre(Gt(0.99), 0, 0));
}

// Each run leaves the output at 0, or else draws every element afresh.
TEST(Spread, HoldsAChainOfFlipsAtItsRealSize) {
  constexpr int64_t kCount = 5000;
  std::mt19937 random(1);
  const auto chain = [&] {
    std::vector<float> values(kCount);
    for (float& value : values) value = std::normal_distribution<float>(1, 0.01)(random);
    return floats(values);
  };
  const HostTensor still = floats(std::vector<float>(kCount, 1));
  bounds::Spread spread(still);
  for (int run = 0; run < 12; ++run) {
    const HostTensor sample = run % 3 == 0 ? still : chain();
    spread.add(&sample, bounds::Purpose::Measure, false);
  }
  const HostTensor next = chain();
  EXPECT_TRUE(held_against(next, still, spread.bounds({.follows_flip = true})).matches());
  EXPECT_FALSE(held_against(next, still, spread.bounds({})).matches());
}

TEST(Spread, HoldsOneRareJumpWithItsRoundingAndNotTwo) {
  const HostTensor still = floats({1});
  const HostTensor jumped = floats({1.25F});
  bounds::Spread spread(still);
  for (int run = 0; run < 12; ++run)
    spread.add(run == 5 ? &jumped : &still, bounds::Purpose::Measure, false);
  EXPECT_TRUE(
      held_against(floats({1.2501F}), still, spread.bounds({.follows_flip = true})).matches());
  EXPECT_FALSE(
      held_against(floats({1.5F}), still, spread.bounds({.follows_flip = true})).matches());
}

TEST(Bounds, WidenOnlyAfterAValueThatNoiseMovesToAnotherLevel) {
  for (const char* quantiser :
       {"q = Round (p)", "q = Floor (h)", "q = Cast <to = 6> (h)", "q = Cast <to = 17> (e)"}) {
    const Model model =
        model_of(str(R"(g (float[N] x, float[1] t) => (float[?] after, float[N] beside)
        <float k = {10}, float a = {0.5}, float b = {0.75}> {
        p = Mul (t, k) h = Add (p, a) e = Add (p, b) )",
                     quantiser, R"(
        beside = Tanh (x) f = Cast <to = 1> (q) after = Concat <axis = 0> (f, beside) })"));
    const auto last_reach = [&](float t, size_t output) {
      const Feeds feeds{{"x", floats(drawn(1000, 1, 2))}, {"t", floats({t})}};
      return BoundsSearch(model, feeds, {}).finish().outputs[output]->tensor().reach.back();
    };
    EXPECT_NEAR(last_reach(0.35F, 0) / last_reach(0.33F, 0), 3, 0.5) << quantiser;
    EXPECT_EQ(last_reach(0.35F, 1), last_reach(0.33F, 1)) << quantiser;
  }
}

TEST(Bounds, AsLargeAsTheSignalVerifyNothing) {
  const HostTensor x = floats(drawn(100, -1, 1));
  const TensorBounds bounds = bounds_of(
      "g (float[N] x) => (float[N] y) <float big = {1e8}> { s = Add (x, big) y = Sub (s, big) }",
      {{"x", x}});
  EXPECT_THAT(bounds.reach, Each(Gt(1)));
  EXPECT_EQ(held_against(x, x, bounds).reservation.value().reason.kind,
            Remark::Kind::BlindElements);
}

TEST(Bounds, VerifyNothingOfASoftmaxWhoseLogitsAreLost) {
  const TensorBounds bounds =
      bounds_of(R"(g (float[N,K] x) => (float[N] y) <int64[1] last = {1}> {
      logits = ReduceSum <keepdims = 0> (x, last) y = Softmax (logits) })",
                {{"x", floats(std::vector<float>(1000 * 640, 1.2345678e7F), {1000, 640})}});
  // Equal logits come out unequal where a kernel treats its last few columns apart.
  std::vector<float> some_winners(1000);
  std::fill_n(some_winners.rbegin(), 16, 0.0625F);
  const Judgement comparison =
      held_against(floats(std::vector<float>(1000, 0.001F)), floats(some_winners), bounds);
  EXPECT_TRUE(comparison.matches());
  EXPECT_EQ(comparison.doubt(), Doubt::WideBounds);
}

TEST(Bounds, SayWhenOnlyAFusedKernelEscapesOverflow) {
  const HostTensor x = floats({300, 2}).stored_as(DType::Float16).with_type(DType::Float16);
  const TensorBounds bounds =
      bounds_of("g (float16[2] x) => (float16[2] y) { s = Mul (x, x) y = Sqrt (s) }", {{"x", x}});
  EXPECT_THAT(bounds.reach, ElementsAre(INFINITY, 0));
}

TEST(Bounds, SayWhenRoundingDecidesAShape) {
  const std::string graph = R"(g (float[2] x) => (int64[1,?] y) <float k = {10}, float t = {7}> {
      p = Mul (x, k) above = Greater (p, t) y = NonZero (above) })";
  EXPECT_TRUE(bounds_of(graph, {{"x", floats({0.7F, 0.9F})}}).has_unstable_shape);
  EXPECT_FALSE(bounds_of(graph, {{"x", floats({0.6F, 0.9F})}}).has_unstable_shape);
}

TEST(Bounds, DoNotDependOnTheNumberOfThreads) {
  const auto reach = [](int threads) {
    set_cpu_threads(threads);
    return bounds_of("g (float[N,N] x) => (float[N,N] y) { p = MatMul (x, x) y = Tanh (p) }",
                     {{"x", floats(drawn(256 * 256, -0.2, 0.2), {256, 256})}})
        .reach;
  };
  EXPECT_EQ(reach(3), reach(1));
}

TEST(StoredOutputs, AreTakenForAPrintoutOnlyOnGoodEvidence) {
  EXPECT_DOUBLE_EQ(decimal_step(floats({0.1511F, -0.0404F, 0.3172F})), 1e-4);
  EXPECT_EQ(decimal_step(floats({0.1511F})), 0);
  EXPECT_EQ(decimal_step(floats({0.1F, 0.2F, 0.3F})), 0);
  EXPECT_EQ(decimal_step(floats({0.125F, 0.375F, 0.0625F})), 0);
  EXPECT_EQ(decimal_step(floats(drawn(50, 0, 1))), 0);
}

OutputRule rule_after(const std::string& nodes) {
  std::vector<OutputRule> rules{{"y", Knowable::ShapeAndType}};
  const Model model =
      model_of(str("g (float[2] x) => (float[?] y) <float[2] zeros = {0, 0}, ",
                   "float[2] half = {0, 1}> { r = RandomNormalLike (x) ", nodes, "}"));
  find_certain_elements(model, {{"x", floats({1, 2})}}, rules);
  return rules[0];
}

TEST(RandomElements, AreOnlyThoseThatADrawCanChange) {
  for (const char* nodes :
       {"n = Mul (r, zeros) y = Add (x, n)", "n = MatMul (r, zeros) y = Add (x, n)",
        "l = LeakyRelu (r) n = Mul (l, zeros) y = Add (x, n)",
        "c = Less (r, x) f = Cast <to = 1> (c) n = Mul (f, zeros) y = Add (x, n)",
        "i = ArgMax (r) n = Mul (r, zeros) y = Add (x, n)"}) {
    EXPECT_EQ(rule_after(nodes).knowable, Knowable::Everything) << nodes;
  }
  EXPECT_THAT(*rule_after("n = Mul (r, half) y = Add (x, n)").random_elements,
              ElementsAre(false, true));
  EXPECT_THAT(*rule_after("y = Concat <axis = 0> (r, x)").random_elements,
              ElementsAre(true, true, false, false));
}

TEST(RandomElements, AreAllOnceADrawDecidesSomething) {
  for (
      const char* nodes :
      {"y = Add (x, r)", "c = Less (r, x) y = Where (c, x, zeros)",
       "i = Cast <to = 7> (r) y = Cast <to = 1> (i)", "y = Hardmax (r)",
       "i = ArgMax (r) j = Identity (i) y = Gather (x, j)",
       R"(s = ReduceSum (r) z = ReduceSum (x) c = Less (s, z) y = If (c) <then_branch = a () => (float[2] p) { p = Neg (x) }, else_branch = b () => (float[2] q) { q = Abs (x) }>)"}) {
    const OutputRule rule = rule_after(nodes);
    EXPECT_EQ(rule.knowable, Knowable::ShapeAndType) << nodes;
    EXPECT_EQ(rule.random_elements, nullptr) << nodes;
  }
}

}  // namespace
}  // namespace parity
