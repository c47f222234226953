#include "judge/rough_rule.h"

#include <algorithm>
#include <map>

#include "graph/proto_names.h"
#include "judge/numbers.h"
#include "model/traits.h"

namespace parity {
namespace {

// For work in the ONNX type with this number. 0 unless that is a 16-bit float.
double share_in(int64_t number) {
  for (const DType type : {DType::Float16, DType::BFloat16}) {
    if (number == static_cast<int>(type))
      return kNarrowUlpsOfTypicalSize * unit_in_last_place(1, type);
  }
  return 0;
}

}  // namespace

// A 16-bit input or weight that is only moved and widened rounds nothing.
double share_of_size_for(const onnx::ModelProto& model, WorkingPrecision precision) {
  const onnx::GraphProto& graph = model.graph();
  std::map<std::string, double> shares;
  for (const auto& input : graph.input())
    shares[input.name()] = share_in(input.type().tensor_type().elem_type());
  for (const auto& tensor : graph.initializer())
    shares[tensor.name()] = share_in(tensor.data_type());

  const DType claimed = precision == WorkingPrecision::BF16 ? DType::BFloat16 : DType::Float16;
  double share = precision == WorkingPrecision::F32 ? kShareOfTypicalSize
                                                    : share_in(static_cast<int>(claimed));
  for (const auto& node : graph.node()) {
    double read = 0;
    for (const std::string& name : names_read_by(node)) read = std::max(read, shares[name]);
    if (const auto* value = find_attribute(node, "value")) read = share_in(value->t().data_type());
    if (const auto* to = find_attribute(node, "to")) {
      share = std::max(share, share_in(to->i()));
    } else if (node.input_size() == 2 && traits_of(node).type_inputs.contains(1)) {
      share = std::max(share, shares[node.input(1)]);
    } else if (computes_floats(model, node)) {
      share = std::max(share, read);
    } else {
      for (const std::string& name : node.output()) shares[name] = read;
    }
  }
  return share;
}

}  // namespace parity
