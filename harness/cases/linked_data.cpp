#include "cases/linked_data.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <map>
#include <set>
#include "graph/external_data.h"

namespace parity {
fs::path path_beside_its_data(onnx::ModelProto& model, const fs::path& path) {
  if (!fs::is_symlink(path) || !model.has_graph()) return path;
  const auto is_beside = [locations = external_locations(model)](const fs::path& file) {
    return std::ranges::all_of(locations, [&](const auto& use) {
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
  const auto locations = external_locations(model);
  if (locations.empty()) return false;
  const fs::path root = fs::canonical(folder / ".");
  std::map<std::string, fs::path> files;
  bool has_link = false;
  for (const auto& [location, uses] : locations) {
    const fs::path place = (root / location).lexically_normal();
    has_link |= (files[location] = fs::weakly_canonical(place)) != place;
  }
  if (!has_link) return false;
  folder = files.begin()->second.parent_path();
  for (const auto& [location, file] : files) {
    while (std::ranges::mismatch(folder, file).in1 != folder.end()) folder = folder.parent_path();
  }
  for (const auto& [location, uses] : locations) {
    for (std::string* use : uses) *use = files[location].lexically_relative(folder).string();
  }
  return true;
}

}  // namespace parity
