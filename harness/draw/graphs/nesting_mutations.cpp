#include "draw/graphs/mutations.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

constexpr const char* kLocalDomain = "local";
constexpr int64_t kFirstIrVersionWithFunctions = 8;

// Some neighbouring nodes, taken out of a draft.
struct Excerpt {
  int position;
  PartBorder border;
  onnx::GraphProto graph;
};

Excerpt take_excerpt(Part& draft, Random& random) {
  const bool is_whole = random.chance(0.4);
  const int begin = is_whole ? 0 : static_cast<int>(random.between(0, draft.size() - 1));
  const int end =
      is_whole ? draft.size() : static_cast<int>(random.between(begin + 1, draft.size()));
  Excerpt excerpt{begin, border_of(draft, begin, end)};
  excerpt.graph.set_name("body");
  for (int position = begin; position < end; ++position)
    *excerpt.graph.add_node() = draft.node(position);
  draft.remove_nodes(begin, end);
  return excerpt;
}

void declare_port(onnx::ValueInfoProto& port, const std::string& name, DType type) {
  port.set_name(name);
  port.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(type));
}

std::string append_node(Part& draft, onnx::GraphProto& graph, const char* op, const Names& inputs) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  for (const std::string& name : inputs) node.add_input(name);
  node.add_output(draft.fresh_name());
  return node.output(0);
}

// The outer graph keeps the names of what the excerpt gives it, so the subgraph needs others.
void attach(Part& draft, onnx::NodeProto& node, const char* attribute, const Excerpt& excerpt,
            onnx::GraphProto graph) {
  std::map<std::string, std::string> inner;
  for (const std::string& name : excerpt.border.outputs) inner[name] = draft.fresh_name();
  rename_values(graph,
                [&](const std::string& name) { return inner.contains(name) ? inner[name] : name; });
  onnx::AttributeProto& proto = *node.add_attribute();
  proto.set_name(attribute);
  proto.set_type(onnx::AttributeProto::GRAPH);
  *proto.mutable_g() = std::move(graph);
}

std::string add_source(Part& draft, const HostTensor& value, Random& random) {
  return random.chance() ? draft.add_constant(value) : draft.add_fed(value);
}

void move_into_branch(Part& draft, Random& random) {
  const Excerpt excerpt = take_excerpt(draft, random);
  const bool condition = random.chance();
  onnx::NodeProto& node = draft.insert_node(
      excerpt.position, "If",
      {add_source(draft, tensor_of(DType::Bool, {}, {condition ? 1.0 : 0.0}), random)});
  node.mutable_output()->Assign(excerpt.border.outputs.begin(), excerpt.border.outputs.end());
  for (const bool is_then : {true, false}) {
    onnx::GraphProto branch = excerpt.graph;
    for (const std::string& name : excerpt.border.outputs) {
      const DType type = draft.tensor(name).type();
      // It shows if the wrong branch runs.
      const bool is_negated = is_then != condition && is_float(type);
      declare_port(*branch.add_output(),
                   is_negated ? append_node(draft, branch, "Neg", {name}) : name, type);
    }
    attach(draft, node, is_then ? "then_branch" : "else_branch", excerpt, branch);
  }
}

// An output that is like an input is carried round in its place. The last turn gives the others.
void move_into_loop(Part& draft, Random& random) {
  const Excerpt excerpt = take_excerpt(draft, random);
  const int64_t turns = random.between(1, 3);
  const HostTensor count = HostTensor::of(DType::Int64, {}, Ints{turns});
  const HostTensor goes_on = tensor_of(DType::Bool, {}, {1});
  onnx::NodeProto& node = draft.insert_node(
      excerpt.position, "Loop", {add_source(draft, count, random), draft.add_constant(goes_on)});
  node.clear_output();
  onnx::GraphProto body = excerpt.graph;
  for (const HostTensor& counter : {count, goes_on}) {
    onnx::ValueInfoProto& port = *body.add_input();
    port.set_name(draft.fresh_name());
    declare(counter, true, *port.mutable_type());
  }
  declare_port(*body.add_output(), append_node(draft, body, "Identity", {body.input(1).name()}),
               DType::Bool);
  Names stacked;
  Names starts = excerpt.border.inputs;
  for (const std::string& name : excerpt.border.outputs) {
    const auto start = std::ranges::find_if(starts, [&](const std::string& input) {
      return is_float(draft.tensor(name).type()) && draft.are_alike(input, name);
    });
    if (start == starts.end()) {
      stacked.push_back(name);
      continue;
    }
    const std::string carried = draft.fresh_name();
    rename_values(body, [&](const std::string& own) { return own == *start ? carried : own; });
    declare_port(*body.add_input(), carried, draft.tensor(name).type());
    declare_port(*body.add_output(), name, draft.tensor(name).type());
    node.add_input(*start);
    node.add_output(name);
    starts.erase(start);
  }
  for (const std::string& name : stacked) {
    declare_port(*body.add_output(), name, draft.tensor(name).type());
    node.add_output(draft.fresh_name());
    const std::string last = draft.add_constant(HostTensor::of(DType::Int64, {}, Ints{turns - 1}));
    draft.insert_node(excerpt.position + 1, "Gather", {*node.output().rbegin(), last})
        .set_output(0, name);
  }
  attach(draft, node, "body", excerpt, body);
}

void move_into_function(Part& draft, Random& random) {
  Excerpt excerpt = take_excerpt(draft, random);
  draft.import_domain(kLocalDomain, 1);
  draft.proto().set_ir_version(std::max(draft.proto().ir_version(), kFirstIrVersionWithFunctions));
  onnx::FunctionProto& function = *draft.proto().add_functions();
  function.set_domain(kLocalDomain);
  function.set_name("F" + draft.fresh_name());
  *function.mutable_opset_import() = draft.proto().opset_import();
  function.mutable_node()->Swap(excerpt.graph.mutable_node());
  onnx::NodeProto& call =
      draft.insert_node(excerpt.position, function.name(), excerpt.border.inputs);
  call.set_domain(kLocalDomain);
  call.mutable_output()->Assign(excerpt.border.outputs.begin(), excerpt.border.outputs.end());
  *function.mutable_input() = call.input();
  *function.mutable_output() = call.output();
  for (onnx::NodeProto& node : *function.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g() || !random.chance(0.3)) continue;
      onnx::AttributeProto& given = *call.add_attribute() = attribute;
      given.set_name(str("a", call.attribute_size()));
      function.add_attribute(given.name());
      onnx::AttributeProto reference;
      reference.set_name(attribute.name());
      reference.set_type(attribute.type());
      reference.set_ref_attr_name(given.name());
      attribute = reference;
    }
  }
}

}  // namespace

Mutations nesting_mutations() {
  return {{"a branch", 3, move_into_branch},
          {"a loop", 2, move_into_loop},
          {"a function", 3, move_into_function}};
}

}  // namespace parity
