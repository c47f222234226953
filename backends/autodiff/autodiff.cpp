#include "autodiff/autodiff.h"

#include <algorithm>

#include "autodiff/record.h"
#include "autodiff/rules.h"
#include "core/math.h"

namespace parity {
namespace autodiff {
namespace {

struct Wrapped final : Buffer {
  Wrapped(Array inner, std::shared_ptr<Record> record)
      : inner(std::move(inner)), record(std::move(record)) {}

  Array inner;
  std::shared_ptr<Record> record;  // Null unless a variable reaches the array.
};

const Array& inner_of(const Array& x) { return static_cast<const Wrapped&>(*x.buffer).inner; }

const std::shared_ptr<Record>& record_of(const Array& x) {
  return static_cast<const Wrapped&>(*x.buffer).record;
}

Array wrapped(const Array& inner, std::shared_ptr<Record> record = nullptr) {
  return {std::make_shared<Wrapped>(inner, std::move(record)), inner.storage, inner.layout};
}

// Wraps the result `y`, with a record if any of its float operands has one. Each pullback captures
// only what it needs, since the tape keeps that alive.
Array recorded(const Array& y, std::string rule, const std::vector<Array>& operands,
               Pullback pullback) {
  std::vector<std::shared_ptr<Record>> records;
  records.reserve(operands.size());
  for (const Array& operand : operands) records.push_back(record_of(operand));
  const bool is_constant = std::ranges::count(records, nullptr) == std::ssize(records);
  if (is_constant || !is_float(y.storage)) return wrapped(y);
  return wrapped(
      y, std::make_shared<Record>(std::move(rule), std::move(records), std::move(pullback)));
}

class Autodiff final : public Tape {
 public:
  Autodiff(std::shared_ptr<Primitives> inner, GradientHook hook)
      : inner_(std::move(inner)), workspace_(*inner_), hook_(std::move(hook)) {}

  DeviceInfo device_info() const override { return inner_->device_info(); }
  const StorageTypes& storage_types() const override { return inner_->storage_types(); }

  Array watch(const Array& x) override {
    return wrapped(inner_of(x), std::make_shared<Record>("", Records{}, nullptr));
  }

  bool is_recorded(const Array& x) const override { return record_of(x) != nullptr; }

  Array cut(const Array& x, const NodeRef& culprit) override {
    const auto refuse = [culprit](int, const Tensor&) -> Tensor {
      Unsupported error("a step on the host cuts the gradient");
      error.node = culprit;
      throw std::move(error);
    };
    return wrapped(inner_of(x), std::make_shared<Record>("", Records{}, refuse));
  }

  std::vector<Array> gradients(const std::vector<Cotangent>& seeds,
                               const std::vector<Array>& variables) override {
    std::vector<Seed> starts;
    for (const auto& [output, weights] : seeds) {
      if (is_recorded(output)) starts.push_back({record_of(output).get(), tensor(weights)});
    }
    std::vector<const Record*> targets;
    targets.reserve(variables.size());
    for (const Array& variable : variables) targets.push_back(record_of(variable).get());
    const auto found = backpropagate(starts, targets, hook_);
    std::vector<Array> result;
    result.reserve(variables.size());
    for (size_t i = 0; i < variables.size(); ++i) {
      result.push_back(
          wrapped((found[i] ? *found[i] : full_like(tensor(variables[i]), 0)).array()));
    }
    return result;
  }

  std::unique_ptr<Tape> nest() override {
    const std::shared_ptr<Primitives> borrowed(std::shared_ptr<void>(), this);
    return std::make_unique<Autodiff>(borrowed, hook_);
  }

  Array wrap(const Array& inner) override { return wrapped(inner); }
  Array unwrap(const Array& x) const override { return inner_of(x); }

  Array upload(const HostTensor& host) override { return wrapped(inner_->upload(host)); }
  HostTensor download(const Array& x) override { return inner_->download(inner_of(x)); }
  Array iota(int64_t count) override { return wrapped(inner_->iota(count)); }

  Array view(const Array& x, const View& view) override {
    return recorded(inner_->view(inner_of(x), view), std::string(rule_name(view)), {x},
                    [view, source = x.shape()](int, const Tensor& g) {
                      return view_gradient(view, source, g);
                    });
  }

  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override {
    std::vector<Piece> inner_pieces;
    std::vector<Array> sources;
    std::vector<Region> regions;
    for (const auto& [source, region] : pieces) {
      inner_pieces.push_back({inner_of(source), region});
      sources.push_back(source);
      regions.push_back(region);
    }
    return recorded(inner_->assemble(shape, inner_pieces), "assemble", sources,
                    [regions](int piece, const Tensor& g) { return slice(g, regions[piece]); });
  }

  Array cast(const Array& x, DType storage) override {
    return recorded(inner_->cast(inner_of(x), storage), "cast", {x},
                    [from = x.storage](int, const Tensor& g) { return parity::cast(g, from); });
  }

  Array bit_cast(const Array& x, DType storage) override {
    return wrapped(inner_->bit_cast(inner_of(x), storage));
  }

  // A rounded float stands for the same number, so it shares that number's record. With no rule
  // here, the f64 mode that never rounds still exercises every rule.
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    return wrapped(inner_->round_to(inner_of(x), type, rounding), record_of(x));
  }

  Array unary(UnaryOp op, const Array& x) override {
    const Array y = inner_->unary(op, inner_of(x));
    const bool is_step = op >= UnaryOp::Sign && op <= UnaryOp::Round;
    if (is_step || !is_recorded(x)) return wrapped(y);
    return recorded(y, std::string(rule_name(op)), {x},
                    [op, x = tensor(x), y = inner_tensor(y)](int, const Tensor& g) {
                      return unary_gradient(op, x, y, g);
                    });
  }

  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    const Array y = inner_->binary(op, inner_of(a), inner_of(b));
    if (!is_recorded(a) && !is_recorded(b)) return wrapped(y);
    return recorded(y, std::string(rule_name(op)), {a, b},
                    [op, a = tensor(a), b = tensor(b), y = inner_tensor(y)](
                        int i, const Tensor& g) { return binary_gradient(op, i, a, b, y, g); });
  }

  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return wrapped(inner_->compare(op, inner_of(a), inner_of(b)));
  }

  Array select(const Array& condition, const Array& if_true, const Array& if_false) override {
    return recorded(inner_->select(inner_of(condition), inner_of(if_true), inner_of(if_false)),
                    "select", {if_true, if_false},
                    [mask = tensor(condition, DType::Bool)](int i, const Tensor& g) {
                      return i == 0 ? where(mask, g, 0) : where(mask, 0, g);
                    });
  }

  Array reduce(ReduceOp op, const Array& x, int64_t axis) override {
    const Array y = inner_->reduce(op, inner_of(x), axis);
    return recorded(y, "reduce_" + std::string(rule_name(op)), {x},
                    [op, axis, x = tensor(x), y = inner_tensor(y)](int, const Tensor& g) {
                      return reduce_gradient(op, x, axis, y, g);
                    });
  }

  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return wrapped(inner_->arg_reduce(op, inner_of(x), axis));
  }

  Array scan(ReduceOp op, const Array& x, int64_t axis) override {
    return recorded(
        inner_->scan(op, inner_of(x), axis), "scan_" + std::string(rule_name(op)), {x},
        [op, axis, x = tensor(x)](int, const Tensor& g) { return scan_gradient(op, x, axis, g); });
  }

  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return wrapped(inner_->argsort(inner_of(x), axis, descending));
  }

  Array gather(const Array& x, const Array& indices, int64_t axis) override {
    return recorded(
        inner_->gather(inner_of(x), inner_of(indices), axis), "gather", {x},
        [axis, source = x.shape(), indices = tensor(indices, DType::Int64)](int, const Tensor& g) {
          const Tensor start = zeros(g.workspace(), source, g.type());
          return parity::scatter(ScatterOp::Add, start, indices, g, axis);
        });
  }

  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override {
    const Array y = inner_->scatter(op, inner_of(x), inner_of(indices), inner_of(updates), axis);
    const Scatter call{op, tensor(x), tensor(indices, DType::Int64), tensor(updates), axis};
    return recorded(y, "scatter_" + std::string(rule_name(op)), {x, updates},
                    [call, y = inner_tensor(y)](int i, const Tensor& g) {
                      return scatter_gradient(call, i, y, g);
                    });
  }

  Array matmul(const Array& a, const Array& b) override {
    return recorded(inner_->matmul(inner_of(a), inner_of(b)), "matmul", {a, b},
                    [a = tensor(a), b = tensor(b)](int i, const Tensor& g) {
                      return i == 0 ? parity::matmul(g, swap_axes(b, -1, -2))
                                    : parity::matmul(swap_axes(a, -1, -2), g);
                    });
  }

  Array unfold(const Array& x, const Window& window, Scalar padding) override {
    return recorded(inner_->unfold(inner_of(x), window, padding), "unfold", {x},
                    [window](int, const Tensor& g) { return parity::fold(g, window); });
  }

  Array fold(const Array& columns, const Window& window) override {
    return recorded(inner_->fold(inner_of(columns), window), "fold", {columns},
                    [window](int, const Tensor& g) { return parity::unfold(g, window); });
  }

  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override {
    const std::optional<Array> y = inner_->convolve(inner_of(x), inner_of(filters), window);
    if (!y) return std::nullopt;
    return recorded(*y, "convolve", {x, filters},
                    [window, x = tensor(x), filters = tensor(filters)](int i, const Tensor& g) {
                      return convolve_gradient(i, x, filters, window, g);
                    });
  }

 private:
  using Records = std::vector<std::shared_ptr<Record>>;

  // Rules compute on the inner backend, with a float's storage as its type.
  Tensor inner_tensor(const Array& inner) { return {workspace_, inner.storage, inner}; }
  Tensor tensor(const Array& x) { return inner_tensor(inner_of(x)); }
  Tensor tensor(const Array& x, DType type) { return {workspace_, type, inner_of(x)}; }

  std::shared_ptr<Primitives> inner_;
  Workspace workspace_;
  GradientHook hook_;
};

}  // namespace
}  // namespace autodiff

std::unique_ptr<Tape> make_autodiff(std::shared_ptr<Primitives> inner, GradientHook hook) {
  return std::make_unique<autodiff::Autodiff>(std::move(inner), std::move(hook));
}

}  // namespace parity
