#include "model/part.h"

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

onnx::ModelProto& Part::proto() {
  if (model.proto.use_count() > 1) model.proto = std::make_shared<onnx::ModelProto>(*model.proto);
  model.file.clear();
  return const_cast<onnx::ModelProto&>(*model.proto);
}

HostValues Part::wanted() const {
  HostValues outputs;
  for (const onnx::ValueInfoProto& port : graph().output()) {
    const auto found = values.find(port.name());
    if (found == values.end()) return {};
    outputs.push_back(found->second);
  }
  return outputs;
}

void Part::set_wanted(const HostValues& outputs) {
  const Names names = output_names();
  require(outputs.size() == names.size(), "the backend gave ", outputs.size(),
          " outputs, and the model has ", names.size());
  for (size_t i = 0; i < names.size(); ++i) values.insert_or_assign(names[i], outputs[i]);
}

int Part::opset() const {
  const Opsets opsets = opsets_of(proto());
  require<Unfit>(opsets.contains(""), "the model does not import the default domain");
  return opsets.at("");
}

const HostTensor& Part::tensor(const std::string& name) const {
  const auto found = values.find(name);
  require<Unfit>(found != values.end() && found->second.is_tensor(), name, " is no tensor");
  return found->second.tensor();
}

bool Part::are_alike(const std::string& a, const std::string& b) const {
  const auto is_tensor = [&](const std::string& name) {
    return values.contains(name) && values.at(name).is_tensor();
  };
  return is_tensor(a) && is_tensor(b) && tensor(a).type() == tensor(b).type() &&
         tensor(a).shape() == tensor(b).shape();
}

Names Part::fed_names() const { return names_in(graph().input()); }
Names Part::output_names() const { return names_in(graph().output()); }

Names Part::constant_names() const {
  Names names = names_in(graph().initializer());
  std::erase_if(names, [&](const std::string& name) { return is_fed(name); });
  return names;
}

Names Part::source_names() const {
  Names names = fed_names();
  for (const std::string& name : constant_names()) names.push_back(name);
  return names;
}

Names Part::computed_names(int end) const {
  Names names;
  for (int position = 0; position < end; ++position) {
    for (const std::string& name : graph().node(position).output()) {
      if (values.contains(name) && values.at(name).is_tensor()) names.push_back(name);
    }
  }
  return names;
}

bool Part::is_fed(const std::string& name) const {
  return std::ranges::count(feeds, name, &Feed::name) > 0;
}

bool Part::is_output(const std::string& name) const {
  return std::ranges::count(graph().output(), name, &onnx::ValueInfoProto::name) > 0;
}

int Part::maker_of(const std::string& name) const {
  for (int position = 0; position < size(); ++position) {
    if (std::ranges::count(graph().node(position).output(), name) > 0) return position;
  }
  return -1;
}

void Part::remove_source(const std::string& name) {
  erase_named(*graph().mutable_input(), name);
  erase_named(*graph().mutable_initializer(), name);
  std::erase_if(feeds, [&](const Feed& feed) { return feed.name == name; });
}

void Part::set_constant(const std::string& name, const HostTensor& value) {
  remove_source(name);
  onnx::TensorProto& proto = *graph().add_initializer();
  proto.set_name(name);
  encode_tensor(value, proto);
  values.insert_or_assign(name, value);
}

void Part::set_fed(const std::string& name, const HostTensor& value) {
  remove_source(name);
  onnx::ValueInfoProto& port = *graph().add_input();
  port.set_name(name);
  declare(value, true, *port.mutable_type());
  feeds.push_back({name, value.stored_as(value.type())});
  values.insert_or_assign(name, value);
}

void Part::set_source(const std::string& name, const HostTensor& value) {
  is_fed(name) ? set_fed(name, value) : set_constant(name, value);
}

std::string Part::add_constant(const HostTensor& value) {
  const std::string name = fresh_name();
  set_constant(name, value);
  return name;
}

std::string Part::add_fed(const HostTensor& value) {
  const std::string name = fresh_name();
  set_fed(name, value);
  return name;
}

onnx::NodeProto& Part::insert_node(int position, const std::string& op, const Names& inputs) {
  onnx::NodeProto& added = *graph().add_node();
  added.set_op_type(op);
  for (const std::string& name : inputs) added.add_input(name);
  added.add_output(fresh_name());
  auto& nodes = *graph().mutable_node();
  std::rotate(nodes.pointer_begin() + position, nodes.pointer_end() - 1, nodes.pointer_end());
  return added;
}

void Part::remove_nodes(int begin, int end) {
  graph().mutable_node()->DeleteSubrange(begin, end - begin);
}

void Part::bypass(int position, int input) {
  const onnx::NodeProto skipped = node(position);
  redirect(skipped.output(0), skipped.input(input), position + 1);
}

void Part::redirect(const std::string& from, const std::string& to, int begin) {
  const Renaming renaming = [&](const std::string& name) { return name == from ? to : name; };
  for (int position = begin; position < size(); ++position) rename_values(node(position), renaming);
  if (!is_output(from)) return;
  hide(from);
  expose(to);
}

void Part::expose(const std::string& name) {
  if (!is_output(name)) graph().add_output()->set_name(name);
}

void Part::hide(const std::string& name) { erase_named(*graph().mutable_output(), name); }

void Part::import_domain(const std::string& domain, int version) {
  const Opsets opsets = opsets_of(proto());
  if (const auto known = opsets.find(domain_of(domain)); known != opsets.end())
    return require<Unfit>(known->second == version, "two versions of domain ", domain);
  onnx::OperatorSetIdProto& entry = *proto().add_opset_import();
  entry.set_domain(domain);
  entry.set_version(version);
}

PartBorder border_of(const Part& part, int begin, int end) {
  std::set<std::string> read_later;
  for (int position = end; position < part.size(); ++position)
    read_later.merge(names_read_by(part.graph().node(position)));
  PartBorder border;
  std::set<std::string> seen{""};
  for (int position = begin; position < end; ++position) {
    const onnx::NodeProto& node = part.graph().node(position);
    for (const std::string& name : names_read_by(node)) {
      if (seen.insert(name).second) border.inputs.push_back(name);
    }
    for (const std::string& name : node.output()) {
      if (seen.insert(name).second && (read_later.contains(name) || part.is_output(name)))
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

void rename_values(Part& part, const Renaming& renaming) {
  rename_values(part.graph(), renaming);
  for (Feed& feed : part.feeds) feed.name = renaming(feed.name);
  rename_keys(part.values, renaming);
  rename_keys(part.inner_values, renaming);
}

void tidy_names(Part& part) {
  std::map<std::string, std::string> tidy;
  std::map<char, int> counts;
  const auto name_as = [&](const std::string& name, char letter) {
    if (!tidy.contains(name)) tidy[name] = str(letter, counts[letter]++);
    return tidy[name];
  };
  for (const std::string& name : part.fed_names()) name_as(name, 'x');
  for (const std::string& name : part.constant_names()) name_as(name, 'c');
  for (const std::string& name : part.output_names()) name_as(name, 'y');
  rename_values(part, [&](const std::string& name) { return name_as(name, 't'); });
  for (onnx::NodeProto& node : *part.graph().mutable_node()) node.clear_name();
}

void remove_attribute(onnx::NodeProto& node, const std::string& name) {
  erase_named(*node.mutable_attribute(), name);
}

void declare(const HostValue& value, bool has_sizes, onnx::TypeProto& type) {
  switch (value.which()) {
    case ValueKind::Nothing:
      fail<Unsupported>("an empty optional does not show its type");
    case ValueKind::Sequence:
      require<Unsupported>(!value.sequence().empty(), "an empty sequence does not show its type");
      return declare(value.sequence().front(), false,
                     *type.mutable_sequence_type()->mutable_elem_type());
    case ValueKind::Map:
      type.mutable_map_type()->set_key_type(static_cast<int>(value.entries().keys.type()));
      return type.mutable_map_type()->mutable_value_type()->mutable_tensor_type()->set_elem_type(
          static_cast<int>(value.entries().values.type()));
    case ValueKind::Tensor:
      auto& tensor = *type.mutable_tensor_type();
      tensor.set_elem_type(static_cast<int>(value.tensor().type()));
      auto& shape = *tensor.mutable_shape();
      for (const int64_t size : value.tensor().shape()) {
        auto& dim = *shape.add_dim();
        if (has_sizes) dim.set_dim_value(size);
      }
  }
}

HostValue in_own_types(const HostValue& value) {
  return value.map([](const HostTensor& x) { return x.stored_as(x.type()); });
}

}  // namespace parity
