#include "gradient/model_function.h"

#include <algorithm>
#include <map>

#include "core/tape.h"
#include "core/transfer.h"

namespace parity {
namespace {

template <class T>
bool has_floats(const T& tensor) {
  return is_float(tensor.type()) && tensor.size() > 0;
}

void append(Vector& all, const HostTensor& tensor) {
  const Vector values = tensor.values<double>();
  all.insert(all.end(), values.begin(), values.end());
}

// Hands out a vector's elements, one tensor's worth at a time.
class Cutter {
 public:
  explicit Cutter(const Vector& all) : rest_(all) {}

  template <class T>
  HostTensor like(const T& tensor) {
    require(std::ssize(rest_) >= tensor.size(), "the outputs have another shape than in f64");
    const Vector part(rest_.begin(), rest_.begin() + tensor.size());
    rest_ = rest_.subspan(part.size());
    return HostTensor::of(tensor.type(), tensor.shape(), part);
  }

 private:
  std::span<const double> rest_;
};

class Watcher final : public Observer {
 public:
  explicit Watcher(const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) watched_[variable.name];
  }

  void on_source(const std::string& name, Value& value) override {
    const auto entry = watched_.find(name);
    // A subgraph's initializer may have the same name, and comes later.
    if (entry == watched_.end() || !entry->second.empty()) return;
    value = value.map([&](const Tensor& x) {
      return has_floats(x) ? entry->second.emplace_back(x.watched()) : x;
    });
  }

  void after_node(const Site& /*site*/, const Values& /*inputs*/, Values& outputs) override {
    for (const Value& output : outputs) {
      output.for_each_tensor([&](const Tensor& x) {
        if (!is_float(x.type()) || bit_width(x.type()) != 16) return;
        narrow_epsilon = std::max(narrow_epsilon, unit_in_last_place(1, x.type()));
      });
    }
  }

  const Tensors& tensors_of(const Variable& variable) const { return watched_.at(variable.name); }

  double narrow_epsilon = 0;

 private:
  std::map<std::string, Tensors> watched_;
};

}  // namespace

Vector floats_of(const HostValue& value) {
  Vector all;
  value.for_each_tensor([&](const HostTensor& x) {
    if (has_floats(x)) append(all, x);
  });
  return all;
}

Vector ModelFunction::run(const Feeds& feeds) {
  const Value outputs = Value::of_sequence(interpreter_->evaluate(feeds, nullptr));
  return floats_of(outputs.map([](const Tensor& x) { return x.download(); }));
}

Vector ModelFunction::outputs() { return run(feeds_); }

Vector ModelFunction::outputs_at(const Variable& variable, const Vector& floats) {
  Cutter cutter(floats);
  Feeds feeds = feeds_;
  std::erase_if(feeds, [&](const Feed& feed) { return feed.name == variable.name; });
  feeds.push_back({variable.name, variable.value.map([&](const HostTensor& x) {
                     return has_floats(x) ? cutter.like(x) : x;
                   })});
  return run(feeds);
}

std::vector<Vector> ModelFunction::gradients(const std::vector<Variable>& variables,
                                             const Vector& weights) {
  Workspace& workspace = interpreter_->workspace();
  Watcher watcher(variables);
  const Value outputs = Value::of_sequence(interpreter_->evaluate(feeds_, &watcher));
  narrow_epsilon_ = watcher.narrow_epsilon;

  Cutter cutter(weights);
  std::vector<Cotangent> seeds;
  outputs.for_each_tensor([&](const Tensor& y) {
    if (has_floats(y)) seeds.push_back({y.array(), workspace.upload(cutter.like(y))});
  });
  std::vector<Array> watched;
  for (const Variable& variable : variables) {
    for (const Tensor& x : watcher.tensors_of(variable)) watched.push_back(x.array());
  }
  const std::vector<Array> found = workspace.primitives().tape()->gradients(seeds, watched);

  std::vector<Vector> result;
  auto next = found.begin();
  for (const Variable& variable : variables) {
    Vector& gradient = result.emplace_back();
    for (const Tensor& x : watcher.tensors_of(variable))
      append(gradient, x.holding(*next++).download());
  }
  return result;
}

}  // namespace parity
