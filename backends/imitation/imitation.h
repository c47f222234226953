#pragma once

#include <string>
#include <string_view>

#include "graph/observer.h"

// `cpu` with the storage and arithmetic of some other device.
namespace parity {

struct Imitation {
  WorkingPrecision precision = WorkingPrecision::F32;
  bool narrows_integers = false;
  bool flushes_subnormals = false;

  bool operator==(const Imitation&) const = default;

  // The type in which the device holds values of `type`.
  DType held_type(DType type) const;
  // What the device would hold of `x`, still in the storage of `x`. An integer that does not fit
  // wraps if the device computed it, and saturates if it was uploaded.
  Tensor held(const Tensor& x, bool is_computed) const;
  // "f16 work and 32-bit integers".
  std::string description() const;
};

inline constexpr std::string_view kImitationPrefix = "imitate:";

// That of a spec such as "imitate:f16,i32". Any other backend imitates nothing.
Imitation imitation_in(std::string_view spec);

// `cpu`'s primitives. Under TF32 they shorten the factors of products.
std::unique_ptr<Primitives> make_imitating_primitives(const Imitation& imitation);

// Makes each input, weight and node's result what the device would hold. Inside a node, work stays
// in f32, as it does in a device's kernels.
class ImitatingObserver final : public Observer {
 public:
  explicit ImitatingObserver(const Imitation& imitation) : imitation_(imitation) {}

  void on_source(const std::string& name, Value& value) override;
  void after_node(const Site& site, const Values& inputs, Values& outputs) override;

 private:
  Imitation imitation_;
  // Each weight as it came and as it is held, so that it is rounded only once.
  std::unordered_map<std::string, std::pair<Tensor, Tensor>> sources_;
};

std::unique_ptr<Backend> make_imitating_backend(const Imitation& imitation);

}  // namespace parity
