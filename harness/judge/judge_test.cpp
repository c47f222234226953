#include "judge/judge.h"

#include <gmock/gmock.h>

#include <random>

#include "cases/model_file.h"
#include "report/sentences.h"

namespace parity {
namespace {

const Terms kComputed{.accuracy = {.is_computed = true}};

HostTensor floats(const std::vector<float>& values, const Shape& shape = {},
                  DType type = DType::Float32) {
  return HostTensor::of(type, shape.empty() ? Shape{std::ssize(values)} : shape, values)
      .stored_as(type);
}

HostTensor drawn(const Shape& shape, DType type = DType::Float32) {
  std::mt19937 random(element_count(shape));
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = static_cast<float>(random() * 0x1p-31 - 1);
  return floats(values, shape, type);
}

Judge judge_of(const std::string& graph, const Feeds& feeds, const CpuAccess* access = nullptr) {
  return Judge({parse_model(R"(<ir_version: 9, opset_import: ["": 19]> g )" + graph), feeds},
               access);
}

HostValues changed(const HostValues& right, const std::function<double(double, size_t)>& change) {
  const HostTensor& x = right[0].tensor();
  std::vector<double> values = x.values<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = change(values[i], i);
  return {HostTensor::of(x.type(), x.shape(), values).stored_as(x.type())};
}

class NarrowProduct : public testing::Test {
 protected:
  Judge judge = judge_of(
      "(float16[64, 256] a, float16[256, 48] b) => (float16[64, 48] y) { y = MatMul(a, b) }",
      {{"a", drawn({64, 256}, DType::Float16)}, {"b", drawn({256, 48}, DType::Float16)}});

  std::optional<Drift::Kind> drift_of(const HostValues& got) {
    const Judgement judgement = judge.decide(got, kComputed);
    if (judgement.matches() || !judgement.differences[0].drift) return std::nullopt;
    return judgement.differences[0].drift->kind;
  }
};

TEST_F(NarrowProduct, OneLastPlaceIsAFaultWhenEveryElementHasIt) {
  const auto place = [](double value) { return unit_in_last_place(value, DType::Float16); };
  EXPECT_EQ(drift_of(changed(judge.truth(),
                             [&](double y, size_t) { return y + std::copysign(place(y), y); })),
            Drift::Kind::Slope);
  EXPECT_EQ(drift_of(changed(judge.truth(), [&](double y, size_t) { return y + place(y); })),
            Drift::Kind::Mean);
  EXPECT_TRUE(judge
                  .decide(changed(judge.truth(),
                                  [&](double y, size_t i) { return i == 7 ? y + place(y) : y; }),
                          kComputed)
                  .is_right());
}

TEST_F(NarrowProduct, AFaultOfTheStatedResolutionIsCaught) {
  const double resolution = judge.decide(judge.truth(), kComputed).resolution.value();
  EXPECT_LT(resolution, 1e-3);
  for (const double factor : {1 + resolution, 1 - resolution})
    EXPECT_FALSE(
        judge
            .decide(changed(judge.truth(), [=](double y, size_t) { return y * factor; }), kComputed)
            .matches());
}

TEST_F(NarrowProduct, PaddingHidesNoFaultOfTheStatedResolution) {
  constexpr size_t kTokens = 4;
  Padding padding{.shape = {1, 64}, .is_padding = std::vector(64, true), .new_tokens = 64};
  std::fill_n(padding.is_padding.begin(), kTokens, false);
  Terms terms = kComputed;
  terms.padding = std::make_shared<Padding>(padding);
  const auto scaled = [&](double factor) {
    const auto change = [=](double y, size_t i) { return i < kTokens * 48 ? y * factor : 0; };
    return judge.decide(changed(judge.truth(), change), terms);
  };
  EXPECT_TRUE(scaled(1).is_right());
  const double resolution = scaled(1).resolution.value();
  EXPECT_LT(resolution, 2e-3);
  EXPECT_FALSE(scaled(1 + resolution).matches());
  EXPECT_FALSE(scaled(1 - resolution).matches());
}

TEST(Judge, WhatAnAttentionLeavesOpenHidesNoFaultOfTheStatedResolution) {
  const Model model = parse_model(R"(<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1]>
      g (float16[1, 64, 256] x) => (float16[1, 64, 256] y)
        <int32[1] last = {3}, int32 total = {64}> {
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 4>
            (x, x, x, , , last, total) })");
  Judge judge({model, {{"x", drawn({1, 64, 256}, DType::Float16)}}});
  const auto scaled = [&](double factor) {
    const auto change = [=](double y, size_t i) { return i < size_t{4} * 256 ? y * factor : 7; };
    return judge.decide(changed(judge.truth(), change), kComputed);
  };
  EXPECT_TRUE(scaled(1).is_right());
  const double resolution = scaled(1).resolution.value();
  EXPECT_LT(resolution, 1e-2);
  EXPECT_FALSE(scaled(1 + resolution).matches());
  EXPECT_FALSE(scaled(1 - resolution).matches());
}

TEST(Judge, HoldsTheRmsOfAnErrorThatLeansNoWay) {
  Judge judge =
      judge_of("(float[32, 512] a, float[512, 64] b) => (float[32, 64] y) { y = MatMul(a, b) }",
               {{"a", drawn({32, 512})}, {"b", drawn({512, 64})}});
  const TensorBounds& bounds = judge.bounds(kComputed)->outputs[0]->tensor();
  const auto near_bound = [&](double y, size_t i) {
    return y + (i % 2 == 0 ? 0.7 : -0.7) * bounds.reach[i];
  };
  const Judgement judgement =
      judge.decide(changed(judge.truth(), near_bound), judge.truth(), kComputed);
  EXPECT_EQ(judgement.differences.at(0).drift.value().kind, Drift::Kind::Rms);
}

TEST(Judge, NoLooserRuleStandsInForBoundsThatRanOutOfMemory) {
  const CpuAccess short_of_memory{.on_run = [] { throw std::bad_alloc(); }};
  const HostTensor x = drawn({100});
  Judge judge =
      judge_of("(float[100] x) => (float[100] y) { y = Mul(x, x) }", {{"x", x}}, &short_of_memory);
  const HostValues want = changed({x}, [](double value, size_t) { return value * value; });
  const Judgement judgement =
      judge.decide(changed(want, [](double y, size_t) { return y * 1.0001; }), want, kComputed);
  EXPECT_EQ(judgement.verdict(), Verdict::Unverified);
  EXPECT_EQ(sentence(judgement), "the bounds on rounding could not be computed: out of memory");
}

TEST(Judge, ASubtractionAloneIsExactHoweverMuchCancels) {
  const HostTensor a = drawn({64});
  const HostTensor b =
      changed({a}, [](double value, size_t) { return value * (1 + 0x1p-22); })[0].tensor();
  Judge judge = judge_of("(float[64] a, float[64] b) => (float[64] y) { y = Sub(a, b) }",
                         {{"a", a}, {"b", b}});
  EXPECT_EQ(judge.decide({floats(std::vector<float>(64))}, kComputed).verdict(), Verdict::Mismatch);
}

TEST(Judge, RoundingMayLandOnATie) {
  // Float16 rounds the first Tanh to -1, and float32 does not.
  Judge judge = judge_of(R"((float16[4] x) => (bool[4] y) <float16 one = {15360}> {
      t = Tanh(x)  s = Add(t, one)  y = Cast<to = 9>(s) })",
                         {{"x", floats({-5, 0, 1, 2}, {}, DType::Float16)}});
  const auto bools = [](const std::vector<uint8_t>& values) {
    return HostValues{HostTensor::of(DType::Bool, {4}, values).stored_as(DType::Bool)};
  };
  EXPECT_TRUE(judge.decide(bools({0, 1, 1, 1}), bools({1, 1, 1, 1}), kComputed).matches());
  EXPECT_FALSE(judge.decide(bools({1, 0, 1, 1}), bools({1, 1, 1, 1}), kComputed).matches());
}

TEST(Judge, AQuantiserSettlesAnExactTieEitherWayUnlessItsScaleIsExact) {
  const auto allows_three = [](float scale) {
    Judge judge =
        judge_of("(float[3] x, float s) => (uint8[3] y) { y = QuantizeLinear(x, s) }",
                 {{"x", floats({2.5F * scale, 0, scale})}, {"s", floats({scale}).with_shape({})}});
    return judge.decide({HostTensor::of<uint8_t>(DType::UInt8, {3}, {3, 0, 1})}, kComputed)
        .matches();
  };
  EXPECT_TRUE(allows_three(3));
  EXPECT_FALSE(allows_three(4));
}

TEST(Judge, ANearestResizeMayRoundItsScale) {
  // 14 to 20: the coordinate of position 10 is exactly 7, and float32 falls short of it.
  std::vector<float> ramp(14);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  Judge judge = judge_of(R"((float[14] x) => (float[20] y) <int64[1] sizes = {20}> {
      y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, "", "", sizes) })",
                         {{"x", floats(ramp)}});
  const auto by_rounded_scale = [](double, size_t i) {
    return std::floor(static_cast<float>(i) / (20.0F / 14));
  };
  const auto off_by_one = [](double y, size_t i) { return i == 9 ? y - 1 : y; };
  EXPECT_TRUE(judge.decide(changed(judge.truth(), by_rounded_scale), kComputed).matches());
  EXPECT_FALSE(judge.decide(changed(judge.truth(), off_by_one), kComputed).matches());
}

TEST(Judge, IntegersFinerThanTheirFloatsGetItsRounding) {
  Judge judge = judge_of(R"((float[8] x) => (int64[8] y) <float big = {1e18}> {
      e = Exp(x)  m = Mul(e, big)  y = Cast<to = 7>(m) })",
                         {{"x", drawn({8})}});
  const auto scaled = [&](double factor) {
    return changed(judge.truth(), [=](double y, size_t) { return y * factor; });
  };
  EXPECT_TRUE(judge.decide(scaled(1 + 0x1p-23), judge.truth(), kComputed).matches());
  EXPECT_FALSE(judge.decide(scaled(1.001), judge.truth(), kComputed).matches());
}

TEST(Judge, ARandomOutputIsNeitherFrozenNorFarFromEveryDraw) {
  Judge judge =
      judge_of("(float[40] x) => (float[40] y) { y = RandomUniformLike(x) }", {{"x", drawn({40})}});
  const auto verdict_on = [&](const HostValues& got) {
    return judge.decide_form(got, nullptr, kComputed).verdict();
  };
  EXPECT_EQ(verdict_on(changed({drawn({40})}, [](double x, size_t) { return std::abs(x); })),
            Verdict::Unverified);
  EXPECT_EQ(verdict_on({floats(std::vector<float>(40))}), Verdict::Mismatch);
  EXPECT_EQ(verdict_on(changed({drawn({40})}, [](double x, size_t) { return 1000 + x; })),
            Verdict::Mismatch);
}

}  // namespace
}  // namespace parity
