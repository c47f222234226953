#include <gmock/gmock.h>

#include <cmath>

#include "cases/case.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "judge/judge.h"

namespace parity {
namespace {

// The bytes of each tensor, with every NaN alike.
std::vector<std::string> bytes_in(const std::vector<HostValue>& values) {
  std::vector<std::string> all;
  HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) {
    if (x.type() == DType::String) return;
    std::string& bytes =
        all.emplace_back(reinterpret_cast<const char*>(x.bytes().data()), x.bytes().size());
    for (int64_t i = 0; x.storage() == DType::Float32 && i < x.size(); ++i) {
      if (std::isnan(x.elements<float>()[i])) bytes.replace(4 * i, 4, "NaN ");
    }
  });
  return all;
}

class EveryResult final : public Observer {
 public:
  void after_node(const Site& /*site*/, const Values& /*inputs*/, Values& outputs) override {
    for (const Value& output : outputs) kept.push_back(output);
  }

  // Only now, when later nodes have taken them into their own passes.
  std::vector<HostValue> read() const {
    std::vector<HostValue> values;
    values.reserve(kept.size());
    for (const Value& value : kept)
      values.push_back(value.map([](const Tensor& x) { return x.download(); }));
    return values;
  }

  Values kept;
};

std::vector<std::string> results_of(const Case& test, Primitives& primitives) {
  const auto host = make_cpu_primitives();
  Interpreter interpreter(test.model, primitives, *host);
  EveryResult results;
  interpreter.evaluate(test.data_sets.front().inputs, &results);
  return bytes_in(results.read());
}

TEST(Fusing, ChangesNoBitOfAnyNodesResult) {
  const auto plain = make_cpu_primitives();
  const auto fusing = make_fusing_cpu_primitives({}, 1);
  int compared = 0;
  for (const CaseRef& ref : discover_cases({}, ONNX_PARITY_BUNDLE)) {
    const Case test = load_case(ref, {});
    if (Judge({test.model, test.data_sets[0].inputs}).has_random_outputs()) continue;
    std::vector<std::string> wanted;
    try {
      wanted = results_of(test, *plain);
    } catch (const Unsupported&) {
      continue;
    }
    EXPECT_TRUE(results_of(test, *fusing) == wanted) << ref.id;
    ++compared;
  }
  EXPECT_GT(compared, 2400);
}

}  // namespace
}  // namespace parity
