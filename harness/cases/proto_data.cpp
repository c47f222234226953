#include "cases/proto_data.h"

#include <onnx/onnx_pb.h>
// After the header above, which defines what this one needs.
#include <onnx/onnx-data.pb.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "cases/map_proto.h"
#include "cases/model_file.h"
#include "cases/npy.h"
#include "cases/signature.h"
#include "graph/declared_kind.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

using Ports = std::vector<const onnx::ValueInfoProto*>;

constexpr std::string_view kExpectedMark = "expected by onnx-parity";
constexpr const char* kUnsupportedKind =
    "test data cannot be a sparse tensor, or any map but one from int64 or strings to single "
    "values";

// `type` is what the model declares, which an empty map needs for the type of its values.
HostValue decode(const onnx::OptionalProto& proto, const onnx::TypeProto& type,
                 const fs::path& folder);

HostValue decode(const onnx::TensorProto& proto, const onnx::TypeProto& /*type*/,
                 const fs::path& folder) {
  return decode_tensor(proto, folder);
}

HostValue decode(const onnx::MapProto& proto, const onnx::TypeProto& type, const fs::path& folder) {
  return decode_map(proto, type, folder);
}

HostValue decode(const onnx::SequenceProto& proto, const onnx::TypeProto& type,
                 const fs::path& folder) {
  require<Unsupported>(proto.sparse_tensor_values().empty(), kUnsupportedKind);
  std::vector<HostValue> items;
  const auto add = [&](const auto& field) {
    for (const auto& item : field)
      items.push_back(decode(item, type.sequence_type().elem_type(), folder));
  };
  add(proto.tensor_values());
  add(proto.sequence_values());
  add(proto.map_values());
  add(proto.optional_values());
  return HostValue::of_sequence(std::move(items));
}

HostValue decode(const onnx::OptionalProto& proto, const onnx::TypeProto& type,
                 const fs::path& folder) {
  require<Unsupported>(!proto.has_sparse_tensor_value(), kUnsupportedKind);
  const onnx::TypeProto& content = type.optional_type().elem_type();
  if (proto.has_tensor_value()) return decode(proto.tensor_value(), content, folder);
  if (proto.has_sequence_value()) return decode(proto.sequence_value(), content, folder);
  if (proto.has_map_value()) return decode(proto.map_value(), content, folder);
  return proto.has_optional_value() ? decode(proto.optional_value(), content, folder) : HostValue();
}

template <class Proto>
Feed read_as(const fs::path& path, const onnx::TypeProto& type) {
  Proto proto;
  read_message(path, proto);
  // A tensor's bytes also parse as an empty sequence, map or optional, with its fields unknown.
  const bool is_of_kind =
      std::is_same_v<Proto, onnx::TensorProto> || proto.unknown_fields().empty();
  require<Invalid>(is_of_kind, "the file is not the ", proto.GetTypeName(),
                   " that the model needs");
  return {proto.name(), decode(proto, type, path.parent_path())};
}

void encode(const HostValue& value, onnx::TensorProto& proto) {
  encode_tensor(value.tensor(), proto);
}

void encode(const HostValue& value, onnx::MapProto& proto) { encode_map(value.entries(), proto); }

void encode(const HostValue& value, onnx::SequenceProto& proto) {
  proto.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const HostValue& item : value.sequence()) {
    switch (item.which()) {
      case ValueKind::Nothing:
        fail("expected a tensor, got ", item.kind());
      case ValueKind::Tensor:
        encode(item, *proto.add_tensor_values());
        break;
      case ValueKind::Sequence:
        proto.set_elem_type(onnx::SequenceProto::SEQUENCE);
        encode(item, *proto.add_sequence_values());
        break;
      case ValueKind::Map:
        proto.set_elem_type(onnx::SequenceProto::MAP);
        encode(item, *proto.add_map_values());
    }
  }
}

void encode(const HostValue& value, onnx::OptionalProto& proto) {
  switch (value.which()) {
    case ValueKind::Nothing:
      return proto.set_elem_type(onnx::OptionalProto::UNDEFINED);
    case ValueKind::Tensor:
      proto.set_elem_type(onnx::OptionalProto::TENSOR);
      return encode(value, *proto.mutable_tensor_value());
    case ValueKind::Sequence:
      proto.set_elem_type(onnx::OptionalProto::SEQUENCE);
      return encode(value, *proto.mutable_sequence_value());
    case ValueKind::Map:
      proto.set_elem_type(onnx::OptionalProto::MAP);
      return encode(value, *proto.mutable_map_value());
  }
}

// The mark is a first name. Protobuf replaces it with the real one, so no reader sees it.
template <class Proto>
std::string serialize_as(const Feed& value, bool marks_expected) {
  Proto proto;
  if (marks_expected) proto.set_name(kExpectedMark);
  std::string bytes = proto.SerializeAsString();
  proto.set_name(value.name);
  encode(value.value, proto);
  require(proto.AppendToString(&bytes), value.name, " is past protobuf's limit of 2 GB");
  return bytes;
}

std::string file_name(const char* role, size_t position) { return str(role, "_", position, ".pb"); }

bool is_npy(const fs::path& path) { return path.extension() == ".npy"; }

using FileNames = std::set<std::string>;

FileNames names_in(const fs::path& folder) {
  FileNames names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

std::string as_npy(const std::string& proto) { return proto.substr(0, proto.rfind('.')) + ".npy"; }

fs::path find_file(const fs::path& folder, const char* role, size_t position,
                   const FileNames& names) {
  const std::string proto = file_name(role, position);
  return folder / (names.contains(proto) || !names.contains(as_npy(proto)) ? proto : as_npy(proto));
}

Ports all_of(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& ports) {
  return {ports.pointer_begin(), ports.pointer_end()};
}

const onnx::ValueInfoProto* port_named(const Ports& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &onnx::ValueInfoProto::name);
  return found == ports.end() ? nullptr : *found;
}

size_t count_files(const FileNames& names, const char* role) {
  return std::ranges::count_if(names, [&, start = str(role, "_")](const std::string& name) {
    // A .npy file beside a .pb file of the same name is a copy for people's own scripts.
    return name.starts_with(start) &&
           (name.ends_with(".pb") ||
            (is_npy(name) && !names.contains(fs::path(name).replace_extension(".pb"))));
  });
}

template <class Proto>
std::string name_as(const fs::path& path) {
  Proto proto;
  std::ifstream file(path, std::ios::binary);
  return proto.ParseFromIstream(&file) ? proto.name() : "";
}

// A file does not say which message it holds, so its name must be found before it can be read.
onnx::TypeProto type_of_file(const fs::path& path, const Ports& nameable,
                             const onnx::ValueInfoProto* by_position) {
  const auto is_tensor = [](const auto* port) { return port->type().has_tensor_type(); };
  if (!std::ranges::all_of(nameable, is_tensor) && fs::is_regular_file(path)) {
    // An optional has its name where a sequence does.
    for (const auto& name : {name_as<onnx::SequenceProto>(path), name_as<onnx::MapProto>(path),
                             name_as<onnx::TensorProto>(path)}) {
      if (const auto* port = port_named(nameable, name)) return port->type();
    }
  }
  return by_position != nullptr ? by_position->type() : onnx::TypeProto();
}

// Reads one file for each of `ports`, or more where the files' names say what they are for.
Feeds read_values(const fs::path& folder, const FileNames& names, const char* role,
                  const Ports& ports, const Ports& nameable) {
  const size_t count = std::max(count_files(names, role), ports.size());
  const Ports& order = count == ports.size() ? ports : nameable;
  Feeds values;
  std::set<std::string> known_names;
  for (size_t i = 0; i < count; ++i) {
    const fs::path file = find_file(folder, role, i, names);
    values.push_back(naming_file(folder.filename() / file.filename(), [&] {
      return read_value(file, type_of_file(file, nameable, i < order.size() ? order[i] : nullptr));
    }));
    if (port_named(nameable, values.back().name) != nullptr) known_names.insert(values.back().name);
  }
  if (known_names.size() == count) return values;
  require<Invalid>(count == order.size(), folder.filename().string(), " has ", count, " ", role,
                   " files, and the model has ", ports.size(), " ", role, "s");
  for (size_t i = 0; i < count; ++i) {
    std::string& name = values[i].name;
    require<Invalid>(name == order[i]->name() || !known_names.contains(name),
                     (folder.filename() / file_name(role, i)).string(), ": its name says \"", name,
                     "\", and its number says \"", order[i]->name(), "\"");
    name = order[i]->name();
  }
  return values;
}

DataSet read_inputs(const fs::path& folder, const FileNames& names, const onnx::GraphProto& graph) {
  return {folder.filename().string(),
          read_values(folder, names, "input", required_inputs(graph), all_of(graph.input()))};
}

}  // namespace

Feed read_value(const fs::path& path, const onnx::TypeProto& type) {
  if (is_npy(path)) return {"", parse_npy(read_file(path))};
  switch (declared_kind(type)) {
    case DeclaredKind::Undeclared:
    case DeclaredKind::Tensor:
      return read_as<onnx::TensorProto>(path, type);
    case DeclaredKind::Sequence:
      return read_as<onnx::SequenceProto>(path, type);
    case DeclaredKind::Map:
      return read_as<onnx::MapProto>(path, type);
    case DeclaredKind::Optional:
      return read_as<onnx::OptionalProto>(path, type);
    case DeclaredKind::Unsupported:
      fail<Unsupported>(kUnsupportedKind);
  }
  unknown_kind();
}

std::string serialize_value(const Feed& value, const onnx::TypeProto& type, bool marks_expected) {
  if (type.has_optional_type()) return serialize_as<onnx::OptionalProto>(value, marks_expected);
  switch (value.value.which()) {
    case ValueKind::Nothing:
      fail("expected a tensor, got ", value.value.kind());
    case ValueKind::Tensor:
      return serialize_as<onnx::TensorProto>(value, marks_expected);
    case ValueKind::Sequence:
      return serialize_as<onnx::SequenceProto>(value, marks_expected);
    case ValueKind::Map:
      return serialize_as<onnx::MapProto>(value, marks_expected);
  }
  unknown_kind();
}

DataSet read_inputs(const fs::path& folder, const onnx::GraphProto& graph) {
  return read_inputs(folder, names_in(folder), graph);
}

DataSet read_data_set(const fs::path& folder, const onnx::GraphProto& graph) {
  const FileNames names = names_in(folder);
  DataSet data = read_inputs(folder, names, graph);
  const Ports ports = all_of(graph.output());
  const Feeds outputs = read_values(folder, names, "output", ports, ports);
  data.expected.emplace();
  for (size_t i = 0; i < ports.size(); ++i) {
    // A graph may return one value twice, and then each file counts.
    const auto& name = ports[i]->name();
    const bool is_in_place = outputs[i].name == name;
    data.expected->push_back(is_in_place ? outputs[i].value
                                         : std::ranges::find(outputs, name, &Feed::name)->value);
  }
  return data;
}

void write_data_set(const fs::path& folder, const DataSet& data, const onnx::GraphProto& graph,
                    bool marks_expected) {
  const Ports inputs = all_of(graph.input());
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const Feed& feed = data.inputs[i];
    write_file(folder / file_name("input", i),
               serialize_value(feed, port_named(inputs, feed.name)->type()));
  }
  for (int i = 0; data.expected && i < graph.output_size(); ++i) {
    const auto& port = graph.output(i);
    write_file(folder / file_name("output", i),
               serialize_value({port.name(), data.expected->at(i)}, port.type(), marks_expected));
  }
}

bool is_marked_as_expected(const fs::path& file) {
  // A field's tag and its length come first, in a byte each.
  std::string start(2 + kExpectedMark.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start.ends_with(kExpectedMark);
}

}  // namespace parity
