#include "graph/wide_work.h"

namespace parity {
namespace {

class Widening {
 public:
  explicit Widening(Workspace& workspace) : workspace_(workspace) {
    workspace.widen_narrow_floats(true);
  }
  Widening(const Widening&) = delete;
  Widening& operator=(const Widening&) = delete;
  ~Widening() { workspace_.widen_narrow_floats(false); }

 private:
  Workspace& workspace_;
};

template <class Change>
Values with_halves_changed(Values values, const Change& change) {
  for (Value& value : values)
    value = value.map([&](const Tensor& x) { return x.type() == DType::Float16 ? change(x) : x; });
  return values;
}

}  // namespace

bool needs_wide_work(const Node& node, const Workspace& workspace) {
  if (node.op == nullptr || workspace.storage(DType::Float16) != DType::Float16) return false;
  const OpTraits& traits = node.traits();
  return traits.data == DataFlow::Computed && !traits.is_one_primitive && !traits.is_constant &&
         !traits.reads_shape_alone;
}

Values run_wide(const Node& node, Call& call, const Values& inputs) {
  const Values wide =
      with_halves_changed(inputs, [](const Tensor& x) { return x.stored_as(DType::Float32); });
  Values outputs;
  {
    const Widening widening(call.workspace());
    outputs = with_halves_changed(call.pass_to(*node.op, node.version, wide),
                                  [](const Tensor& x) { return x.rounded(); });
  }
  return with_halves_changed(outputs, [](const Tensor& x) { return x.stored_as(DType::Float16); });
}

}  // namespace parity
