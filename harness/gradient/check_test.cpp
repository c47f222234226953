#include "gradient/check.h"

#include <gmock/gmock.h>

#include "autodiff/autodiff.h"
#include "cases/model_file.h"
#include "core/math.h"
#include "cpu/cpu.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

using Floats = std::vector<float>;

const Floats kA{0.3F, 0.7F, 0.45F, 0.9F};
const Floats kB{0.8F, 0.2F, 0.6F, 0.35F};

// A model of float[4] inputs a and b, with a few constants at hand.
Case case_of(const std::string& nodes, const Floats& a = kA) {
  const Model model = parse_model(str(R"(<ir_version: 10, opset_import: ["": 26]>
      g (float[4] a, float[4] b) => (float y)
      <int64[4] picks = {1, 1, 3, 0}, int64[2] square = {2, 2}, int64[3] row = {1, 1, 4},
       int64[3] pairs = {1, 2, 2}, int64[3] filters = {2, 1, 2},
       int64[1] one = {1}, int64[1] three = {3}, int64 axis = {0}, bool[4] mask = {1, 0, 1, 0}> {)",
                                      nodes, "}"));
  const auto tensor = [](const Floats& values) {
    return HostTensor::of(DType::Float32, {4}, values);
  };
  return {model, {{"", {{"a", tensor(a)}, {"b", tensor(kB)}}}}};
}

InterpretedBackend autodiff_on(std::unique_ptr<Primitives> inner, GradientHook hook = {}) {
  return {make_autodiff(std::move(inner), std::move(hook)), make_cpu_primitives()};
}

GradientResult check(const Case& test, const GradientHook& hook = {}) {
  InterpretedBackend backend = autodiff_on(make_cpu_primitives(), hook);
  return GradientCheck(test, backend).judge(backend).value();
}

GradientHook scaling(std::string broken, int broken_operand, double factor) {
  return [=, broken = std::move(broken)](std::string_view rule, int operand, const Tensor& g) {
    return rule == broken && operand == broken_operand ? g * factor : g;
  };
}

struct Rule {
  std::string name;
  int operands;
  std::string nodes;
};

// Every rule in backends/autodiff, with a model that needs it.
std::vector<Rule> all_rules() {
  std::vector<Rule> rules{
      {"reshape", 1, "y = Reshape(a, square)"},
      {"permute", 1, "s = Reshape(a, square) y = Transpose(s)"},
      {"slice", 1, "y = Slice(a, one, three)"},
      {"broadcast", 1, "s = Unsqueeze(a, one) y = Expand(s, three)"},
      {"assemble", 2, "y = Concat<axis = 0>(a, b)"},
      {"cast", 1, "y = Cast<to = 11>(a)"},
      {"expm1", 1, "n = Neg(a) y = Elu(n)"},
      {"log1p", 1, "y = Softplus(a)"},
      {"acosh", 1, "e = Exp(a) y = Acosh(e)"},
      {"rem", 2, "d = Abs(b) y = Mod<fmod = 1>(a, d)"},
      {"select", 2, "y = Where(mask, a, b)"},
      {"reduce_sum", 1, "y = ReduceSum(a)"},
      {"reduce_prod", 1, "y = ReduceProd(a)"},
      {"reduce_min", 1, "y = ReduceMin(a)"},
      {"reduce_max", 1, "y = ReduceMax(a)"},
      {"scan_sum", 1, "y = CumSum(a, axis)"},
      {"scan_prod", 1, "y = CumProd(a, axis)"},
      {"gather", 1, "y = Gather(a, picks)"},
      {"scatter_set", 2, "y = ScatterElements(a, picks, b)"},
      {"matmul", 2, "y = MatMul(a, b)"},
      {"unfold", 1, "r = Reshape(a, row) y = AveragePool<kernel_shape = [2]>(r)"},
      {"convolve", 2,
       "r = Reshape(a, pairs) w = Reshape(b, filters) y = Conv<group = 2, pads = [1, 1]>(r, w)"},
      {"fold", 1, "r = Reshape(a, row) w = Reshape(b, row) y = ConvTranspose(r, w)"},
  };
  const auto rule_of = [](std::string op) {
    op[0] = static_cast<char>(std::tolower(op[0]));
    return op;
  };
  for (const char* op : {"Neg", "Abs", "Sqrt", "Exp", "Log", "Sigmoid", "Erf", "Sin", "Cos", "Tan",
                         "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Atanh"}) {
    rules.push_back({rule_of(op), 1, str("y = ", op, "(a)")});
  }
  for (const char* op : {"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"}) {
    rules.push_back({rule_of(op), 2, str("y = ", op, "(a, b)")});
  }
  for (const char* kind : {"add", "mul", "min", "max"}) {
    rules.push_back({str("scatter_", kind), 2,
                     str("y = ScatterElements<reduction = \"", kind, "\">(a, picks, b)")});
  }
  return rules;
}

TEST(GradientCheck, CatchesALeakIntoAnInputWhoseGradientIsZero) {
  const Case test = case_of("z = Sub(b, b) y = Add(a, z)");
  InterpretedBackend sound = autodiff_on(make_cpu_primitives());
  InterpretedBackend leaky = autodiff_on(make_cpu_primitives(), scaling("sub", 1, 1.01));
  const GradientCheck against_sound(test, sound);
  EXPECT_EQ(against_sound.judge(sound)->verdict, Verdict::Pass);
  EXPECT_EQ(against_sound.judge(leaky)->verdict, Verdict::Mismatch);
}

TEST(GradientCheck, CatchesAOnePercentErrorInEachRule) {
  for (const Rule& rule : all_rules()) {
    const Case test = case_of(rule.nodes);
    const GradientResult sound = check(test);
    EXPECT_EQ(sound.verdict, Verdict::Pass) << rule.name << ": " << sound.message;
    for (int operand = 0; operand < rule.operands; ++operand) {
      EXPECT_EQ(check(test, scaling(rule.name, operand, 1.01)).verdict, Verdict::Mismatch)
          << rule.name << ", operand " << operand;
    }
  }
}

TEST(GradientCheck, ASmallGradientCannotHideBehindALargeOne) {
  const Case test = case_of(
      "k = Constant<value_float = 1e4>() big = Mul(a, k) small = Sin(b) y = Add(big, small)");
  EXPECT_EQ(check(test, scaling("sin", 0, 1.1)).verdict, Verdict::Mismatch);
}

TEST(GradientCheck, AGradientLostAltogetherIsAMismatch) {
  EXPECT_EQ(check(case_of("y = Sin(a)"), scaling("sin", 0, 0)).verdict, Verdict::Mismatch);
  EXPECT_EQ(check(case_of("y = Sin(a)"), scaling("sin", 0, NAN)).verdict, Verdict::Mismatch);
}

TEST(GradientCheck, HoldsVulkanAgainstTheCpu) {
  const Case test = case_of("y = Mul(a, b)");
  InterpretedBackend cpu = autodiff_on(make_cpu_primitives());
  InterpretedBackend sound = autodiff_on(make_vulkan_primitives({}));
  InterpretedBackend broken = autodiff_on(make_vulkan_primitives({}), scaling("mul", 1, 1.01));
  const GradientCheck gradients(test, cpu);
  EXPECT_EQ(gradients.judge(sound).value().verdict, Verdict::Pass);
  EXPECT_EQ(gradients.judge(broken).value().verdict, Verdict::Mismatch);
}

TEST(GradientCheck, KinksAndTiesAreUnverified) {
  EXPECT_EQ(check(case_of("y = Relu(a)", {1, 0, -1, 2})).verdict, Verdict::Unverified);
  EXPECT_EQ(check(case_of("y = ReduceMax(a)", {1, 2, 2, 0})).verdict, Verdict::Unverified);
  EXPECT_EQ(check(case_of("s = Sign(a) y = Add(s, a)", {1, 0, -1, 2})).verdict,
            Verdict::Unverified);
}

TEST(GradientCheck, ASharpCurveIsNotAKink) {
  EXPECT_EQ(check(case_of("y = Log(a)", {1e-3F, 1, 2, 3})).verdict, Verdict::Pass);
}

TEST(GradientCheck, AZeroGradientIsNotAPass) {
  EXPECT_EQ(check(case_of("y = Sub(a, a)")).verdict, Verdict::Unverified);
}

TEST(GradientCheck, GradientsStayFiniteWhereTheMathematicsDoes) {
  InterpretedBackend cpu = autodiff_on(make_cpu_primitives());
  InterpretedBackend vulkan = autodiff_on(make_vulkan_primitives({}));
  const Floats extremes{-100, 100, 0, 1};
  for (const Case& test :
       {case_of("y = Sigmoid(a)", extremes), case_of("y = Tanh(a)", extremes),
        case_of("y = Softplus(a)", extremes), case_of("y = Mish(a)", extremes),
        case_of("s = Add(a, b) y = Softmax(s)", {0, -INFINITY, 0, -INFINITY}),
        case_of("s = Add(a, b) y = LogSoftmax(s)", {0, -INFINITY, 0, -INFINITY})}) {
    const GradientResult result = GradientCheck(test, cpu).judge(vulkan).value();
    EXPECT_EQ(result.verdict, Verdict::Pass) << result.message;
  }
}

TEST(GradientCheck, AHostStepIsUnsupportedAndNamed) {
  const GradientResult result = check(case_of("e = Exp(a) y = Unique(e)"));
  EXPECT_EQ(result.verdict, Verdict::Unsupported);
  EXPECT_EQ(result.node.value().op, "Unique");
}

TEST(GradientCheck, SaysNothingWithoutDifferentiableInputs) {
  InterpretedBackend cpu = autodiff_on(make_cpu_primitives());
  for (const Case& test : {case_of("y = Floor(a)"), case_of("s = Add(a, b) y = ArgMax(s)")}) {
    EXPECT_FALSE(GradientCheck(test, cpu).judge(cpu).has_value());
  }
}

}  // namespace
}  // namespace parity
