#include "model/reduce_nested.h"

#include "graph/proto_names.h"

namespace parity {
namespace {

struct Place {
  onnx::GraphProto* graph;
  int position;

  onnx::NodeProto& node() const { return *graph->mutable_node(position); }
};

void gather_places(onnx::GraphProto& graph, std::vector<Place>& places) {
  for (int position = 0; position < graph.node_size(); ++position) {
    places.push_back({&graph, position});
    for (onnx::AttributeProto& attribute : *graph.mutable_node(position)->mutable_attribute()) {
      if (attribute.has_g()) gather_places(*attribute.mutable_g(), places);
    }
  }
}

Place place_of(Part& part, int number) {
  std::vector<Place> places;
  gather_places(part.graph(), places);
  require<Unfit>(number < std::ssize(places), "there is no such node");
  return places[number];
}

std::set<std::string> outputs_of(const onnx::GraphProto& graph) {
  std::set<std::string> names;
  for (const onnx::ValueInfoProto& port : graph.output()) names.insert(port.name());
  return names;
}

void remove_dead_nodes(onnx::GraphProto& graph) {
  std::set<std::string> needed = outputs_of(graph);
  const std::vector<const onnx::NodeProto*> live = ancestors(graph, {}, needed);
  erase_items(*graph.mutable_node(),
              [&](const onnx::NodeProto& node) { return std::ranges::count(live, &node) == 0; });
  erase_items(*graph.mutable_initializer(),
              [&](const onnx::TensorProto& tensor) { return !needed.contains(tensor.name()); });
}

// An Identity that makes `output` from a new feed, which holds what `name` held.
onnx::NodeProto handing_on(Part& part, const std::string& name, const std::string& output) {
  const auto& values = part.values.contains(name) ? part.values : part.inner_values;
  require<Unfit>(values.contains(name) && values.at(name).is_tensor(), name, " was never seen");
  onnx::NodeProto node;
  node.set_op_type("Identity");
  node.add_input(part.add_fed(HostTensor(values.at(name).tensor())));
  node.add_output(output);
  return node;
}

bool hands_on_a_feed(const Part& part, const onnx::NodeProto& node) {
  return node.op_type() == "Identity" && part.is_fed(node.input(0));
}

onnx::NodeProto& branching_node(const Place& place) {
  require<Unfit>(place.node().op_type() == "If", "the node has no branches");
  return place.node();
}

}  // namespace

int count_with_nested(const Part& part) {
  onnx::GraphProto graph = part.graph();
  std::vector<Place> places;
  gather_places(graph, places);
  return static_cast<int>(places.size());
}

void feed_inner_node(Part& part, int number) {
  const Place place = place_of(part, number);
  require<Unfit>(place.graph != &part.graph() && place.node().output_size() == 1 &&
                     !hands_on_a_feed(part, place.node()),
                 "there is nothing to feed");
  place.node() = handing_on(part, place.node().output(0), place.node().output(0));
  remove_dead_nodes(*place.graph);
}

void empty_branch(Part& part, int number, bool is_then) {
  onnx::NodeProto& node = branching_node(place_of(part, number));
  onnx::GraphProto& branch =
      *std::ranges::find(*node.mutable_attribute(), is_then ? "then_branch" : "else_branch",
                         &onnx::AttributeProto::name)
           ->mutable_g();
  require<Unfit>(
      !std::ranges::all_of(branch.node(),
                           [&](const auto& inner) { return hands_on_a_feed(part, inner); }),
      "it is empty already");
  branch.clear_node();
  branch.clear_initializer();
  for (int i = 0; i < node.output_size(); ++i)
    *branch.add_node() = handing_on(part, node.output(i), branch.output(i).name());
}

void drop_unread_outputs(Part& part, int number) {
  const Place place = place_of(part, number);
  onnx::NodeProto& node = branching_node(place);
  std::set<std::string> read = outputs_of(*place.graph);
  for (const onnx::NodeProto& other : place.graph->node()) read.merge(names_read_by(other));
  const int before = node.output_size();
  for (int i = before - 1; i >= 0; --i) {
    if (read.contains(node.output(i))) continue;
    node.mutable_output()->DeleteSubrange(i, 1);
    for (onnx::AttributeProto& branch : *node.mutable_attribute())
      branch.mutable_g()->mutable_output()->DeleteSubrange(i, 1);
  }
  require<Unfit>(node.output_size() < before, "all its outputs are read");
  for (onnx::AttributeProto& branch : *node.mutable_attribute())
    remove_dead_nodes(*branch.mutable_g());
}

}  // namespace parity
