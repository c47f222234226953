#include "bounds/random_elements.h"

#include "core/math.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "plugin/forwarding.h"

namespace parity {
namespace {

// A NaN stands for a random value, since arithmetic carries it to all that depends on it. This
// fails where that trail would be lost.
class RandomAsNan final : public ForwardingPrimitives, public Observer {
 public:
  RandomAsNan() : ForwardingPrimitives(make_cpu_primitives()) {}

  void stop_watching() { is_watching_ = false; }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (site.node.traits().is_random == nullptr) return;
    const bool passes_input_on =
        !inputs.empty() && inputs[0].is_tensor() &&
        inputs[0].tensor().array().buffer == outputs[0].tensor().array().buffer;
    if (passes_input_on) return;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (site.node.outputs[i].empty()) continue;
      require(is_float(outputs[i].tensor().type()), "only floats can be followed");
      outputs[i] = full_like(outputs[i].tensor(), NAN);
    }
  }

  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    Array y = ForwardingPrimitives::binary(op, a, b);
    if (op != BinaryOp::Mul || !is_float(y.storage)) return y;
    Array zero = upload(HostTensor(y.storage, y.storage, {}));
    zero.layout = {y.shape(), Ints(y.shape().size())};
    for (const Array& factor : {a, b})
      y = select(ForwardingPrimitives::compare(CompareOp::Equal, factor, zero), zero, y);
    return y;
  }

  HostTensor download(const Array& x) override {
    return ForwardingPrimitives::download(is_watching_ ? certain(x) : x);
  }
  Array cast(const Array& x, DType storage) override {
    return ForwardingPrimitives::cast(is_float(storage) ? x : certain(x), storage);
  }
  Array bit_cast(const Array& x, DType storage) override {
    return ForwardingPrimitives::bit_cast(certain(x), storage);
  }
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    const bool keeps_nan = is_float(type) && float_format(type).has_nan;
    return ForwardingPrimitives::round_to(keeps_nan ? x : certain(x), type, rounding);
  }
  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return ForwardingPrimitives::compare(op, certain(a), certain(b));
  }
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return ForwardingPrimitives::arg_reduce(op, certain(x), axis);
  }
  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return ForwardingPrimitives::argsort(certain(x), axis, descending);
  }

 private:
  Array certain(const Array& x) {
    if (!is_float(x.storage)) return x;
    const HostTensor nans =
        ForwardingPrimitives::download(ForwardingPrimitives::compare(CompareOp::NotEqual, x, x));
    require(std::ranges::count(nans.elements<uint8_t>(), 0) == nans.size(),
            "a random value decides something");
    return x;
  }

  bool is_watching_ = true;
};

void keep_certain_elements(const HostTensor& output, OutputRule& rule) {
  std::vector<bool> is_random(output.size());
  if (is_float(output.type())) {
    const std::vector<double> values = output.values<double>();
    for (size_t i = 0; i < values.size(); ++i) is_random[i] = std::isnan(values[i]);
  }
  if (std::ranges::count(is_random, true) == 0) {
    rule.knowable = Knowable::Everything;
  } else if (std::ranges::count(is_random, false) > 0) {
    rule.knowable = Knowable::ShapeAndType;
    rule.random_elements = std::make_shared<const std::vector<bool>>(std::move(is_random));
  }
}

}  // namespace

void find_certain_elements(const Model& model, const Feeds& feeds, std::vector<OutputRule>& rules) {
  try {
    RandomAsNan primitives;
    const std::unique_ptr<Primitives> host = make_cpu_primitives();
    Interpreter interpreter(model, primitives, *host);
    const Values outputs = interpreter.evaluate(feeds, &primitives);
    primitives.stop_watching();
    for (size_t i = 0; i < rules.size(); ++i) {
      if (rules[i].knowable != Knowable::Everything && outputs[i].is_tensor())
        keep_certain_elements(outputs[i].tensor().download(), rules[i]);
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace parity
