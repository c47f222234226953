#include "graphs/draft.h"

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

template <class Field>
Names names_in(const Field& field) {
  Names names;
  for (const auto& item : field) names.push_back(item.name());
  return names;
}

template <class Field>
void erase_named(Field& field, const std::string& name) {
  erase_items(field, [&](const auto& item) { return item.name() == name; });
}

template <class Map>
void rename_keys(Map& map, const Renaming& renaming) {
  Map renamed;
  for (auto& [name, value] : map) renamed.insert_or_assign(renaming(name), std::move(value));
  map = std::move(renamed);
}

}  // namespace

Draft::Draft(int opset) {
  model.set_ir_version(ir_version_for(opset));
  model.add_opset_import()->set_version(opset);
  graph().set_name("generated");
}

int Draft::opset() const {
  const Opsets opsets = opsets_of(model);
  require<Unfit>(opsets.contains(""), "the model does not import the default domain");
  return opsets.at("");
}

const HostTensor& Draft::tensor(const std::string& name) const {
  const auto found = values.find(name);
  require<Unfit>(found != values.end() && found->second.is_tensor(), name, " is no tensor");
  return found->second.tensor();
}

bool Draft::are_alike(const std::string& a, const std::string& b) const {
  const auto is_tensor = [&](const std::string& name) {
    return values.contains(name) && values.at(name).is_tensor();
  };
  return is_tensor(a) && is_tensor(b) && tensor(a).type() == tensor(b).type() &&
         tensor(a).shape() == tensor(b).shape();
}

Names Draft::fed_names() const { return names_in(graph().input()); }
Names Draft::output_names() const { return names_in(graph().output()); }

Names Draft::constant_names() const {
  Names names = names_in(graph().initializer());
  std::erase_if(names, [&](const std::string& name) { return is_fed(name); });
  return names;
}

Names Draft::source_names() const {
  Names names = fed_names();
  for (const std::string& name : constant_names()) names.push_back(name);
  return names;
}

Names Draft::computed_names(int end) const {
  Names names;
  for (int position = 0; position < end; ++position) {
    for (const std::string& name : graph().node(position).output()) {
      if (values.contains(name) && values.at(name).is_tensor()) names.push_back(name);
    }
  }
  return names;
}

bool Draft::is_fed(const std::string& name) const {
  return std::ranges::count(feeds, name, &Feed::name) > 0;
}

bool Draft::is_output(const std::string& name) const {
  return std::ranges::count(graph().output(), name, &onnx::ValueInfoProto::name) > 0;
}

int Draft::maker_of(const std::string& name) const {
  for (int position = 0; position < size(); ++position) {
    if (std::ranges::count(graph().node(position).output(), name) > 0) return position;
  }
  return -1;
}

void Draft::remove_source(const std::string& name) {
  erase_named(*graph().mutable_input(), name);
  erase_named(*graph().mutable_initializer(), name);
  std::erase_if(feeds, [&](const Feed& feed) { return feed.name == name; });
}

void Draft::set_constant(const std::string& name, const HostTensor& value) {
  remove_source(name);
  onnx::TensorProto& proto = *graph().add_initializer();
  proto.set_name(name);
  encode_tensor(value, proto);
  values.insert_or_assign(name, value);
}

void Draft::set_fed(const std::string& name, const HostTensor& value) {
  remove_source(name);
  onnx::ValueInfoProto& port = *graph().add_input();
  port.set_name(name);
  declare_input(value, *port.mutable_type());
  feeds.push_back({name, value.stored_as(value.type())});
  values.insert_or_assign(name, value);
}

void Draft::set_source(const std::string& name, const HostTensor& value) {
  is_fed(name) ? set_fed(name, value) : set_constant(name, value);
}

std::string Draft::add_constant(const HostTensor& value) {
  const std::string name = fresh_name();
  set_constant(name, value);
  return name;
}

std::string Draft::add_fed(const HostTensor& value) {
  const std::string name = fresh_name();
  set_fed(name, value);
  return name;
}

onnx::NodeProto& Draft::insert_node(int position, const std::string& op, const Names& inputs) {
  onnx::NodeProto& added = *graph().add_node();
  added.set_op_type(op);
  for (const std::string& name : inputs) added.add_input(name);
  added.add_output(fresh_name());
  auto& nodes = *graph().mutable_node();
  std::rotate(nodes.pointer_begin() + position, nodes.pointer_end() - 1, nodes.pointer_end());
  return added;
}

void Draft::remove_nodes(int begin, int end) {
  graph().mutable_node()->DeleteSubrange(begin, end - begin);
}

void Draft::bypass(int position, int input) {
  const onnx::NodeProto skipped = node(position);
  redirect(skipped.output(0), skipped.input(input), position + 1);
}

void Draft::redirect(const std::string& from, const std::string& to, int begin) {
  const Renaming renaming = [&](const std::string& name) { return name == from ? to : name; };
  for (int position = begin; position < size(); ++position) rename_values(node(position), renaming);
  if (!is_output(from)) return;
  hide(from);
  expose(to);
}

void Draft::expose(const std::string& name) {
  if (!is_output(name)) graph().add_output()->set_name(name);
}

void Draft::hide(const std::string& name) { erase_named(*graph().mutable_output(), name); }

void Draft::import_domain(const std::string& domain, int version) {
  const Opsets opsets = opsets_of(model);
  if (const auto known = opsets.find(domain_of(domain)); known != opsets.end())
    return require<Unfit>(known->second == version, "two versions of domain ", domain);
  onnx::OperatorSetIdProto& entry = *model.add_opset_import();
  entry.set_domain(domain);
  entry.set_version(version);
}

Border border_of(const Draft& draft, int begin, int end) {
  std::set<std::string> read_later;
  for (int position = end; position < draft.size(); ++position)
    read_later.merge(names_read_by(draft.graph().node(position)));
  Border border;
  std::set<std::string> seen{""};
  for (int position = begin; position < end; ++position) {
    const onnx::NodeProto& node = draft.graph().node(position);
    for (const std::string& name : names_read_by(node)) {
      if (seen.insert(name).second) border.inputs.push_back(name);
    }
    for (const std::string& name : node.output()) {
      if (seen.insert(name).second && (read_later.contains(name) || draft.is_output(name)))
        border.outputs.push_back(name);
    }
  }
  return border;
}

void rename_values(onnx::NodeProto& node, const Renaming& renaming) {
  for (auto* names : {node.mutable_input(), node.mutable_output()}) {
    for (std::string& name : *names) {
      if (!name.empty()) name = renaming(name);
    }
  }
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) rename_values(*attribute.mutable_g(), renaming);
  }
}

void rename_values(onnx::GraphProto& graph, const Renaming& renaming) {
  for (auto& port : *graph.mutable_input()) port.set_name(renaming(port.name()));
  for (auto& tensor : *graph.mutable_initializer()) tensor.set_name(renaming(tensor.name()));
  for (auto& node : *graph.mutable_node()) rename_values(node, renaming);
  for (auto& port : *graph.mutable_output()) port.set_name(renaming(port.name()));
  graph.clear_value_info();
}

void rename_values(Draft& draft, const Renaming& renaming) {
  rename_values(draft.graph(), renaming);
  for (Feed& feed : draft.feeds) feed.name = renaming(feed.name);
  rename_keys(draft.values, renaming);
  rename_keys(draft.inner_values, renaming);
}

void tidy_names(Draft& draft) {
  std::map<std::string, std::string> tidy;
  std::map<char, int> counts;
  const auto name_as = [&](const std::string& name, char letter) {
    if (!tidy.contains(name)) tidy[name] = str(letter, counts[letter]++);
    return tidy[name];
  };
  for (const std::string& name : draft.fed_names()) name_as(name, 'x');
  for (const std::string& name : draft.constant_names()) name_as(name, 'c');
  for (const std::string& name : draft.output_names()) name_as(name, 'y');
  rename_values(draft, [&](const std::string& name) { return name_as(name, 't'); });
  for (onnx::NodeProto& node : *draft.graph().mutable_node()) node.clear_name();
}

void set_attribute(onnx::NodeProto& node, const std::string& name, const Setting& setting) {
  remove_attribute(node, name);
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  encode_setting(setting, attribute);
}

void remove_attribute(onnx::NodeProto& node, const std::string& name) {
  erase_named(*node.mutable_attribute(), name);
}

HostTensor tensor_of(DType type, const Shape& shape, const Floats& values) {
  return HostTensor::of(type, shape, values).stored_as(type);
}

HostTensor int64_list(const Ints& values) {
  return HostTensor::of(DType::Int64, {std::ssize(values)}, values);
}

}  // namespace parity
