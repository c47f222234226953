#include "graph/external_data.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/git_lfs.h"

namespace parity {
namespace {

namespace fs = std::filesystem;

int64_t byte_count(const onnx::StringStringEntryProto& entry) {
  int64_t number = 0;
  const char* end = entry.value().data() + entry.value().size();
  const auto parsed = std::from_chars(entry.value().data(), end, number);
  require<Invalid>(parsed.ec == std::errc{} && parsed.ptr == end && number >= 0, "external ",
                   entry.key(), " \"", entry.value(), "\" is not a byte count");
  return number;
}

// The location itself must stay in the folder. A link there is the user's own, and may lead
// anywhere. libonnx's check would refuse that, and the hard links that caches and package managers
// make too.
fs::path file_inside(const fs::path& folder, const fs::path& location) {
  const fs::path root = fs::canonical(folder / ".");
  const fs::path place = (root / location).lexically_normal();
  require<Invalid>(std::ranges::mismatch(root, place).in1 == root.end(), "external data ", location,
                   " points outside the model's folder");
  std::error_code problem;
  fs::path file = fs::canonical(place, problem);
  require<Invalid>(!problem, "external data ", location, ": ", problem.message());
  require<Invalid>(fs::is_regular_file(file), "external data ", location, " is not a file");
  return file;
}

// Every `location` of a model's tensors.
class Locations {
 public:
  explicit Locations(onnx::ModelProto& model) {
    add(*model.mutable_graph());
    for (auto& function : *model.mutable_functions()) {
      add_each(*function.mutable_node());
      add_each(*function.mutable_attribute_proto());
    }
  }

  std::map<std::string, std::vector<std::string*>> uses;

 private:
  template <class Messages>
  void add_each(Messages& messages) {
    for (auto& message : messages) add(message);
  }
  void add(onnx::GraphProto& graph) {
    add_each(*graph.mutable_initializer());
    add_each(*graph.mutable_sparse_initializer());
    add_each(*graph.mutable_node());
  }
  void add(onnx::NodeProto& node) { add_each(*node.mutable_attribute()); }
  void add(onnx::AttributeProto& attribute) {
    if (attribute.has_t()) add(*attribute.mutable_t());
    if (attribute.has_sparse_tensor()) add(*attribute.mutable_sparse_tensor());
    if (attribute.has_g()) add(*attribute.mutable_g());
    add_each(*attribute.mutable_tensors());
    add_each(*attribute.mutable_sparse_tensors());
    add_each(*attribute.mutable_graphs());
  }
  void add(onnx::SparseTensorProto& sparse) {
    if (sparse.has_values()) add(*sparse.mutable_values());
    if (sparse.has_indices()) add(*sparse.mutable_indices());
  }
  void add(onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    for (auto& entry : *tensor.mutable_external_data()) {
      if (entry.key() == "location") uses[entry.value()].push_back(entry.mutable_value());
    }
  }
};

}  // namespace

std::map<std::string, std::vector<std::string*>> external_locations(onnx::ModelProto& model) {
  return Locations(model).uses;
}

ExternalData locate_external_data(const onnx::TensorProto& tensor, const fs::path& folder,
                                  int64_t usual_length) {
  ExternalData data{.length = usual_length};
  fs::path location;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") data.offset = byte_count(entry);
    if (entry.key() == "length") data.length = byte_count(entry);
  }
  data.file = file_inside(folder, location);
  require<Invalid>(!is_lfs_pointer(data.file), "external data ", location, " ", kIsLfsPointer);
  require<Invalid>(data.offset <= static_cast<int64_t>(fs::file_size(data.file)) - data.length,
                   "external data ", location, " is too short for ", data.length,
                   " bytes at offset ", data.offset);
  return data;
}

}  // namespace parity
