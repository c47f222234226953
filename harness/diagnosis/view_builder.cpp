#include "diagnosis/view_builder.h"

#include "graph/proto_names.h"
#include "judge/elements/unpadded.h"

namespace parity {
namespace {

// A large model gets coarser pictures, so that its report stays a few megabytes.
constexpr int64_t kCellsOfAllPictures = 600'000;
constexpr int64_t kFewestCells = 128;
constexpr int64_t kMostCells = 2048;

}  // namespace

ViewBuilder::Versions::Versions(HostValue own, const HostValue& wanted, const Padding* padding,
                                const std::string& name)
    : got(std::move(own)),
      at_padding(padding != nullptr ? padding->elements_at_padding(name, got, wanted, true)
                                    : std::vector<bool>()),
      want(left_open(got, wanted, at_padding)) {}

double ViewBuilder::Versions::error() const {
  return Unpadded(got, want, at_padding).closeness().relative_error();
}

ViewBuilder::ViewBuilder(const Model& model) {
  const onnx::GraphProto& graph = model.proto->graph();
  for (int position = 0; position < graph.node_size(); ++position) {
    const onnx::NodeProto& node = graph.node(position);
    if (traits_of(node).is_constant) continue;
    std::set<int64_t> inputs;
    for (const std::string& name : names_read_by(node)) {
      if (const auto maker = makers_.find(name); maker != makers_.end())
        inputs.insert(maker->second);
    }
    for (const std::string& name : node.output()) makers_[name] = std::ssize(view_.nodes);
    view_.nodes.push_back({node_ref(node, position), {inputs.begin(), inputs.end()}});
  }
  cells_ =
      std::clamp(kCellsOfAllPictures / (std::ssize(view_.nodes) + 1), kFewestCells, kMostCells);
}

void ViewBuilder::add(const std::string& tensor, const Versions& own,
                      const std::optional<Versions>& total) {
  const auto maker = makers_.find(tensor);
  if (maker == makers_.end()) return;
  ViewNode& node = view_.nodes[maker->second];
  const double error = own.error();
  if (node.own >= error) return;
  const auto picture = [&](const Versions& versions) {
    const auto& [got, at_padding, want] = versions;
    return got.is_tensor() && want.is_tensor() ? picture_of(got.tensor(), want.tensor(), cells_)
                                               : std::nullopt;
  };
  node = {node.node, node.inputs, node.is_at_fault, tensor, error};
  if (total) node.total = total->error();
  node.own_picture = picture(own);
  if (total) node.total_picture = picture(*total);
}

void ViewBuilder::blame(const NodeRef& node) {
  const auto own = std::ranges::find(view_.nodes, node, &ViewNode::node);
  if (own != view_.nodes.end()) {
    own->is_at_fault = true;
    return;
  }
  // A node in a subgraph or a function is named after the one that holds it.
  for (ViewNode& shown : view_.nodes)
    shown.is_at_fault |= !shown.node.name.empty() && node.name.starts_with(shown.node.name + "/");
}

}  // namespace parity
