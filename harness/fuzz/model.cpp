// Fuzzes loading a bare model and running it on autodiff-cpu, which has every op.

#include <onnx/onnx_pb.h>

#include "cases/case.h"
#include "execution/registry.h"
#include "fuzz/mutate_model.h"
#include "fuzz/support.h"
#include "judge/randomness.h"

namespace parity {
namespace {

// Ends a run that is valid and long, as the program's timeout would.
class Budget final : public Observer {
 public:
  void on_source(const std::string& /*name*/, Value& value) override { spend(value); }
  void after_node(const Site& /*site*/, const Values& /*inputs*/, Values& outputs) override {
    for (const Value& output : outputs) spend(output);
  }

 private:
  static constexpr int64_t kCostOfValue = 100;

  void spend(const Value& value) {
    elements_left_ -= kCostOfValue;
    value.for_each_tensor([&](const Tensor& x) { elements_left_ -= x.size(); });
    require(elements_left_ > 0, "the run is too long");
  }

  int64_t elements_left_ = 100'000;
};

void load_and_run(std::string_view bytes) {
  static const auto backend = start_autodiff_cpu();
  const Case test = load_case({"model", scratch_file("model.onnx", bytes)});
  Budget budget;
  const Outputs outputs = backend->interpret(test.model)->run(test.data_sets[0].inputs, &budget);
  const Rules rules{output_rules(test.model, test.data_sets[0].inputs), test.accuracy,
                    backend->info().storage};
  require<std::logic_error>(compare_outputs(outputs.values, outputs.values, rules).matches(),
                            "an output is not stored as the backend declares");
}

}  // namespace
}  // namespace parity

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  parity::cap_memory();
  parity::allowing_refusal([&] { parity::load_and_run(parity::as_text(data, size)); });
  return 0;
}

// Changed bytes seldom leave a model that gets as far as its ops, so most changes are edits.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 5 != 0 && model.ParseFromString(parity::as_text(data, size))) {
    parity::mutate_model(model, seed);
    if (model.SerializeToArray(data, static_cast<int>(capacity))) return model.ByteSizeLong();
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
}
