#include "draw/nodes/draw.h"

#include "draw/nodes/recipes.h"

namespace parity {
namespace {

const std::map<std::string, std::function<void(NodeBuilder&)>>& recipes() {
  static const auto table = [] {
    std::map<std::string, std::function<void(NodeBuilder&)>> by_op;
    for (const auto family : {elementwise_recipes, reduction_recipes, shape_recipes, index_recipes,
                              window_recipes, layer_recipes}) {
      for (const Recipe& recipe : family()) {
        for (const std::string& op : recipe.ops) by_op[op] = recipe.draw;
      }
    }
    for (const auto family : {decoder_recipes, fused_recipes}) {
      for (const Recipe& recipe : family()) {
        for (const std::string& op : recipe.ops) by_op["com.microsoft." + op] = recipe.draw;
      }
    }
    return by_op;
  }();
  return table;
}

Names subjects_where(bool have_domain) {
  Names names;
  for (const auto& [op, recipe] : recipes()) {
    if ((op.find('.') != std::string::npos) == have_domain) names.push_back(op);
  }
  return names;
}

}  // namespace

std::vector<std::string> subjects() { return subjects_where(false); }
std::vector<std::string> microsoft_subjects() { return subjects_where(true); }

DrawnNode draw_node(NodeBuilder builder, const std::string& op) {
  recipes().at(op)(builder);
  return builder.finish();
}

Part draw_case(Random& random, const std::string& subject) {
  const int opset = random.pick(opsets_of_op(subject));
  return model_around(draw_node(NodeBuilder(random, subject, opset), subject), opset, random);
}

}  // namespace parity
