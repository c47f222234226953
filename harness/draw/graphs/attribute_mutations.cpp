#include <onnx/defs/schema.h>

#include "draw/graphs/mutations.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// An attribute that is not named in this file is left alone, since ONNX's checker would let through
// values that the spec gives no meaning to.
const std::set<std::string> kSwitchAttributes{"allowzero",
                                              "antialias",
                                              "ceil_mode",
                                              "count_include_pad",
                                              "exclude_outside",
                                              "exclusive",
                                              "fmod",
                                              "keepdims",
                                              "largest",
                                              "noop_with_empty_axes",
                                              "reverse",
                                              "select_last_index",
                                              "transA",
                                              "transB",
                                              "upper"};
const std::set<std::string> kAxisAttributes{"axis", "start", "end"};
const std::set<std::string> kFactorAttributes{"alpha", "beta", "gamma", "min", "max", "value"};

std::vector<Setting> words_for(const std::string& op, const std::string& attribute) {
  if (attribute == "auto_pad") return {"SAME_UPPER", "SAME_LOWER", "VALID"};
  if (attribute == "approximate") return {"none", "tanh"};
  if (attribute == "nearest_mode")
    return {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
  if (attribute == "coordinate_transformation_mode")
    return {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"};
  if (attribute == "reduction" && op.starts_with("Scatter")) return {"none", "add", "mul"};
  if (attribute != "mode") return {};
  if (op == "Pad") return {"constant", "reflect", "edge"};
  if (op == "Resize") return {"nearest", "linear"};
  if (op == "DepthToSpace") return {"DCR", "CRD"};
  return {};
}

// A few values that the attribute might take on a first input of this rank.
std::vector<Setting> choices_for(const std::string& op, const onnx::OpSchema::Attribute& attribute,
                                 int64_t rank, int opset, Random& random) {
  constexpr int kFirstOpsetWithNegativeAxes = 11;
  const std::string& name = attribute.name;
  const auto spelt = [&](int64_t axis) {
    return opset >= kFirstOpsetWithNegativeAxes && random.chance() ? axis - rank : axis;
  };
  if (kSwitchAttributes.contains(name)) return {int64_t{0}, int64_t{1}};
  if (kFactorAttributes.contains(name) && attribute.type == onnx::AttributeProto::FLOAT)
    return {0.0, 0.25, 1.0, 2.0, -1.0, 6.0};
  if (name == "epsilon") return {1e-12, 1e-5, 0.1, 1.0};
  if (name == "to") {
    using enum DType;
    return {static_cast<int64_t>(
        random.pick({Float32, Float64, Float16, Int64, Int32, Int8, UInt8, Bool}))};
  }
  if (rank > 0 && kAxisAttributes.contains(name)) return {spelt(random.between(0, rank - 1))};
  if (rank > 0 && name == "perm") return {random.sample(rank, rank)};
  if (rank > 0 && name == "axes") {
    Ints axes = random.sample(rank, random.between(1, std::min<int64_t>(rank, 2)));
    std::ranges::transform(axes, axes.begin(), spelt);
    return {axes};
  }
  if (rank > 2 && (op.find("Conv") != std::string::npos || op.ends_with("Pool"))) {
    if (name == "pads") return {random.list(2 * (rank - 2), 0, 1)};
    if (name == "strides" || name == "dilations") return {random.list(rank - 2, 1, 2)};
    if (name == "kernel_shape" && op.ends_with("Pool")) return {random.list(rank - 2, 1, 3)};
  }
  return words_for(op, name);
}

}  // namespace

void change_attribute(Part& draft, onnx::NodeProto& node, Random& random) {
  const onnx::OpSchema* schema = find_schema(node, opsets_of(draft.proto()));
  require<Unfit>(schema != nullptr && node.input_size() > 0, "the node has no attributes");
  const auto rank = std::ssize(draft.tensor(node.input(0)).shape());
  std::vector<std::pair<std::string, Setting>> changes;
  for (const auto& [name, attribute] :
       std::map(schema->attributes().begin(), schema->attributes().end())) {
    const auto choices = choices_for(node.op_type(), attribute, rank, draft.opset(), random);
    if (!choices.empty()) changes.emplace_back(name, random.pick(choices));
  }
  const auto [name, setting] = pick_one(random, changes);
  if (find_attribute(node, name) != nullptr && random.chance(0.2))
    return remove_attribute(node, name);
  if (name == "auto_pad") remove_attribute(node, "pads");
  set_attribute(node, name, setting);
}

}  // namespace parity
