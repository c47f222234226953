#include "commands/generate/faults_test.h"
#include "core/linear.h"
#include "cpu/cpu.h"
#include "execution/registry.h"
#include "plugin/forwarding.h"

namespace parity {
namespace {

class SpoiltPrimitives final : public ForwardingPrimitives {
 public:
  using Sound = ForwardingPrimitives;

  SpoiltPrimitives(Kernel kernel, std::function<void(Step&)> spoil,
                   std::function<void(Window&)> misread)
      : Sound(make_cpu_primitives()),
        kernel_(kernel),
        spoil_(std::move(spoil)),
        misread_(std::move(misread)) {}

  Array iota(int64_t count) override {
    const Array y = Sound::iota(count);
    return after(Kernel::Iota, {}, {y}, y);
  }
  Array assemble(const Shape& shape, const std::vector<Piece>& pieces) override {
    const Array y = Sound::assemble(shape, pieces);
    return pieces.size() == 1 ? after(Kernel::Assemble, {}, {pieces[0].source}, y) : y;
  }
  Array cast(const Array& x, DType storage) override {
    return after(Kernel::Cast, {}, {x}, Sound::cast(x, storage));
  }
  Array bit_cast(const Array& x, DType storage) override {
    return after(Kernel::BitCast, {}, {x}, Sound::bit_cast(x, storage));
  }
  Array round_to(const Array& x, DType type, Rounding rounding) override {
    return after(Kernel::RoundTo, {type}, {x}, Sound::round_to(x, type, rounding));
  }
  Array unary(UnaryOp op, const Array& x) override {
    return after(Kernel::Unary, {op}, {x}, Sound::unary(op, x));
  }
  Array binary(BinaryOp op, const Array& a, const Array& b) override {
    return after(Kernel::Binary, {op}, {a, b}, Sound::binary(op, a, b));
  }
  Array compare(CompareOp op, const Array& a, const Array& b) override {
    return after(Kernel::Compare, {op}, {a, b}, Sound::compare(op, a, b));
  }
  Array select(const Array& condition, const Array& a, const Array& b) override {
    return after(Kernel::Select, {}, {a, b, condition}, Sound::select(condition, a, b));
  }
  Array reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return after(Kernel::Reduce, {op, axis}, {x}, Sound::reduce(op, x, axis));
  }
  Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) override {
    return after(Kernel::ArgReduce, {op, axis}, {x}, Sound::arg_reduce(op, x, axis));
  }
  Array scan(ReduceOp op, const Array& x, int64_t axis) override {
    return after(Kernel::Scan, {op, axis}, {x}, Sound::scan(op, x, axis));
  }
  Array argsort(const Array& x, int64_t axis, bool descending) override {
    return after(Kernel::Argsort, {.axis = axis}, {x}, Sound::argsort(x, axis, descending));
  }
  Array gather(const Array& x, const Array& indices, int64_t axis) override {
    return after(Kernel::Gather, {.axis = axis}, {x, indices}, Sound::gather(x, indices, axis));
  }
  Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                int64_t axis) override {
    Step step{op, axis};
    if (kernel_ != Kernel::Scatter) return Sound::scatter(op, x, indices, updates, axis);
    const Array overwritten = Sound::scatter(ScatterOp::Set, x, indices, updates, axis);
    return after(Kernel::Scatter, step, {x, overwritten},
                 Sound::scatter(op, x, indices, updates, axis));
  }
  Array matmul(const Array& a, const Array& b) override {
    return after(Kernel::Matmul, {}, {a, b}, Sound::matmul(a, b));
  }
  Array unfold(const Array& x, const Window& window, Scalar padding) override {
    Array y = Sound::unfold(x, as_read_by(Kernel::Unfold, window), padding);
    if (kernel_ != Kernel::Unfold) return y;
    return after(Kernel::Unfold, {}, {Sound::unfold(x, window, 0)}, y);
  }
  Array fold(const Array& columns, const Window& window) override {
    return after(Kernel::Fold, {}, {columns},
                 Sound::fold(columns, as_read_by(Kernel::Fold, window)));
  }
  // `cpu` declines most convolutions. This takes them all, as a backend with a kernel for it would.
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override {
    if (kernel_ != Kernel::Convolve) return Sound::convolve(x, filters, window);
    const std::unique_ptr<Primitives> sound = make_cpu_primitives();
    Workspace workspace(*sound);
    const Tensor y =
        parity::convolve({workspace, x.storage, x}, {workspace, x.storage, filters},
                         as_read_by(Kernel::Convolve, window), x.shape()[1] / filters.shape()[1]);
    return after(Kernel::Convolve, {}, {x, filters}, y.array());
  }

 private:
  Window as_read_by(Kernel kernel, Window window) const {
    if (kernel == kernel_) misread_(window);
    return window;
  }

  // A copy, which may be written to.
  HostTensor on_host(const Array& x) {
    return Sound::download(Sound::assemble(x.shape(), {{x, whole_region(x.shape())}}));
  }

  Array after(Kernel kernel, Step step, const std::vector<Array>& operands, const Array& result) {
    if (kernel != kernel_) return result;
    for (const Array& operand : operands) {
      step.x.push_back(on_host(operand).values<double>());
      step.layouts.push_back(operand.layout);
    }
    step.storage = operands.front().storage;
    step.result_storage = result.storage;
    const HostTensor host = on_host(result);
    const std::vector<double> sound = host.values<double>();
    step.y = sound;
    spoil_(step);
    // Only what the fault changed is written back, since a double cannot hold every int64.
    visit_element_type(host.storage(), [&]<class T>(T) {
      for (size_t i = 0; i < sound.size(); ++i) {
        if (step.y[i] != sound[i]) host.elements<T>()[i] = saturate<T>(step.y[i]);
      }
    });
    return Sound::upload(host);
  }

  Kernel kernel_;
  std::function<void(Step&)> spoil_;
  std::function<void(Window&)> misread_;
};

Fault in_primitives(std::string name, Kernel kernel, const std::function<void(Step&)>& spoil,
                    const std::function<void(Window&)>& misread) {
  const auto start = [=] {
    return std::make_unique<InterpretedBackend>(
        std::make_unique<SpoiltPrimitives>(kernel, spoil, misread), make_cpu_primitives());
  };
  return {std::move(name), start, kernel};
}

class SpoiltSession final : public Session {
 public:
  SpoiltSession(std::unique_ptr<Session> sound, SpoilOutputs spoil)
      : sound_(std::move(sound)), spoil_(std::move(spoil)) {}

  Outputs run(const Feeds& feeds) override {
    Outputs outputs = sound_->run(feeds);
    spoil_(outputs.values, earlier_);
    earlier_ = outputs.values;
    return outputs;
  }

 private:
  std::unique_ptr<Session> sound_;
  SpoilOutputs spoil_;
  std::vector<HostValue> earlier_;
};

class SpoiltBackend final : public Backend {
 public:
  explicit SpoiltBackend(SpoilOutputs spoil) : spoil_(std::move(spoil)) {}

  BackendInfo info() const override { return sound_->info(); }
  std::unique_ptr<Session> prepare(const Model& model) override {
    return std::make_unique<SpoiltSession>(sound_->prepare(model), spoil_);
  }

 private:
  std::unique_ptr<Backend> sound_ = start_cpu();
  SpoilOutputs spoil_;
};

}  // namespace

Fault in_kernel(std::string name, Kernel kernel, const std::function<void(Step&)>& spoil) {
  return in_primitives(std::move(name), kernel, spoil, [](Window&) {});
}

Fault in_window(std::string name, Kernel kernel, const std::function<void(Window&)>& misread) {
  return in_primitives(std::move(name), kernel, [](Step&) {}, misread);
}

Fault in_outputs(std::string name, SpoilOutputs spoil) {
  return {std::move(name),
          [spoil = std::move(spoil)] { return std::make_unique<SpoiltBackend>(spoil); }};
}

}  // namespace parity
