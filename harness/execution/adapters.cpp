#include "execution/adapters.h"

#include <cstdlib>
#include <map>

#include "execution/onnxruntime.h"
#include "execution/registry.h"
#include "files/json.h"

namespace parity {
namespace {

using AdapterFiles = std::map<std::string, fs::path>;

void add_files(const fs::path& folder, std::string_view ending, AdapterFiles& files) {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(ending)) files.emplace(name.substr(0, name.size() - ending.size()), entry);
  }
}

AdapterFiles adapter_files() {
  AdapterFiles files;
  if (const char* folder = std::getenv("ONNX_PARITY_ADAPTERS")) add_files(folder, ".json", files);
  add_files(library_folder() / "adapters", ".json", files);
  add_files(library_folder() / "python", "_backend.py", files);
  return files;
}

Adapter read_adapter(const std::string& name, const fs::path& path) {
  if (path.extension() == ".py") return {{name, "python:" + path.string()}, "Python"};
  return read_json_file<UsageError>(path, [&](const Json& json) {
    check_keys(json, {"schema", "spec", "options", "language", "rewriter"});
    check_schema(json, 1);
    Adapter adapter{
        {name, json.at("spec")}, json.value("language", ""), json.value("rewriter", false)};
    require(
        adapter.backend.spec.starts_with("exec:") || adapter.backend.spec.starts_with("python:"),
        R"("spec" must start with exec: or python:)");
    const Json options = json.value("options", Json::object());
    for (const auto& [key, value] : options.items())
      adapter.backend.options.emplace_back(key, value.get<std::string>());
    return adapter;
  });
}

}  // namespace

fs::path library_folder() {
  return bundle_folder().parent_path().parent_path() / PARITY_LIBRARY_FOLDER;
}

std::vector<Adapter> known_adapters() {
  std::vector<Adapter> adapters;
  for (const auto& [name, path] : adapter_files()) adapters.push_back(read_adapter(name, path));
  return adapters;
}

BackendSpec resolve_adapter(const BackendSpec& given) {
  if (is_built_in(given.spec) || is_onnxruntime(given.spec)) return given;
  const AdapterFiles files = adapter_files();
  const auto file = files.find(given.spec);
  if (file == files.end()) return given;
  BackendSpec resolved = read_adapter(given.name, file->second).backend;
  resolved.options.insert(resolved.options.end(), given.options.begin(), given.options.end());
  return resolved;
}

std::string runtime_of(const BackendSpec& backend) {
  if (is_onnxruntime(backend.spec)) return provider_spec_of(backend);
  std::string spec = resolve_adapter(backend).spec;
  if (!spec.starts_with("python:")) return spec;
  // A module answers to its name and to its path alike.
  const fs::path module = spec.substr(spec.find(':') + 1);
  return (module.extension() == ".py" ? module.stem() : module).string();
}

}  // namespace parity
