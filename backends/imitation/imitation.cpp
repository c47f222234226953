#include "imitation/imitation.h"

#include <cmath>
#include <ranges>

#include "core/math.h"
#include "core/suggestion.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "plugin/forwarding.h"

namespace parity {
namespace {

class Tf32Primitives final : public ForwardingPrimitives {
 public:
  using ForwardingPrimitives::ForwardingPrimitives;

  Array matmul(const Array& a, const Array& b) override {
    return ForwardingPrimitives::matmul(shortened(a), shortened(b));
  }
  std::optional<Array> convolve(const Array& x, const Array& filters,
                                const Window& window) override {
    return ForwardingPrimitives::convolve(shortened(x), shortened(filters), window);
  }

 private:
  // TF32 has the range of float32, and 10 of its 23 bits of mantissa.
  Array shortened(const Array& x) {
    if (x.storage != DType::Float32) return x;
    constexpr uint32_t kDropped = (1U << 13) - 1;
    const HostTensor copy = download(assemble(x.shape(), {{x, whole_region(x.shape())}}));
    for (float& value : copy.elements<float>()) {
      if (!std::isfinite(value)) continue;
      value = std::bit_cast<float>((std::bit_cast<uint32_t>(value) + kDropped / 2 + 1) & ~kDropped);
    }
    return upload(copy);
  }
};

class ImitatingSession final : public Session {
 public:
  ImitatingSession(std::unique_ptr<Interpreter> interpreter, const Imitation& imitation)
      : interpreter_(std::move(interpreter)), observer_(imitation) {}

  Outputs run(const Feeds& feeds) override {
    Outputs outputs = interpreter_->run(feeds, &observer_);
    for (HostValue& value : outputs.values)
      value = value.map([&](const HostTensor& x) { return x.stored_as(storage.of(x.type())); });
    return outputs;
  }

  StorageTypes storage;

 private:
  std::unique_ptr<Interpreter> interpreter_;
  ImitatingObserver observer_;
};

class ImitatingBackend final : public Backend {
 public:
  explicit ImitatingBackend(const Imitation& imitation)
      : imitation_(imitation), cpu_(make_imitating_primitives(imitation), make_cpu_primitives()) {}

  BackendInfo info() const override {
    BackendInfo info = cpu_.info();
    info.device.name = str("no device: cpu imitates ", imitation_.description());
    info.device.emulates_gpu = true;
    for (const DType type : all_dtypes()) {
      if (is_integer(type) && imitation_.held_type(type) != type)
        info.storage.set(type, imitation_.held_type(type));
    }
    return info;
  }
  Claim precision() const override { return imitation_.precision; }
  std::unique_ptr<Session> prepare(const Model& model) override {
    auto session = std::make_unique<ImitatingSession>(cpu_.interpret(model), imitation_);
    session->storage = info().storage;
    return session;
  }

 private:
  Imitation imitation_;
  InterpretedBackend cpu_;
};

}  // namespace

DType Imitation::held_type(DType type) const {
  if (narrows_integers && type == DType::Int64) return DType::Int32;
  if (narrows_integers && type == DType::UInt64) return DType::UInt32;
  if (type != DType::Float32 || precision < WorkingPrecision::F16) return type;
  return precision == WorkingPrecision::F16 ? DType::Float16 : DType::BFloat16;
}

Tensor Imitation::held(const Tensor& x, bool is_computed) const {
  const DType narrow = held_type(x.type());
  const bool flushes = flushes_subnormals && is_float(narrow) && bit_width(narrow) >= 16;
  if (x.size() == 0 || (narrow == x.type() && !flushes)) return x;
  if (is_integer(narrow)) {
    const HostTensor wide = x.host_copy() != nullptr ? *x.host_copy() : x.download();
    if (!wide.largest_misfit(narrow)) return x;
    if (!is_computed) return {x.workspace(), wide.stored_as(narrow)};
  }
  Tensor result = x;
  if (narrow != x.type())
    result = x.holding(x.workspace().kernels().round_to(x.array(), narrow, {}));
  if (!flushes) return result;
  const double least_normal = std::ldexp(1.0, float_format(narrow).min_exponent());
  return where(compare(CompareOp::Less, abs(result), least_normal), result * 0, result);
}

std::string Imitation::description() const {
  std::vector<std::string> parts;
  if (precision != WorkingPrecision::F32) parts.push_back(str(name_of(precision), " work"));
  if (narrows_integers) parts.emplace_back("32-bit integers");
  if (flushes_subnormals) parts.emplace_back("flushed subnormals");
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i)
    text += str(i == 0 ? "" : (i + 1 < parts.size() ? ", " : " and "), parts[i]);
  return text;
}

Imitation imitation_in(std::string_view spec) {
  Imitation imitation;
  if (!spec.starts_with(kImitationPrefix)) return imitation;
  for (const auto part : std::views::split(spec.substr(kImitationPrefix.size()), ',')) {
    const std::string_view trait(part.begin(), part.end());
    if (trait == "i32") {
      imitation.narrows_integers = true;
    } else if (trait == "flush") {
      imitation.flushes_subnormals = true;
    } else {
      require(trait == "f16" || trait == "bf16" || trait == "tf32", "\"", trait,
              "\" is not one of f16, bf16, tf32, i32, flush",
              did_you_mean(trait, {"f16", "bf16", "tf32", "i32", "flush"}));
      require(imitation.precision == WorkingPrecision::F32,
              "a device works in only one of f16, bf16 and tf32");
      imitation.precision = claim_named(trait).work;
    }
  }
  require(imitation != Imitation{}, "say what to imitate: f16, bf16, tf32, i32 or flush");
  return imitation;
}

std::unique_ptr<Primitives> make_imitating_primitives(const Imitation& imitation) {
  // Poison finds faults in `cpu`'s kernels, which are not under test here.
  std::unique_ptr<Primitives> cpu = make_cpu_primitives({.poison = false});
  if (imitation.precision != WorkingPrecision::TF32) return cpu;
  return std::make_unique<Tf32Primitives>(std::move(cpu));
}

void ImitatingObserver::on_source(const std::string& name, Value& value) {
  value = value.map([&](const Tensor& x) {
    const auto known = sources_.find(name);
    if (known != sources_.end() && x.host_copy() != nullptr &&
        known->second.first.host_copy() == x.host_copy())
      return known->second.second;
    return sources_.insert_or_assign(name, std::pair(x, imitation_.held(x, false)))
        .first->second.second;
  });
}

void ImitatingObserver::after_node(const Site& site, const Values& /*inputs*/, Values& outputs) {
  if (!site.node.is_in_model) return;
  const bool is_computed = !site.node.traits().is_constant;
  for (Value& output : outputs)
    output = output.map([&](const Tensor& x) { return imitation_.held(x, is_computed); });
}

std::unique_ptr<Backend> make_imitating_backend(const Imitation& imitation) {
  return std::make_unique<ImitatingBackend>(imitation);
}

}  // namespace parity
