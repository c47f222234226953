#include "generate/draw.h"

#include "generate/recipes.h"

namespace parity {
namespace {

using Names = std::vector<std::string>;

// A chain keeps its values exact up to its last node, so that no rounding decides a comparison or
// is left over from a cancellation. Two products and a few sums fit float32's 24 bits.
const Names kExactOps{"Abs",     "Add",     "Ceil",  "Clip",      "Concat",    "CumSum",
                      "Expand",  "Flatten", "Floor", "Gather",    "Identity",  "Max",
                      "Min",     "Neg",     "Pad",   "ReduceMax", "ReduceSum", "Relu",
                      "Reshape", "Round",   "Sign",  "Slice",     "Split",     "Squeeze",
                      "Sub",     "Tile",    "TopK",  "Transpose", "Trilu",     "Unsqueeze"};
const Names kProducts{"MatMul", "Mul", "PRelu"};
const Names kLastOps{"ArgMax", "Div", "Equal", "Less", "ReduceMean", "Softmax", "Softsign", "Tanh"};
constexpr int kMostProducts = 2;
constexpr int64_t kLargestLink = 512;

const std::map<std::string, std::function<void(NodeBuilder&)>>& recipes() {
  static const auto table = [] {
    std::map<std::string, std::function<void(NodeBuilder&)>> by_op;
    for (const auto family : {elementwise_recipes, reduction_recipes, shape_recipes, index_recipes,
                              window_recipes, layer_recipes}) {
      for (const Recipe& recipe : family()) {
        for (const std::string& op : recipe.ops) by_op[op] = recipe.draw;
      }
    }
    return by_op;
  }();
  return table;
}

// An operand may be an earlier value, so that the graph branches and joins.
std::map<size_t, std::string> choose_sources(Random& random, const DrawnNode& node,
                                             const std::vector<Link>& links) {
  std::map<size_t, std::string> sources{{0, links.back().name}};
  if (std::ranges::count(Names{"Add", "Sub", "Max", "Min", "Concat"}, node.op) == 0) return sources;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Link link = random.pick(links);
    if (node.inputs[i].value.tensor().shape() == link.shape) sources[i] = link.name;
  }
  return sources;
}

Drawn draw_chain(Random& random) {
  const int opset = random.pick({11, 13, 14, 18, 21});
  const DType type =
      random.pick({DType::Float32, DType::Float32, DType::Float64, DType::Int32, DType::Int64});
  Assembler assembler(random, opset);
  assembler.has_fixed_parameters = true;
  const HostTensor start = draw_tensor(random, type, draw_shape(random, kShort), kSmall);
  assembler.append({"Neg", {{start}}});
  std::vector<Link> links;
  int products = 0;
  for (int64_t left = random.between(2, 6); left > 0; --left) {
    links.push_back(assembler.last_value());
    require<Unfit>(element_count(links.back().shape) <= kLargestLink, "the chain grew too large");
    const bool is_product = products < kMostProducts && random.chance(0.2);
    products += is_product ? 1 : 0;
    const Names& others = left == 1 && random.chance() ? kLastOps : kExactOps;
    const std::string op = random.pick(is_product ? kProducts : others);
    try {
      const DrawnNode node = draw_node(NodeBuilder(random, op, opset, links.back()), op);
      assembler.append(node, choose_sources(random, node, links));
    } catch (const Unfit&) {
      links.pop_back();
    }
  }
  require<Unfit>(!links.empty(), "no op fits the chain");
  return assembler.finish();
}

}  // namespace

std::vector<std::string> subjects() {
  Names names;
  for (const auto& [op, recipe] : recipes()) names.push_back(op);
  names.emplace_back(kChain);
  return names;
}

DrawnNode draw_node(NodeBuilder builder, const std::string& op) {
  recipes().at(op)(builder);
  return builder.finish();
}

Drawn draw_case(Random& random, const std::string& subject) {
  if (subject == kChain) return draw_chain(random);
  const int opset = random.pick(opsets_of_op(subject));
  Assembler assembler(random, opset);
  assembler.append(draw_node(NodeBuilder(random, subject, opset), subject));
  return assembler.finish();
}

}  // namespace parity
