#include "graphs/reduce.h"

#include <onnx/inliner/inliner.h>

#include "graph/proto_names.h"
#include "graphs/reduce_nested.h"
#include "graphs/settle.h"
#include "graphs/subgraphs.h"
#include "triage/shrink_data.h"

namespace parity {
namespace {

// What the nodes made becomes a source, and what only they read becomes an output.
void cut_away(Draft& draft, int begin, int end, bool leaves_constants) {
  const Border border = border_of(draft, begin, end);
  draft.remove_nodes(begin, end);
  for (const std::string& name : border.outputs) {
    const HostTensor value = draft.tensor(name);
    leaves_constants ? draft.set_constant(name, value) : draft.set_fed(name, value);
    draft.hide(name);
  }
  for (const std::string& name : border.inputs) {
    const int maker = draft.maker_of(name);
    if (maker >= 0 && std::ranges::count(border_of(draft, maker, maker + 1).outputs, name) == 0)
      draft.expose(name);
  }
}

// The subgraph's nodes take the place of the node that holds it, and run once.
void hoist(Draft& draft, int position, onnx::GraphProto inner) {
  const onnx::NodeProto outer = draft.node(position);
  draft.remove_nodes(position, position + 1);
  for (const std::string& name : outer.output()) {
    if (name.empty()) continue;
    draft.set_fed(name, HostTensor(draft.tensor(name)));
    draft.hide(name);
  }
  // Other subgraphs may use the same names.
  std::map<std::string, std::string> fresh;
  for (const std::string& name : names_made_in(inner)) fresh[name] = draft.fresh_name();
  for (int i = 0; i < inner.input_size(); ++i) {
    constexpr int kFirstCarried = 2;
    const std::string& name = inner.input(i).name();
    const auto value = draft.inner_values.find(name);
    if (outer.op_type() == "Loop" && i >= kFirstCarried) {
      fresh[name] = outer.input(i);
    } else if (value != draft.inner_values.end() && value->second.is_tensor()) {
      draft.set_fed(fresh[name], value->second.tensor());
    }
  }
  rename_values(inner,
                [&](const std::string& name) { return fresh.contains(name) ? fresh[name] : name; });
  draft.graph().mutable_initializer()->MergeFrom(inner.initializer());
  for (const onnx::NodeProto& node : inner.node()) draft.insert_node(position++, "", {}) = node;
  for (const onnx::ValueInfoProto& port : inner.output()) {
    if (draft.maker_of(port.name()) >= 0) draft.expose(port.name());
  }
}

void inline_functions(Draft& draft) {
  // A runtime computes these, read or not, and the failure may lie on the way to one.
  for (int position = 0; position < draft.size(); ++position) {
    if (find_function(draft.model, draft.node(position)) == nullptr) continue;
    const Names read = border_of(draft, position, position + 1).outputs;
    for (const std::string& name : draft.node(position).output()) {
      if (!name.empty() && std::ranges::count(read, name) == 0) draft.expose(name);
    }
  }
  try {
    onnx::inliner::InlineLocalFunctions(draft.model);
  } catch (const std::exception& error) {
    fail<Unfit>(error.what());
  }
}

void use_float32(Draft& draft) {
  const Names before = draft.source_names();
  const auto is_other_float = [&](const std::string& name) {
    return is_float(draft.tensor(name).type()) && draft.tensor(name).type() != DType::Float32;
  };
  require<Unfit>(std::ranges::any_of(before, is_other_float), "it is plain already");
  for (const std::string& name : before) {
    if (is_other_float(name))
      draft.set_source(name,
                       draft.tensor(name).stored_as(DType::Float32).with_type(DType::Float32));
  }
}

class NodeReducer {
 public:
  NodeReducer(Draft draft, const DraftFails& fails, int most_tries)
      : draft_(std::move(draft)), fails_(fails), tries_left_(most_tries) {}

  Draft run() && {
    do {
      has_progressed_ = false;
      drop_outputs();
      cut_nodes();
      bypass_nodes();
      flatten();
      if (!has_progressed_) cut_nested_nodes();
    } while (has_progressed_);
    make_plain();
    return std::move(draft_);
  }

 private:
  bool attempt(const std::function<void(Draft&)>& edit) {
    Draft smaller = draft_;
    if (tries_left_ <= 0 || !try_edit(smaller, edit)) return false;
    // As after a bypass of an output that nothing reads.
    if (smaller.model.SerializeAsString() == draft_.model.SerializeAsString()) return false;
    --tries_left_;
    if (!fails_(smaller)) return false;
    draft_ = std::move(smaller);
    has_progressed_ = true;
    return true;
  }

  void drop_outputs() {
    for (const std::string& name : draft_.output_names()) {
      if (draft_.graph().output_size() == 1) return;
      attempt([&](Draft& draft) { draft.hide(name); });
    }
  }

  // Ever shorter runs of nodes, from the end so that the first fault is the one left.
  void cut_nodes() {
    for (int length = (draft_.size() + 1) / 2; length > 0; length /= 2) {
      for (int end = draft_.size(); end > 0; end = std::min(end - length, draft_.size())) {
        const int begin = std::max(end - length, 0);
        if (attempt([&](Draft& draft) { cut_away(draft, begin, end, false); }) || length > 1)
          continue;
        attempt([&](Draft& draft) { cut_away(draft, begin, end, true); });
      }
    }
  }

  void bypass_nodes() {
    for (int position = draft_.size() - 1; position >= 0;
         position = std::min(position, draft_.size()) - 1) {
      const onnx::NodeProto node = draft_.node(position);
      for (int input = 0; input < std::min(node.input_size(), 2); ++input) {
        if (attempt([&](Draft& draft) { draft.bypass(position, input); })) break;
      }
    }
  }

  void flatten() {
    if (draft_.model.functions_size() > 0) attempt(inline_functions);
    for (int position = 0; position < draft_.size(); ++position) {
      const onnx::NodeProto node = draft_.node(position);
      for (const onnx::GraphProto* inner : subgraphs_of(node)) {
        if (attempt([&](Draft& draft) { hoist(draft, position, *inner); })) return;
      }
    }
  }

  void cut_nested_nodes() {
    for (int number = 0; number < count_with_nested(draft_); ++number) {
      attempt([&](Draft& draft) { drop_unread_outputs(draft, number); });
      for (const bool is_then : {false, true})
        attempt([&](Draft& draft) { empty_branch(draft, number, is_then); });
    }
    for (int number = count_with_nested(draft_) - 1; number >= 0;
         number = std::min(number, count_with_nested(draft_)) - 1)
      attempt([&](Draft& draft) { feed_inner_node(draft, number); });
  }

  // What is left of other types, symbolic dimensions, defaults and attributes is then part of the
  // cause.
  void make_plain() {
    attempt(use_float32);
    for (const std::string& name : draft_.fed_names()) {
      attempt([&](Draft& draft) {
        const size_t before = draft.model.ByteSizeLong();
        draft.set_fed(name, HostTensor(draft.tensor(name)));
        require<Unfit>(draft.model.ByteSizeLong() != before, "it is plain already");
      });
    }
    for (int position = 0; position < draft_.size(); ++position) {
      const onnx::NodeProto node = draft_.node(position);
      for (const onnx::AttributeProto& attribute : node.attribute())
        attempt([&](Draft& draft) { remove_attribute(draft.node(position), attribute.name()); });
    }
  }

  Draft draft_;
  const DraftFails& fails_;
  int tries_left_;
  bool has_progressed_ = false;
};

}  // namespace

Draft reduce_nodes(Draft draft, const DraftFails& fails, int most_tries) {
  return NodeReducer(std::move(draft), fails, most_tries).run();
}

std::vector<Draft> single_nodes(const Draft& draft) {
  std::vector<Draft> singles;
  for (int position = 0; position < draft.size(); ++position) {
    Draft single = draft;
    const bool settles = try_edit(single, [&](Draft& edited) {
      cut_away(edited, position + 1, edited.size(), false);
      cut_away(edited, 0, position, false);
    });
    if (settles) singles.push_back(std::move(single));
  }
  return singles;
}

Draft reduce_data(const Draft& draft, const DraftFails& fails) {
  Draft smallest = draft;
  shrink_data(Cut{{draft.drawn().model}, draft.feeds}, [&](Cut& cut) {
    Draft smaller = draft;
    const bool settles = try_edit(smaller, [&](Draft& edited) {
      edited.model = *cut.model.proto;
      edited.feeds = cut.feeds;
    });
    if (!settles || !fails(smaller)) return false;
    smallest = std::move(smaller);
    return true;
  });
  return smallest;
}

}  // namespace parity
