#include <gmock/gmock.h>

#include "cases/model_file.h"
#include "draw/graphs/mutations.h"
#include "draw/graphs/patterns.h"
#include "draw/graphs/respell.h"
#include "draw/graphs/settle.h"
#include "draw/graphs/splice.h"
#include "model/reduce.h"

namespace parity {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Pattern pattern_of(const std::string& graph, int opset = 18) {
  return *parse_model(str(R"(<ir_version: 10, opset_import: ["": )", opset, "]> g ", graph)).proto;
}

Part settled(const std::string& graph, int opset = 18) {
  Random random(1, 1);
  Part draft = instance_of(pattern_of(graph, opset), random);
  settle(draft);
  return draft;
}

bool settles(Part& draft, const std::function<void(Part&)>& edit) {
  return try_edit(draft, edit, settle);
}

Names ops_of(const Part& draft) {
  Names ops;
  for (const onnx::NodeProto& node : draft.graph().node()) ops.push_back(node.op_type());
  return ops;
}

TEST(Settle, RefusesWhatTheSpecLeavesOpen) {
  struct Row {
    const char* sound;
    const char* open;
    const char* constants;  // With @ where one of those two goes.
    const char* node;
    const char* fault;
  };
  const Row rows[]{
      {"27", "28", "int8 a = {100}, int8 b = {@}", "Add(a, b)", "overflow"},
      {"3", "4", "uint8 a = {3}, uint8 b = {@}", "Sub(a, b)", "overflow"},
      {"1", "0", "float a = {1}, float b = {@}", "Div(a, b)", "divisor"},
      {"1", "-1", "float a = {@}", "Sqrt(a)", "NaN"},
      {"1", "100", "float a = {@}", "Exp(a)", "too far"},
      {"127", "128", "float a = {@}", "Cast<to = 3>(a)", "range"},
      {"float", "int32", "@[2] a = {1, 2}", "ReduceMean(a)", "rounds"},
      {"0", "-1", "float[2] a = {1, 2}, int64[2] i = {1, @}", "ScatterElements(a, i, a)",
       "repeats"},
      {"[1]", "[1, 1]", "float[2] a = {1, 2}, int64@ s = {2}", "Reshape(a, s)", "rank"},
      {"[2]", "[1, 2]", "float[2] a = {1, 2}, float@ s = {1, 2}", "PRelu(a, s)", "one way"},
      {"-190", "190", "float[2] a = {191, @}, float[2] s = {1, 1}", "LayerNormalization(a, s)",
       "cancels"},
      {"1e-3", "1e-30", "float[3] a = {@, 1e-3, 0}", "ReduceProd(a)", "partial product"},
      {"4", "4000000000", "int64[1] s = {@}", "ConstantOfShape(s)", "too large"},
  };
  for (const Row& row : rows) {
    const auto fault_with = [&](const char* part) {
      std::string constants = row.constants;
      constants.replace(constants.find('@'), 1, part);
      return fault_of(pattern_of(str("() => (y) <", constants, "> { y = ", row.node, " }")));
    };
    EXPECT_EQ(fault_with(row.sound), "") << row.node;
    EXPECT_THAT(fault_with(row.open), HasSubstr(row.fault)) << row.node;
  }
}

TEST(Settle, RefusesAPoolOnWhichBothWitnessesAreWrong) {
  const auto fault_with = [](const char* side) {
    return fault_of(pattern_of(str("(float[1, 1, 5] x) => (y) { y = MaxPool<auto_pad = \"SAME_",
                                   side, "\", dilations = [2], kernel_shape = [3]>(x) }")));
  };
  EXPECT_EQ(fault_with("UPPER"), "");
  EXPECT_THAT(fault_with("LOWER"), HasSubstr("no witness is right"));
}

TEST(Settle, RefusesToQuantizeAnInfiniteRange) {
  EXPECT_THAT(fault_of(pattern_of(
                  "() => (z) <float[1] a = {-inf}> { q, s, z = DynamicQuantizeLinear(a) }")),
              HasSubstr("zero point"));
}

TEST(Settle, RefusesANameThatASubgraphShadows) {
  EXPECT_THAT(fault_of(pattern_of(R"((bool c) => (float y) <float k = {1}> {
    y = If (c) <then_branch = a () => (float r) <float k = {2}> { r = Neg(k) },
                else_branch = b () => (float s) { s = Neg(k) }> })")),
              HasSubstr("shadows"));
}

TEST(Settle, ForgetsAStaleShapeInsideAFunction) {
  Random random(1, 1);
  Part draft = instance_of(*parse_model(R"(<ir_version: 10, opset_import: ["": 18, "local": 1]>
    g (bool c, float[2] x) => (y) { y = local.F(c, x) }
    <domain: "local", opset_import: ["": 18]>
    F (c, x) => (y) { y = If (c) <then_branch = a () => (float[7] r) { r = Neg(x) },
                                  else_branch = b () => (float[7] s) { s = Abs(x) }> })")
                                .proto,
                           random);
  settle(draft);
  const auto& port = draft.proto().functions(0).node(0).attribute(0).g().output(0);
  EXPECT_FALSE(port.type().tensor_type().has_shape());
}

TEST(Settle, RefusesOneSymbolWithTwoSizes) {
  Part draft = settled("(float[2] a, float[3] b) => (y) { y = Concat<axis = 0>(a, b) }");
  EXPECT_FALSE(settles(draft, [](Part& edited) {
    for (auto& port : *edited.graph().mutable_input())
      port.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param(
          "N");
  }));
}

TEST(Respell, MovesAxesBetweenAnAttributeAndAnInput) {
  Part draft = settled("(float[2, 3] x) => (y) { y = ReduceMean<axes = [1]>(x) }", 13);
  for (const auto& [opset, inputs] : {std::pair(18, 2), std::pair(11, 1)}) {
    respell(draft, opset);
    settle(draft);
    EXPECT_EQ(draft.node(0).input_size(), inputs);
    EXPECT_THAT(draft.tensor("y0").shape(), ElementsAre(2, 1));
  }
}

TEST(Respell, DeclinesAStringWhereTheOldOpsetTakesANumber) {
  Part draft = settled(
      R"(() => (y) <string[1] a = {"a"}, int64[2] p = {1, 1}, string v = {"v"}> { y = Pad(a, p, v) })",
      13);
  EXPECT_FALSE(settles(draft, [](Part& edited) { respell(edited, 10); }));
}

TEST(Splice, AdaptsAValueToAnotherTypeAndShape) {
  Part whole = settled("() => (y) <int32[2] a = {1, 2}> { y = Neg(a) }");
  const std::string name = adapt(whole, "y0", tensor_of(DType::Float32, {1, 3}, {0, 0, 0}));
  EXPECT_THAT(whole.tensor(name).values<float>(), ElementsAre(-1, -2, -1));
  EXPECT_THAT(ops_of(whole), ElementsAre("Neg", "Cast", "Reshape", "Gather"));
}

TEST(Mutations, EachOneChangesSomeBundledPattern) {
  const Patterns patterns = read_patterns(fs::path(ONNX_PARITY_BUNDLE) / "patterns");
  Random random(1, 1);
  for (const Mutations& family : {source_mutations(), node_mutations(), nesting_mutations()}) {
    for (const Mutation& mutation : family) {
      int changed = 0;
      for (int draw = 0; draw < 200; ++draw) {
        Part draft = instance_of(patterns[random.between(0, std::ssize(patterns) - 1)], random);
        if (!settles(draft, [](Part&) {})) continue;
        const Part before = draft;
        if (!settles(draft, [&](Part& edited) { mutation.apply(edited, random); })) continue;
        const bool differs =
            self_contained(draft) != self_contained(before) ||
            draft.proto().SerializeAsString() != before.proto().SerializeAsString();
        changed += differs ? 1 : 0;
      }
      EXPECT_GE(changed, 5) << mutation.name;
    }
  }
}

TEST(Reduce, LeavesOnlyTheNodesThatFailTogether) {
  const auto holds_exp_of_abs = [](const Part& draft) {
    const std::string text = draft.proto().SerializeAsString();
    return text.find("Abs") != std::string::npos && text.find("Exp") != std::string::npos;
  };
  const Part plain = settled(R"((float[3] x) => (y, z) {
    a = Neg(x)  b = Abs(a)  c = Tanh(b)  d = Exp(c)  y = Add(d, a)  z = Sin(b) })");
  Random random(1, 1);
  for (const Mutation& nesting : nesting_mutations()) {
    for (int draw = 0; draw < 5; ++draw) {
      Part nested = plain;
      ASSERT_TRUE(settles(nested, [&](Part& edited) { nesting.apply(edited, random); }));
      EXPECT_THAT(ops_of(reduce_nodes(nested, {settle, holds_exp_of_abs})),
                  ElementsAre("Abs", "Exp"))
          << nesting.name;
    }
  }
}

TEST(Reduce, CutsInsideABranchThatTheFailureNeeds) {
  const Part branching = settled(R"((float[3] x) => (z) <bool c = {1}> {
    y, z = If (c) <then_branch = a () => (float[] p, float[] q) { p = Sin(x)  r = Abs(x)  q = Tanh(r) },
                   else_branch = b () => (float[] s, float[] t) { s = Cos(x)  t = Neg(x) }> })");
  const auto holds = [](const Part& draft, const char* op) {
    return draft.proto().SerializeAsString().find(op) != std::string::npos;
  };
  const Part smallest = reduce_nodes(
      branching,
      {settle, [&](const Part& draft) { return holds(draft, "If") && holds(draft, "Tanh"); }, 40});
  for (const char* op : {"Sin", "Abs", "Cos", "Neg"}) EXPECT_FALSE(holds(smallest, op)) << op;
}

}  // namespace
}  // namespace parity
