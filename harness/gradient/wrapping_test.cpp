#include <gtest/gtest.h>

#include <algorithm>

#include "autodiff/autodiff.h"
#include "cases/case.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

// Each output tensor's storage, shape and bytes.
std::vector<std::string> fingerprint(const Outputs& outputs) {
  std::vector<std::string> parts;
  HostValue::of_sequence(outputs.values).for_each_tensor([&](const HostTensor& tensor) {
    parts.push_back(str(tensor.type(), tensor.storage(), tensor.shape()));
    parts.emplace_back(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    if (tensor.type() == DType::String)
      std::ranges::copy(tensor.strings(), std::back_inserter(parts));
  });
  return parts;
}

void expect_wrapping_changes_nothing(const std::function<std::unique_ptr<Primitives>()>& make) {
  InterpretedBackend inner(make(), make_cpu_primitives());
  InterpretedBackend wrapped(make_autodiff(make()), make_cpu_primitives());
  int compared = 0;
  for (const CaseRef& ref : discover_cases({}, ONNX_PARITY_BUNDLE)) {
    const Case test = load_case(ref);
    for (const DataSet& data : test.data_sets) {
      Outputs plain;
      try {
        plain = inner.prepare(test.model)->run(data.inputs);
      } catch (const Unsupported&) {
        continue;
      }
      EXPECT_TRUE(fingerprint(wrapped.prepare(test.model)->run(data.inputs)) == fingerprint(plain))
          << ref.id;
      ++compared;
    }
  }
  EXPECT_GT(compared, 1900);
}

TEST(Wrapping, LeavesEveryCpuOutputBitForBit) {
  expect_wrapping_changes_nothing([] { return make_cpu_primitives(); });
}

TEST(Wrapping, LeavesEveryVulkanOutputBitForBit) {
  expect_wrapping_changes_nothing([] { return make_vulkan_primitives({}); });
}

}  // namespace
}  // namespace parity
