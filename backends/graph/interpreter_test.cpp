#include "graph/interpreter.h"

#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

#include "core/math.h"
#include "core/transfer.h"
#include "cpu/cpu.h"
#include "graph/validate.h"

namespace parity {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Model parse(const std::string& graph, int opset = 18) {
  auto proto = std::make_shared<onnx::ModelProto>();
  const std::string text =
      str(R"(<ir_version: 9, opset_import: ["": )", opset, R"(, "local": 1]>)", graph);
  const auto status = onnx::OnnxParser::Parse(*proto, text.c_str());
  require(status.IsOK(), status.ErrorMessage());
  validate_model(*proto);
  return {proto};
}

Feed x(const std::vector<float>& values) {
  return {"x", HostTensor::of(DType::Float32, {std::ssize(values)}, values)};
}

std::vector<std::string> ops_of(const Outputs& outputs) {
  std::vector<std::string> ops;
  for (const OpUse& use : outputs.trace.value().ops) ops.push_back(use.op);
  return ops;
}

class Interpreting : public testing::Test {
 protected:
  Outputs run(const std::string& graph, const Feeds& feeds, int opset = 18) {
    return backend.prepare(parse(graph, opset))->run(feeds);
  }
  Placement placement(const std::string& graph) {
    return run(graph, {x({1, 2})}).trace.value().placement;
  }

  InterpretedBackend backend{make_cpu_primitives(), make_cpu_primitives()};
};

TEST_F(Interpreting, MeasuresPlacement) {
  EXPECT_EQ(placement("g (float[2] x) => (float[2] y) { y = Neg(x) }"), Placement::Device);
  EXPECT_EQ(placement("g (float[2] x) => (float[2] y) { y = Identity(x) }"), Placement::Host);
  EXPECT_EQ(placement("g (float[2] x) => (int64[1] y) { s = Shape(x) y = Add(s, s) }"),
            Placement::Host);
  EXPECT_EQ(placement("g (float[2] x) => (float[2, 2] y) { s = Shape(x) t = Concat<axis=0>(s, s) y "
                      "= Expand(x, t) }"),
            Placement::Assisted);
  EXPECT_EQ(placement("g (float[2] x) => (float[2] y) { n = Neg(x) y = Unique(n) }"),
            Placement::Assisted);
}

TEST_F(Interpreting, IntegerWeightsAreTheBackendsWork) {
  EXPECT_EQ(placement("g (float[2] x) => (int64 y) <int64 k = {3}> { y = Add(k, k) }"),
            Placement::Device);
}

TEST_F(Interpreting, CreditsOnlyOpsThatRanAndMattered) {
  const Outputs outputs = run(R"(g (float[2] x) => (float[2] y) <bool c = {1}> {
      unused = Exp(x)
      y = If(c) <then_branch = a () => (float[2] p) { p = Neg(x) },
                 else_branch = b () => (float[2] q) { q = Abs(x) }> })",
                              {x({1, 2})});
  EXPECT_THAT(ops_of(outputs), ElementsAre("If", "Neg"));
}

class OpLog final : public Observer {
 public:
  void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
    ops.push_back(site.node.ref.op);
    if (site.node.ref.op == "Abs") outputs[0] = full_like(outputs[0].tensor(), 5);
  }
  std::vector<std::string> ops;
};

TEST_F(Interpreting, TheObserverSeesInsideSubgraphsAndFunctionsAndMayReplaceValues) {
  const Model model = parse(R"(g (float[1] x) => (float[1] y) <bool c = {1}> {
      y = If(c) <then_branch = a () => (float[1] p) { p = local.Flip(x) },
                 else_branch = b () => (float[1] q) { q = Exp(x) }> }
      <domain: "local", opset_import: ["": 18]> Flip (v) => (w) { a = Abs(v) w = Neg(a) })");
  OpLog log;
  const Outputs outputs = backend.interpret(model)->run({x({1})}, &log);
  EXPECT_THAT(log.ops, ElementsAre("Abs", "Neg", "local.Flip", "If"));
  EXPECT_THAT(outputs.values[0].tensor().values<float>(), ElementsAre(-5));
}

constexpr const char* kShapeArithmetic = R"(g (float[N] x) => (int64[1] y, float[?] z) {
    s = Shape(x) k = Constant<value_ints = [3]>() a = Abs(k) p = Mul(s, k) y = Add(p, s)
    z = Tile(x, a) })";

TEST_F(Interpreting, LaterRunsFollowANewShapeAndGiveTheSameTrace) {
  const auto session = backend.prepare(parse(kShapeArithmetic));
  const Trace first = session->run({x({1, 2})}).trace.value();
  for (const int64_t size : {2, 5, 5, 2}) {
    const Outputs outputs = session->run({x(std::vector<float>(size))});
    EXPECT_THAT(outputs.values[0].tensor().values<int64_t>(), ElementsAre(4 * size));
    EXPECT_EQ(outputs.trace.value().ops, first.ops);
    EXPECT_EQ(outputs.trace.value().placement, first.placement);
  }
}

TEST_F(Interpreting, LaterRunsShowEveryNodeAndFollowAReplacedValue) {
  class Doubler final : public Observer {
    void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
      if (site.node.ref.op == "Shape") outputs[0] = outputs[0].tensor() + outputs[0].tensor();
    }
  } doubler;
  const auto interpreter = backend.interpret(parse(kShapeArithmetic));
  const auto y = [&](Observer* observer) {
    return interpreter->run({x({1, 2})}, observer).values[0].tensor().values<int64_t>();
  };
  EXPECT_THAT(y(nullptr), ElementsAre(8));
  EXPECT_THAT(y(&doubler), ElementsAre(16));
  OpLog log;
  EXPECT_THAT(y(&log), ElementsAre(8));
  EXPECT_THAT(log.ops, ElementsAre("Shape", "Constant", "Abs", "Mul", "Add", "Tile"));
}

TEST_F(Interpreting, Float64ModePromotesCastsAndConstants) {
  const Model model = parse(R"(g (float[1] x) => (float16[1] y) {
      tiny = Constant<value_float = 9.313225746154785e-10>()
      sum = Add(x, tiny)
      y = Cast<to = 10>(sum) })");
  const auto result = [&](Precision precision) {
    return backend.interpret(model, precision)->run({x({1})}).values[0].tensor().values<double>();
  };
  EXPECT_THAT(result(Precision::Declared), ElementsAre(1));
  EXPECT_THAT(result(Precision::Float64), ElementsAre(1 + 0x1p-30));
}

TEST_F(Interpreting, AnUnreadAttributeIsUnsupported) {
  EXPECT_THAT([&] { run("g (float[1] x) => (float[1] y) { y = Neg<extra = 1>(x) }", {x({1})}); },
              ThrowsMessage<Unsupported>(HasSubstr("attribute extra")));
}

TEST_F(Interpreting, UnknownOpsAndFutureOpsetsAreUnsupported) {
  EXPECT_THAT([&] { run("g (float[1] x) => (float[1] y) { y = Novel(x) }", {x({1})}); },
              ThrowsMessage<Unsupported>(HasSubstr("Novel")));
  EXPECT_THAT([&] { run("g (float[1] x) => (float[1] y) { y = Neg(x) }", {x({1})}, 99); },
              ThrowsMessage<Unsupported>(HasSubstr("opset 99")));
}

TEST_F(Interpreting, AnErrorNamesTheInnermostNodeAndTheValue) {
  try {
    run(R"(g (float[2] x) => (float y) <bool c = {1}, int64 k = {7}> {
        y = If(c) <then_branch = a () => (float p) { p = Gather(x, k) },
                   else_branch = b () => (float q) { q = Abs(x) }> })",
        {x({1, 2})});
    FAIL() << "the index is out of range";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("index 7"));
    EXPECT_EQ(error.node, (NodeRef{"0/then_branch/0", "Gather"}));
  }
}

TEST(Validation, RefusesCyclesRecursionAndMissingInputs) {
  EXPECT_THAT([] { parse("g (float x) => (float y) { a = Add(x, y) y = Neg(a) }"); },
              ThrowsMessage<Invalid>(HasSubstr("cycle")));
  EXPECT_THROW(parse("g (float x) => (float y) { y = Add(x) }"), Invalid);
  EXPECT_THROW(parse("g (float x) => (float y) { z = Neg(x) }"), Invalid);
  EXPECT_THROW(parse(R"(g (float x) => (float y) { y = local.F(x) }
                        <domain: "local", opset_import: ["local": 1]> F (v) => (w) { w = local.F(v) })"),
               Invalid);
}

}  // namespace
}  // namespace parity
