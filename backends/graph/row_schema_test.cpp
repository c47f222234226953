#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

#include "core/math.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "graph/validate.h"

namespace parity {
namespace {

// CONTRIBUTING.md shows this op, and a test holds the two copies together.
Tensor scaled_log_op(Call& call) {
  const Tensor y = call.get<double>("scale") * log(call.input(0));
  return call.has_input(1) ? y + call.input(1) : y;
}

const OpFamily kExamples{
    {"com.example.ScaledLog",
     scaled_log_op,
     {.positive_inputs = {0},
      .signature =
          [] {
            return OpSignature{.inputs = {{"X"}, {"bias", OpSignature::Presence::Optional}},
                               .outputs = {{"Y"}},
                               .attributes = {{"scale", 2.0}}};
          }}},
};

Tensor pick_op(Call& call) {
  return call.input(call.get<Ints>("order").at(call.get<int64_t>("at", 0)));
}

OpSignature pick_signature() {
  using Rule = OpSignature::AttributeRule;
  return {.inputs = {{"X", OpSignature::Presence::Variadic}},
          .outputs = {{"Y"}},
          .attributes = {Rule::required<Ints>("order"), Rule::optional<int64_t>("at")},
          .last_opset = 2};
}

const OpFamily kMoreExamples{{"com.example.Pick", pick_op, {.signature = pick_signature}}};

// `a` is [1] and `b` is [10].
Outputs run_example(const std::string& nodes, int opset = 1) {
  auto proto = std::make_shared<onnx::ModelProto>();
  const std::string text =
      str(R"(<ir_version: 9, opset_import: ["": 18, "com.example": )", opset,
          "]> g () => (float[1] y) <float[1] a = {1}, float[1] b = {10}> {", nodes, "}");
  const auto status = onnx::OnnxParser::Parse(*proto, text.c_str());
  require(status.IsOK(), status.ErrorMessage());
  validate_model(*proto);
  return InterpretedBackend(make_cpu_primitives(), make_cpu_primitives()).prepare({proto})->run({});
}

TEST(RowSignature, LetsAnOpOfAnotherDomainRun) {
  for (const auto& [nodes, want] : std::vector<std::pair<std::string, double>>{
           {"y = com.example.ScaledLog (b)", 2 * std::numbers::ln10},
           {"y = com.example.ScaledLog <scale = 3.0> (b, a)", 3 * std::numbers::ln10 + 1},
           {"y = com.example.Pick <order = [2, 0]> (a, a, b)", 10},
           {"y = com.example.Pick <order = [2, 0], at = 1> (a, a, b)", 1}}) {
    EXPECT_NEAR(run_example(nodes).values[0].tensor().at(0).as<double>(), want, 1e-5) << nodes;
  }
}

TEST(RowSignature, GivesTheVersionThatReportsShow) {
  const Outputs outputs = run_example("y = com.example.Pick <order = [0]> (a)", 2);
  EXPECT_EQ(outputs.trace->ops.at(0).op, "com.example.Pick");
  EXPECT_EQ(outputs.trace->ops.at(0).version, 1);
}

TEST(RowSignature, MakesANodeThatBreaksItInvalid) {
  for (const char* nodes :
       {"y = com.example.ScaledLog ()", "y = com.example.ScaledLog (a, a, a)",
        "y, z = com.example.ScaledLog (a)", "y = com.example.ScaledLog <scale = 3> (a)",
        "y = com.example.Pick (a)", "y = com.example.Pick <order = [0]> ()"}) {
    EXPECT_THROW(run_example(nodes), Invalid) << nodes;
  }
}

TEST(RowSignature, LeavesWhatItDoesNotCoverUnsupported) {
  EXPECT_THROW(run_example("y = com.example.ScaledLog <base = 2.0> (a)"), Unsupported);
  EXPECT_THROW(run_example("y = com.example.ScaledLog (a)", 2), Unsupported);
  EXPECT_THROW(run_example("y = ScaledLog (a)"), Unsupported);
}

}  // namespace
}  // namespace parity
