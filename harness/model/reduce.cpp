#include "model/reduce.h"

#include <onnx/inliner/inliner.h>

#include "graph/proto_names.h"
#include "model/reduce_nested.h"
#include "model/subgraphs.h"
#include "model/traits.h"

namespace parity {
namespace {

// What the nodes made becomes a source, and what only they read becomes an output.
void cut_away(Part& part, int begin, int end, bool leaves_constants) {
  const PartBorder border = border_of(part, begin, end);
  part.remove_nodes(begin, end);
  for (const std::string& name : border.outputs) {
    const HostTensor value = part.tensor(name);
    leaves_constants ? part.set_constant(name, value) : part.set_fed(name, value);
    part.hide(name);
  }
  for (const std::string& name : border.inputs) {
    const int maker = part.maker_of(name);
    if (maker >= 0 && std::ranges::count(border_of(part, maker, maker + 1).outputs, name) == 0)
      part.expose(name);
  }
}

// The subgraph's nodes take the place of the node that holds it, and run once.
void hoist(Part& part, int position, onnx::GraphProto inner) {
  const onnx::NodeProto outer = part.node(position);
  part.remove_nodes(position, position + 1);
  for (const std::string& name : outer.output()) {
    if (name.empty()) continue;
    part.set_fed(name, HostTensor(part.tensor(name)));
    part.hide(name);
  }
  // Other subgraphs may use the same names.
  std::map<std::string, std::string> fresh;
  for (const std::string& name : names_made_in(inner)) fresh[name] = part.fresh_name();
  for (int i = 0; i < inner.input_size(); ++i) {
    constexpr int kFirstCarried = 2;
    const std::string& name = inner.input(i).name();
    const auto value = part.inner_values.find(name);
    if (outer.op_type() == "Loop" && i >= kFirstCarried) {
      fresh[name] = outer.input(i);
    } else if (value != part.inner_values.end() && value->second.is_tensor()) {
      part.set_fed(fresh[name], value->second.tensor());
    }
  }
  rename_values(inner,
                [&](const std::string& name) { return fresh.contains(name) ? fresh[name] : name; });
  part.graph().mutable_initializer()->MergeFrom(inner.initializer());
  for (const onnx::NodeProto& node : inner.node()) part.insert_node(position++, "", {}) = node;
  for (const onnx::ValueInfoProto& port : inner.output()) {
    if (part.maker_of(port.name()) >= 0) part.expose(port.name());
  }
}

void inline_functions(Part& part) {
  // A runtime computes these, read or not, and the failure may lie on the way to one.
  for (int position = 0; position < part.size(); ++position) {
    if (find_function(part.proto(), part.node(position)) == nullptr) continue;
    const Names read = border_of(part, position, position + 1).outputs;
    for (const std::string& name : part.node(position).output()) {
      if (!name.empty() && std::ranges::count(read, name) == 0) part.expose(name);
    }
  }
  try {
    onnx::inliner::InlineLocalFunctions(part.proto());
  } catch (const std::exception& error) {
    fail<Unfit>(error.what());
  }
}

void use_float32(Part& part) {
  const Names before = part.source_names();
  const auto is_other_float = [&](const std::string& name) {
    return is_float(part.tensor(name).type()) && part.tensor(name).type() != DType::Float32;
  };
  require<Unfit>(std::ranges::any_of(before, is_other_float), "it is plain already");
  for (const std::string& name : before) {
    if (is_other_float(name))
      part.set_source(name, part.tensor(name).stored_as(DType::Float32).with_type(DType::Float32));
  }
}

// Returns the name of a value that a plain node, of another op than `unlike`, makes of `input`.
std::string add_plain_node(Part& part, int position, const std::string& input, DType type,
                           const std::string& unlike) {
  const bool has_sign = type == DType::Float32 || type == DType::Float64 || type == DType::Int32 ||
                        type == DType::Int64;
  const char* const signed_op = unlike == "Neg" ? "Abs" : "Neg";
  const std::string op = type == DType::Bool ? "Not" : has_sign ? signed_op : "Identity";
  require<Unfit>(op != unlike, "it is plain already");
  return part.insert_node(position, op, {input}).output(0);
}

// Plain nodes read what the node read, and make what it made.
void stand_in_for(Part& part, int position) {
  const std::string op = part.node(position).op_type();
  const PartBorder border = border_of(part, position, position + 1);
  Names read = border.inputs;
  std::erase_if(read, [&](const std::string& name) { return part.maker_of(name) < 0; });
  part.remove_nodes(position, position + 1);
  for (const std::string& name : border.outputs) {
    const HostTensor value = part.tensor(name);
    // Two of them, so that the value stays the same.
    const std::string half =
        add_plain_node(part, position++, part.add_fed(value), value.type(), op);
    add_plain_node(part, position, half, value.type(), op);
    part.node(position++).set_output(0, name);
  }
  for (const std::string& name : read)
    part.expose(add_plain_node(part, position++, name, part.tensor(name).type(), op));
}

// A Reshape takes the place of a node that only moves data, with the shape of its result if it can.
void reshape_for(Part& part, int position) {
  const onnx::NodeProto node = part.node(position);
  require<Unfit>(node.op_type() != "Reshape" && node.input_size() > 0 && node.output_size() == 1 &&
                     traits_of(node).data != DataFlow::Computed,
                 "it does more than move data");
  const HostTensor& result = part.tensor(node.output(0));
  const HostTensor& source = part.tensor(node.input(0));
  const Shape shape = result.size() == source.size() ? result.shape() : source.shape();
  const std::string sizes =
      part.add_constant(HostTensor::of(DType::Int64, {std::ssize(shape)}, shape));
  part.remove_nodes(position, position + 1);
  part.insert_node(position, "Reshape", {node.input(0), sizes}).set_output(0, node.output(0));
}

class NodeReducer {
 public:
  NodeReducer(Part part, const Reduction& reduction)
      : part_(std::move(part)), reduction_(reduction), tries_left_(reduction.most_tries) {}

  Part run() && {
    do {
      has_progressed_ = false;
      drop_outputs();
      cut_nodes();
      bypass_nodes();
      flatten();
      if (!has_progressed_) cut_nested_nodes();
    } while (has_progressed_);
    make_plain();
    return std::move(part_);
  }

 private:
  bool attempt(const std::function<void(Part&)>& edit) {
    Part smaller = part_;
    if (tries_left_ <= 0 || !try_edit(smaller, edit, reduction_.settle)) return false;
    // As after a bypass of an output that nothing reads.
    if (smaller.model.proto->SerializeAsString() == part_.model.proto->SerializeAsString())
      return false;
    --tries_left_;
    if (!reduction_.fails(smaller)) return false;
    part_ = std::move(smaller);
    has_progressed_ = true;
    return true;
  }

  void drop_outputs() {
    for (const std::string& name : part_.output_names()) {
      if (part_.graph().output_size() == 1) return;
      attempt([&](Part& part) { part.hide(name); });
    }
  }

  // Ever shorter runs of nodes, from the end so that the first fault is the one left.
  void cut_nodes() {
    for (int length = (part_.size() + 1) / 2; length > 0; length /= 2) {
      for (int end = part_.size(); end > 0; end = std::min(end - length, part_.size())) {
        const int begin = std::max(end - length, 0);
        if (attempt([&](Part& part) { cut_away(part, begin, end, false); }) || length > 1) continue;
        attempt([&](Part& part) { cut_away(part, begin, end, true); });
      }
    }
  }

  void bypass_nodes() {
    for (int position = part_.size() - 1; position >= 0;
         position = std::min(position, part_.size()) - 1) {
      const onnx::NodeProto node = part_.node(position);
      for (int input = 0; input < std::min(node.input_size(), 2); ++input) {
        if (attempt([&](Part& part) { part.bypass(position, input); })) break;
      }
    }
  }

  void flatten() {
    if (part_.proto().functions_size() > 0) attempt(inline_functions);
    for (int position = 0; position < part_.size(); ++position) {
      const onnx::NodeProto node = part_.node(position);
      for (const onnx::GraphProto* inner : subgraphs_of(node)) {
        if (attempt([&](Part& part) { hoist(part, position, *inner); })) return;
      }
    }
  }

  void cut_nested_nodes() {
    for (int number = 0; number < count_with_nested(part_); ++number) {
      attempt([&](Part& part) { drop_unread_outputs(part, number); });
      for (const bool is_then : {false, true})
        attempt([&](Part& part) { empty_branch(part, number, is_then); });
    }
    for (int number = count_with_nested(part_) - 1; number >= 0;
         number = std::min(number, count_with_nested(part_)) - 1)
      attempt([&](Part& part) { feed_inner_node(part, number); });
  }

  // What is left of other types, symbolic dimensions, defaults and attributes is then part of the
  // cause.
  void make_plain() {
    attempt(use_float32);
    for (const std::string& name : part_.fed_names()) {
      attempt([&](Part& part) {
        const size_t before = part.proto().ByteSizeLong();
        part.set_fed(name, HostTensor(part.tensor(name)));
        require<Unfit>(part.proto().ByteSizeLong() != before, "it is plain already");
      });
    }
    for (int position = 0; position < part_.size(); ++position) {
      const onnx::NodeProto node = part_.node(position);
      for (const onnx::AttributeProto& attribute : node.attribute())
        attempt([&](Part& part) { remove_attribute(part.node(position), attribute.name()); });
    }
  }

  Part part_;
  const Reduction& reduction_;
  int tries_left_;
  bool has_progressed_ = false;
};

}  // namespace

Part reduce_nodes(Part part, const Reduction& reduction) {
  return NodeReducer(std::move(part), reduction).run();
}

std::vector<onnx::NodeProto> needed_nodes(const Part& part, const Reduction& reduction) {
  if (part.size() == 1 || part.size() > reduction.most_tries)
    return {part.graph().node().begin(), part.graph().node().end()};
  std::vector<onnx::NodeProto> needed;
  Part plainer = part;
  for (int position = part.size() - 1; position >= 0; --position) {
    const auto fails_after = [&](void (*edit)(Part&, int)) {
      Part edited = plainer;
      if (!try_edit(
              edited, [&](Part& own) { edit(own, position); }, reduction.settle) ||
          !reduction.fails(edited))
        return false;
      plainer = std::move(edited);
      return true;
    };
    const bool is_last_left = position == 0 && needed.empty();
    if (!is_last_left && fails_after(stand_in_for)) continue;
    onnx::NodeProto& node = needed.emplace_back(part.graph().node(position));
    if (fails_after(reshape_for)) node.set_op_type("Reshape");
  }
  return needed;
}

std::vector<Part> single_nodes(const Part& part, const Settle& settle) {
  std::vector<Part> singles;
  for (int position = 0; position < part.size(); ++position) {
    Part single = part;
    const bool settles = try_edit(
        single,
        [&](Part& edited) {
          cut_away(edited, position + 1, edited.size(), false);
          cut_away(edited, 0, position, false);
        },
        settle);
    if (settles) singles.push_back(std::move(single));
  }
  return singles;
}

}  // namespace parity
