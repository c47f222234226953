#include <gmock/gmock.h>

#include "cases/model_file.h"
#include "cases/seeded_inputs.h"
#include "commands/compare/analysis.h"

namespace parity::conversion {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Terms kTerms{.accuracy = {.is_computed = true}, .conversion = Conversion{}};

Model model_of(const std::string& body) {
  return parse_model(
      R"(<ir_version: 9, opset_import: ["": 19]> g (float[8, 16] x) => (float[8, 16] y) )" + body);
}

ModelPair pair_of(const std::string& a, const std::string& b) {
  ModelPair pair{.a = {model_of(a)}, .b = model_of(b)};
  pair.a.data_sets = {seeded_data_sets(pair.a.model, {}).front()};
  pair.ports = match_ports(pair.a.model, pair.a.data_sets[0].inputs, pair.b);
  pair.feeds_of_b = {feeds_for(pair.b, pair.ports, pair.a.data_sets[0].inputs)};
  return pair;
}

Judgement by_outputs(const ModelPair& pair) {
  const auto run = [&](const Model& model) {
    return Walker({model, pair.feeds_of_b[0]}).walk(pair.feeds_of_b[0]);
  };
  return PairedOutputs(pair, kTerms).decide(0, run(pair.b), run(pair.a.model));
}

TEST(Conversion, GetsTheRoundingOfItsTypesAndNotOfItsFormulas) {
  struct Row {
    const char* b;
    bool is_equal;
  };
  for (
      const auto& [b, is_equal] :
      {Row{"<float two = {2}, float one = {1}> { d = Mul(x, two)  s = Sigmoid(d)  t = Mul(s, two)  "
           "y = Add(t, one) }",
           false},
       Row{"{ h = Cast<to = 10>(x)  t = Tanh(h)  y = Cast<to = 1>(t) }", true},
       Row{"<float k = {3}> { t = Tanh(x)  m = Mul(t, k)  y = Div(m, k) }", true},
       Row{"<float k = {20000}> { t = Tanh(x)  s = Add(t, k)  y = Sub(s, k) }", false},
       Row{R"(<float k = {200}> { h = Cast<to = 10>(x)  c = Cast<to = 10>(k)  t = Tanh(h)  s = Add(t, c)
                  d = Sub(s, c)  y = Cast<to = 1>(d) })",
           false}}) {
    EXPECT_EQ(by_outputs(pair_of("{ y = Tanh(x) }", b)).matches(), is_equal) << b;
  }
}

TEST(Conversion, IsHeldToAThresholdInPlaceOfBounds) {
  ModelPair pair = pair_of("{ y = Relu(x) }", "<float k = {1.01}> { r = Relu(x)  y = Mul(r, k) }");
  pair.thresholds = {Threshold::parse(Measure::Sqnr, "39")};
  EXPECT_TRUE(by_outputs(pair).matches());
  pair.thresholds = {Threshold::parse(Measure::Sqnr, "41")};
  EXPECT_EQ(by_outputs(pair).cause(), Cause::Precision);
}

TEST(Analysis, NamesTheLayerWhoseAttributeChanged) {
  const ModelPair pair = pair_of("{ e = Exp(x)  s = Softmax<axis = 1>(e)  y = Neg(s) }",
                                 "{ e = Exp(x)  s = Softmax<axis = 0>(e)  y = Neg(s) }");
  const Analysis analysis(pair, 0, {}, kTerms);
  ASSERT_NE(analysis.worst(), nullptr);
  EXPECT_EQ(analysis.worst()->node, (NodeRef{"1", "Softmax"}));
  EXPECT_THAT(analysis.worst()->note, HasSubstr("attribute axis is 0, and 1 in A"));
}

TEST(Analysis, LinesUpTensorsUnderOtherNames) {
  const ModelPair pair =
      pair_of("{ e = Exp(x)  s = Sin(e)  y = Neg(s) }", "{ p = Exp(x)  q = Sin(p)  y = Neg(q) }");
  Result result{.comparison = ModelComparison{}};
  Analysis(pair, 0, {}, kTerms).report(result);
  Names pairs;
  for (const LayerResult& layer : result.comparison->layers)
    pairs.push_back(layer.tensor + layer.counterpart);
  EXPECT_THAT(pairs, ElementsAre("pe", "qs", "yy"));
}

TEST(Ports, MatchByNameAndThenByPosition) {
  const auto model = [](const std::string& text) {
    return parse_model(R"(<ir_version: 9, opset_import: ["": 19]> g )" + text);
  };
  const Model a = model("(float[1] x) => (float[1] p, float[1] q) { p = Neg(x)  q = Abs(x) }");
  const Model b = model("(float[1] z) => (float[1] q, float[1] r) { q = Abs(z)  r = Neg(z) }");
  const Ports ports = match_ports(a, seeded_data_sets(a, {}).front().inputs, b);
  EXPECT_EQ(ports.inputs.at(0).in_b, "z");
  EXPECT_EQ(ports.outputs.at(0).in_b, "r");
  EXPECT_EQ(ports.outputs.at(1).in_b, "q");
}

}  // namespace
}  // namespace parity::conversion
