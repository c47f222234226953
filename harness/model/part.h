#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/backend.h"

namespace parity {

using Names = std::vector<std::string>;
using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using HostValues = std::vector<HostValue>;

// A draw or an edit that leads to no valid model.
struct Unfit : Error {
  using Error::Error;
};

// A model with its inputs: a whole case, some nodes cut out of one, or a graph that is being drawn
// or reduced. Copies share the model until one of them edits it. An edit may leave it broken, and
// settling it finds out. A source is a fed input or an initializer.
struct Part {
  Model model{std::make_shared<onnx::ModelProto>()};
  Feeds feeds;
  // What is known of the main graph's values. Those of its outputs are what it should give.
  std::map<std::string, HostValue> values;
  // What the nodes of its subgraphs read and made on their first run.
  std::map<std::string, HostValue> inner_values;
  int names_given = 0;

  onnx::ModelProto& proto();
  const onnx::ModelProto& proto() const { return *model.proto; }
  onnx::GraphProto& graph() { return *proto().mutable_graph(); }
  const onnx::GraphProto& graph() const { return proto().graph(); }
  int size() const { return graph().node_size(); }
  onnx::NodeProto& node(int position) { return *graph().mutable_node(position); }
  int opset() const;

  // Empty unless the value of each output is known.
  HostValues wanted() const;
  void set_wanted(const HostValues& outputs);

  // Throws Unfit unless it is a tensor whose value is known.
  const HostTensor& tensor(const std::string& name) const;
  // Whether both are tensors of one type and shape.
  bool are_alike(const std::string& a, const std::string& b) const;
  Names fed_names() const;
  Names constant_names() const;
  Names source_names() const;
  Names output_names() const;
  // The tensors that the nodes before `end` make.
  Names computed_names(int end) const;
  bool is_fed(const std::string& name) const;
  bool is_output(const std::string& name) const;
  // The position of the node that makes it, or -1 for a source.
  int maker_of(const std::string& name) const;

  std::string fresh_name() { return str("v", names_given++); }
  // These two replace any source of that name.
  void set_constant(const std::string& name, const HostTensor& value);
  void set_fed(const std::string& name, const HostTensor& value);
  // It stays fed, or constant.
  void set_source(const std::string& name, const HostTensor& value);
  void remove_source(const std::string& name);
  std::string add_constant(const HostTensor& value);
  std::string add_fed(const HostTensor& value);

  // Its one output has a fresh name.
  onnx::NodeProto& insert_node(int position, const std::string& op, const Names& inputs);
  void remove_nodes(int begin, int end);
  // Makes its readers read its input of this position, and the graph return that.
  void bypass(int position, int input);
  // In the nodes from `begin` on, and among the graph's outputs.
  void redirect(const std::string& from, const std::string& to, int begin);
  void expose(const std::string& name);
  void hide(const std::string& name);
  void import_domain(const std::string& domain, int version);
};

// What a run of nodes takes from the rest of its graph, and what the rest takes from it.
struct PartBorder {
  Names inputs;
  Names outputs;
};
PartBorder border_of(const Part& part, int begin, int end);

using Renaming = std::function<std::string(const std::string&)>;
// Every name of a value, in subgraphs too.
void rename_values(onnx::NodeProto& node, const Renaming& renaming);
void rename_values(onnx::GraphProto& graph, const Renaming& renaming);
void rename_values(Part& part, const Renaming& renaming);
// x0 and so on for inputs, c0 for constants, y0 for outputs, and t0 for the rest.
void tidy_names(Part& part);

// Keeps the items of a repeated field in order.
template <class Field, class Predicate>
void erase_items(Field& field, const Predicate& is_unwanted) {
  for (int i = field.size() - 1; i >= 0; --i) {
    if (is_unwanted(field.Get(i))) field.DeleteSubrange(i, 1);
  }
}

void remove_attribute(onnx::NodeProto& node, const std::string& name);

// Without `has_sizes` only the rank is declared, which leaves a wrong shape for us to find.
// Throws Unsupported for a value that does not show its type.
void declare(const HostValue& value, bool has_sizes, onnx::TypeProto& type);

// Each tensor stored as its own type, as a backend is fed.
HostValue in_own_types(const HostValue& value);

}  // namespace parity
