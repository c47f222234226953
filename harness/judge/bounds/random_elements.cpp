#include "judge/bounds/random_elements.h"

#include <set>

#include "core/math.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "plugin/forwarding.h"

namespace parity {
namespace {

// A NaN stands for a random float, since arithmetic carries it to all that depends on it. Where one
// decides something instead, all of that node's results count as random.
class RandomAsNan final : public ForwardingPrimitives, public Observer {
 public:
  RandomAsNan() : ForwardingPrimitives(make_cpu_primitives()) {}

  // For a value of the main graph that has no NaN to show it.
  bool is_random(const std::string& name) const { return random_names_.contains(name); }
  bool has_lost_no_trail() const { return !has_ever_decided_; }

  void before_node(const Site& site, const Values& /*inputs*/) override {
    const auto reads_random = [&](const std::string& name) { return is_random(name); };
    // Control flow reads its condition between the nodes inside it.
    require(!has_decided_, "a random value may steer control flow");
    has_decided_ = std::ranges::any_of(site.node.inputs, reads_random);
    require(site.node.op != nullptr || random_names_.empty(),
            "control flow may read a random value");
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    const Node& node = site.node;
    has_ever_decided_ |= has_decided_;
    require(!has_decided_ || (node.op != nullptr && site.outer == nullptr),
            "a random value may steer control flow");
    if (!std::exchange(has_decided_, false) && !draws(node, inputs, outputs)) return;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (outputs[i].is_tensor() && is_float(outputs[i].tensor().type())) {
        outputs[i] = full_like(outputs[i].tensor(), NAN);
      } else {
        require(site.outer == nullptr, "names are followed in the main graph alone");
        random_names_.insert(node.outputs[i]);
        has_ever_decided_ = true;
      }
    }
  }

  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    Array y = inner().binary(op, a, b);
    if (op != BinaryOp::Mul || !is_float(y.storage)) return y;
    return zero_where(is_zero(a), zero_where(is_zero(b), y));
  }

  Array matmul(const Array& a, const Array& b) override {
    Array y = inner().matmul(a, b);
    if (!is_float(y.storage)) return y;
    const auto pairs = [&](const Array& left, const Array& right) {
      return inner().matmul(inner().cast(left, y.storage), inner().cast(right, y.storage));
    };
    const Array random_terms = inner().binary(BinaryOp::Add, pairs(is_nan(a), is_not_zero(b)),
                                              pairs(is_not_zero(a), is_nan(b)));
    const Array rest = inner().matmul(zero_where(is_nan(a), a), zero_where(is_nan(b), b));
    return inner().select(is_zero(random_terms), rest, y);
  }

  HostTensor download(const Array& x) override { return inner().download(decisive(x)); }
  Array cast(const Array& x, DType storage) override {
    return inner().cast(is_float(storage) ? x : decisive(x), storage);
  }
  Array bit_cast(const Array& x, DType storage) override {
    return inner().bit_cast(decisive(x), storage);
  }
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    const bool keeps_nan = is_float(type) && float_format(type).has_nan;
    return inner().round_to(keeps_nan ? x : decisive(x), type, rounding);
  }
  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return inner().compare(op, decisive(a), decisive(b));
  }
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return inner().arg_reduce(op, decisive(x), axis);
  }
  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return inner().argsort(decisive(x), axis, descending);
  }

 private:
  // A Dropout that is turned off passes its input on.
  static bool draws(const Node& node, const Values& inputs, const Values& outputs) {
    if (node.traits().is_random == nullptr) return false;
    return inputs.empty() ||
           inputs[0].tensor().array().buffer != outputs[0].tensor().array().buffer;
  }

  Primitives& inner() const { return *plain_; }
  Array zeros_like(const Array& x) const {
    Array zero = inner().upload(HostTensor(x.storage, x.storage, {}));
    zero.layout = {x.shape(), Ints(x.shape().size())};
    return zero;
  }
  Array is_nan(const Array& x) const { return inner().compare(CompareOp::NotEqual, x, x); }
  Array is_zero(const Array& x) const {
    return inner().compare(CompareOp::Equal, x, zeros_like(x));
  }
  Array is_not_zero(const Array& x) const {
    return inner().compare(CompareOp::NotEqual, x, zeros_like(x));
  }
  Array zero_where(const Array& flags, const Array& x) const {
    return inner().select(flags, zeros_like(x), x);
  }

  Array decisive(const Array& x) {
    if (!is_float(x.storage)) return x;
    const HostTensor nans = inner().download(is_nan(x));
    has_decided_ |= std::ranges::count(nans.elements<uint8_t>(), 0) < nans.size();
    return x;
  }

  std::unique_ptr<Primitives> plain_ = make_cpu_primitives();
  std::set<std::string> random_names_;
  bool has_decided_ = false;  // In the running node.
  bool has_ever_decided_ = false;
};

void keep_certain_elements(const HostValue& output, OutputRule& rule) {
  std::vector<bool> is_random;
  output.for_each_tensor([&](const HostTensor& x) {
    for (int64_t i = 0; i < x.size(); ++i)
      is_random.push_back(is_float(x.type()) && std::isnan(x.at(i).as<double>()));
  });
  if (std::ranges::count(is_random, true) == 0) {
    rule.knowable = Knowable::Everything;
  } else if (output.is_tensor() && std::ranges::count(is_random, false) > 0) {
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
    // Once a draw has decided something, a shape that it may reach is still unknown.
    const Knowable most = primitives.has_lost_no_trail() ? Knowable::Type : Knowable::ShapeAndType;
    for (size_t i = 0; i < rules.size(); ++i) {
      OutputRule& rule = rules[i];
      if (rule.knowable == Knowable::Everything || rule.knowable > most ||
          primitives.is_random(rule.name))
        continue;
      keep_certain_elements(outputs[i].map([](const Tensor& x) { return x.download(); }), rule);
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace parity
