#include "cases/linked_data.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <map>

namespace parity {
namespace {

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

fs::path path_beside_its_data(onnx::ModelProto& model, const fs::path& path) {
  if (!fs::is_symlink(path) || !model.has_graph()) return path;
  const auto is_beside = [locations = Locations(model)](const fs::path& file) {
    return std::ranges::all_of(locations.uses, [&](const auto& use) {
      std::error_code absent;
      return fs::exists(file.parent_path() / use.first, absent);
    });
  };
  const fs::path target = fs::canonical(path);
  // A runtime may go by the file's extension, which a cache's own name for it lacks.
  const bool is_named_alike = target.extension() == path.extension();
  return is_beside(target) && (is_named_alike || !is_beside(path)) ? target : path;
}

bool bypass_links(onnx::ModelProto& model, fs::path& folder) {
  const Locations locations(model);
  if (locations.uses.empty()) return false;
  const fs::path root = fs::canonical(folder / ".");
  std::map<std::string, fs::path> files;
  bool has_link = false;
  for (const auto& [location, uses] : locations.uses) {
    const fs::path place = (root / location).lexically_normal();
    has_link |= (files[location] = fs::weakly_canonical(place)) != place;
  }
  if (!has_link) return false;
  folder = files.begin()->second.parent_path();
  for (const auto& [location, file] : files) {
    while (std::ranges::mismatch(folder, file).in1 != folder.end()) folder = folder.parent_path();
  }
  for (const auto& [location, uses] : locations.uses) {
    for (std::string* use : uses) *use = files[location].lexically_relative(folder).string();
  }
  return true;
}

}  // namespace parity
