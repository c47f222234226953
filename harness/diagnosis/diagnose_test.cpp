#include "diagnosis/diagnose.h"

#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>

#include "cases/model_file.h"
#include "cases/seeded_inputs.h"
#include "core/math.h"
#include "cpu/cpu.h"
#include "plugin/forwarding.h"
#include "report/telling.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

using testing::HasSubstr;

// What a faulty backend makes of one node's inputs and right result.
using Spoil = std::function<Tensor(const Values& inputs, const Tensor& y)>;

struct Fault {
  std::string op;  // Empty for every op.
  Spoil spoil;
};

class FaultySession final : public Session, Observer {
 public:
  FaultySession(std::unique_ptr<Interpreter> inner, const Fault& fault)
      : inner_(std::move(inner)), fault_(fault) {}

  Outputs run(const Feeds& feeds) override { return inner_->run(feeds, this); }

 private:
  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (fault_.op.empty() || fault_.op == site.node.ref.op)
      outputs[0] = fault_.spoil(inputs, outputs[0].tensor());
  }

  std::unique_ptr<Interpreter> inner_;
  const Fault& fault_;
};

class FaultyBackend final : public Backend {
 public:
  FaultyBackend(InterpretedBackend& inner, Fault fault) : inner_(inner), fault_(std::move(fault)) {}

  BackendInfo info() const override { return inner_.info(); }
  std::unique_ptr<Session> prepare(const Model& model) override {
    return std::make_unique<FaultySession>(inner_.interpret(model), fault_);
  }

 private:
  InterpretedBackend& inner_;
  Fault fault_;
};

struct Finding {
  Result result;
  std::vector<Repro> repros;
};

RunningBackend running(std::unique_ptr<Backend> backend) {
  const BackendInfo info = backend->info();
  return {{.info = info}, std::move(backend)};
}

Finding triage(const std::string& graph, const RunningBackend& backend, bool is_computed = false) {
  const Model model = parse_model(R"(<ir_version: 9, opset_import: ["": 18]>)" + graph);
  Judge judge({model, seeded_data_sets(model, {}).front().inputs});
  const Part& whole = judge.subject();
  const Bench bench{backend,
                    {.accuracy = {.share_of_size = kShareOfTypicalSize, .is_computed = is_computed},
                     .backend = backend.side()}};
  const HostValues want = Walker(whole).walk(whole.feeds);
  const Answer answer = bench.run(whole);
  Finding finding{answer.failure};
  std::optional<NodeVerdict> nodes;
  if (answer.values) {
    finding.result.verdict = Verdict::Pass;
    record(judge.decide(*answer.values, want, bench.terms), finding.result);
    nodes = judge_nodes(model, {{whole.feeds, *answer.values}}, bench, {.wants_errors = true});
  }
  finding.repros = diagnose(
      {judge, answer.values ? &*answer.values : nullptr, &want, bench, [&] { return &*nodes; }},
      Depth::Triage, finding.result);
  return finding;
}

Finding triage(const std::string& graph, InterpretedBackend& inner, const Fault& fault,
               bool is_computed = false) {
  return triage(graph, running(std::make_unique<FaultyBackend>(inner, fault)), is_computed);
}

// 121 nodes. The one under test is number 60, and reads a and b.
std::string long_model(const std::string& call) {
  std::string nodes;
  const auto chain = [&](const char* from, const char* to) {
    for (int i = 0; i < 60; ++i) {
      nodes += str(i == 59 ? to : str(to, i), " = ", i % 2 == 0 ? "Sinh" : "Asinh", "(",
                   i == 0 ? from : str(to, i - 1), ")\n");
    }
  };
  chain("x", "a");
  nodes += "m = " + call + "\n";
  chain("m", "y");
  return "g (float[4, 4] x, float[4, 4] b) => (float[?, ?] y) <int64 one = {1}, int64[4] picks = "
         "{3, 2, 0, -1}> {" +
         nodes + "}";
}

const Tensor& first(const Values& inputs) { return inputs[0].tensor(); }
const Tensor& second(const Values& inputs) { return inputs[1].tensor(); }

std::vector<std::pair<std::string, Spoil>> faults() {
  using In = const Values&;
  using Y = const Tensor&;
  return {
      {"Add(a, b)", [](In, Y y) { return y * 1.01; }},
      {"Sub(a, b)", [](In, Y y) { return -y; }},
      {"Mul(a, b)", [](In in, Y) { return first(in) * swap_axes(second(in), 0, 1); }},
      {"Max(a, b)", [](In in, Y) { return minimum(first(in), second(in)); }},
      {"Mean(a, b)", [](In, Y y) { return y * 2; }},
      {"PRelu(a, b)", [](In in, Y) { return first(in) * second(in); }},
      {"MatMul(a, b)", [](In in, Y) { return matmul(second(in), first(in)); }},
      {"Gemm<transB = 1>(a, b)", [](In in, Y) { return matmul(first(in), second(in)); }},
      {"Relu(a)", [](In in, Y) { return abs(first(in)); }},
      {"LeakyRelu(a)", [](In, Y y) { return maximum(y, 0); }},
      {"Sigmoid(a)", [](In in, Y) { return first(in) * 0.2 + 0.5; }},
      {"Tanh(a)", [](In, Y y) { return cast(cast(y, DType::BFloat16), y.type()) + 0.004; }},
      {"Exp(a)", [](In in, Y) { return expm1(first(in)); }},
      {"Erf(a)", [](In in, Y y) { return where(first(in) < 0, NAN, y); }},
      {"Round(a)", [](In in, Y) { return floor(first(in)); }},
      {"Softmax(a)", [](In in, Y) { return exp(first(in)) / sum(exp(first(in)), {0}); }},
      {"Transpose(a)", [](In in, Y) { return first(in); }},
      {"Concat<axis = 0>(a, b)", [](In in, Y) { return concat({first(in), second(in)}, 1); }},
      {"CumSum(a, one)", [](In in, Y y) { return y - first(in); }},
      {"Gather(a, picks)", [](In in, Y) { return take(first(in), abs(second(in)), 0); }},
      {"ReduceMean(a)", [](In, Y y) { return y * 16 / 15; }},
      {"Neg(a)",
       [](In, Y y) { return embed(slice(y, 1, {0, 3}), y.shape(), whole_region({4, 3})); }},
      {"Cos(a)", [](In, Y) -> Tensor { fail("the kernel is missing"); }},
  };
}

void expect_each_fault_is_found(InterpretedBackend backend) {
  for (const auto& [call, spoil] : faults()) {
    const std::string op = call.substr(0, call.find_first_of("<("));
    const Finding finding = triage(long_model(call), backend, {op, spoil});
    ASSERT_EQ(finding.result.node, (NodeRef{"60", op})) << call << ": " << finding.result.message;
    ASSERT_EQ(finding.repros.at(0).part.size(), 1) << call;
    const auto& [part, terms] = finding.repros[0];
    EXPECT_TRUE(
        Judge(part).decide(*answer_of(backend, part).values, part.wanted(), terms).values_match())
        << call;
  }
}

TEST(Triage, FindsEachFaultOnCpu) {
  expect_each_fault_is_found({make_cpu_primitives(), make_cpu_primitives()});
}

TEST(Triage, FindsEachFaultOnVulkan) {
  expect_each_fault_is_found({make_vulkan_primitives({}), make_cpu_primitives()});
}

class Causes : public testing::Test {
 protected:
  InterpretedBackend cpu{make_cpu_primitives(), make_cpu_primitives()};
};

TEST_F(Causes, ErrorThatBuildsUpIsPrecision) {
  const Fault last_places{"Sinh",
                          [](const Values&, const Tensor& y) { return y * (1 + 3 * 0x1p-23); }};
  const Result result = triage(long_model("Add(a, b)"), cpu, last_places, true).result;
  EXPECT_EQ(result.cause, Cause::Precision);
  EXPECT_THAT(result.message, HasSubstr("each node is right alone"));
  for (const NodeError& error : result.node_errors) EXPECT_LE(error.own, 1);
}

TEST_F(Causes, ANodeThatPassesAFixedRuleIsBlamedIfRoundingCannotExplainIt) {
  const Result result = triage(long_model("Add(a, b)"), cpu,
                               {"", [](const Values&, const Tensor& y) { return y * 1.0001; }})
                            .result;
  EXPECT_EQ(result.cause, Cause::Value);
  EXPECT_EQ(result.node, result.node_errors.front().node);
  EXPECT_LT(result.node_errors.back().own, 1);
  EXPECT_GT(result.node_errors.back().inherited, 1);
}

// Its f32 subtraction is wrong, and its f64 one is right.
class WrongInF32 final : public ForwardingPrimitives {
 public:
  WrongInF32() : ForwardingPrimitives(make_cpu_primitives()) {}

  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    return ForwardingPrimitives::binary(a.storage == DType::Float32 ? BinaryOp::Add : op, a, b);
  }
};

TEST_F(Causes, AFaultOfOneFloatWidthIsNamed) {
  const Result result =
      triage("g (float[4] a, float[4] b) => (float[4] y) { d = Sub(a, b) y = Neg(d) }",
             running(std::make_unique<InterpretedBackend>(std::make_unique<WrongInF32>(),
                                                          make_cpu_primitives())))
          .result;
  EXPECT_EQ(result.cause, Cause::Value);
  EXPECT_EQ(result.node, (NodeRef{"0", "Sub"}));
}

TEST_F(Causes, AFaultInALoopBodyIsFoundThere) {
  const Finding finding =
      triage(R"(g (float[4] x) => (float[4] y) <int64 trips = {3}> {
      y = Loop(trips, "", x) <body = b (int64 i, bool go, float[4] v) => (bool more, float[4] w) {
        more = Identity(go)
        s = Add(v, x)
        w = Sin(s) }> })",
             cpu, {"Sin", [](const Values&, const Tensor& y) { return y + 0.1; }});
  EXPECT_EQ(finding.result.node, (NodeRef{"0/body/2", "Sin"}));
  EXPECT_EQ(finding.repros.at(0).part.graph().node(0).op_type(), "Sin");
}

TEST_F(Causes, AWrongNodeThatTheOutputsHideIsStillAMismatch) {
  const Result result = triage("g (float[4] x) => (float[4] y) { e = Exp(x) y = Sign(e) }", cpu,
                               {"Exp", [](const Values&, const Tensor& y) { return y * 2; }})
                            .result;
  EXPECT_EQ(result.verdict, Verdict::Mismatch);
  EXPECT_EQ(result.node.value().op, "Exp");
  EXPECT_THAT(result.message,
              HasSubstr("the outputs do not show it, but node 0 (Exp) fails alone"));
}

}  // namespace
}  // namespace parity
