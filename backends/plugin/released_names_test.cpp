#include <gtest/gtest.h>

#include "core/device.h"
#include "core/math.h"
#include "cpu/cpu.h"
#include "graph/control_flow.h"
#include "graph/devices.h"
#include "graph/interpreter.h"

// Code that was written against the headers of release 0.1.
namespace parity {
namespace {

static_assert(std::is_same_v<decltype(std::declval<Interpreter>().device()), Device&>);
static_assert(std::is_same_v<decltype(std::declval<Executor>().devices()), Devices&>);

TEST(ReleasedNames, StillWork) {
  const std::unique_ptr<Primitives> cpu = make_cpu_primitives();
  Device device(*cpu);
  const Values inputs{scalar(device, DType::Float32, 3)};
  Call call(device, 13, inputs, {}, {});
  const Op twice{"Twice",
                 +[](Call& c) { return c.input(0) * scalar(c.device(), DType::Float32, 2); }};
  const Value y = twice(call).front();
  EXPECT_STREQ(y.kind(), "a tensor");
  EXPECT_EQ(&y.tensor().device(), &device);
  EXPECT_EQ(read_float(y.tensor()), 6);
}

TEST(ReleasedNames, TellControlFlowFromOtherOps) {
  const ControlFlow gradient = find_control_flow(kGradientOp);
  EXPECT_EQ(gradient, gradient_op);
  EXPECT_EQ(find_op("If"), nullptr);
  EXPECT_EQ(find_control_flow("Add"), nullptr);
}

}  // namespace
}  // namespace parity
