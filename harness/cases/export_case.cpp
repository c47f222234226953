#include "cases/export_case.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "cases/proto_data.h"
#include "cases/tolerance_file.h"
#include "files/json.h"
#include "graph/external_data.h"

namespace parity {
namespace {

constexpr const char* kExportNote = "export.json";
constexpr int kExportSchema = 1;

void clear_earlier_export(const fs::path& folder, const CaseRef& ref) {
  if (!fs::exists(folder)) return;
  require<UsageError>(!fs::equivalent(folder, ref.path), folder.string(),
                      " is the case itself: choose another --out");
  const auto is_file = [](const fs::directory_entry& entry) { return !entry.is_directory(); };
  const std::vector<fs::path> data_sets = data_sets_in(folder);
  require<UsageError>(
      read_export_note(folder) ||
          (data_sets.empty() && std::ranges::none_of(fs::directory_iterator(folder), is_file)),
      folder.string(), " holds files that export did not write: choose another --out");
  for (const char* note : {"unsupported.txt", "error.txt"}) {
    require<UsageError>(!fs::exists(folder / note), (folder / note).string(),
                        " is a result: move it away, or choose another --out");
  }
  std::vector<fs::path> own{folder / "data.json", folder / kTracedModel};
  for (const fs::path& data_set : data_sets) {
    for (const auto& entry : fs::directory_iterator(data_set)) {
      require<UsageError>(
          entry.path().filename().string().starts_with("input_") || is_marked_as_expected(entry),
          entry.path().string(), " may be a result: move it away, or choose another --out");
      own.push_back(entry);
    }
    own.push_back(data_set);
  }
  for (const fs::path& path : own) fs::remove(path);
}

void export_model(const Model& model, const fs::path& folder) {
  const auto copy = [&](const fs::path& from, const fs::path& name) {
    fs::create_directories((folder / name).parent_path());
    fs::remove(folder / name);
    fs::copy_file(from, folder / name);
  };
  onnx::ModelProto proto = *model.proto;
  for (const auto& [location, uses] : external_locations(proto)) {
    const fs::path file = fs::path(location).lexically_normal();
    require<Invalid>(file.is_relative() && *file.begin() != "..", "external data ", file,
                     " is not named from the model's folder");
    copy(model.folder / file, file);
  }
  if (!model.file.empty()) return copy(model.file, "model.onnx");
  write_file(folder / "model.onnx", model.proto->SerializeAsString());
}

}  // namespace

std::optional<ExportNote> read_export_note(const fs::path& folder) {
  if (!fs::is_directory(folder) || !fs::exists(folder / kExportNote)) return std::nullopt;
  return read_json_file<Invalid>(folder / kExportNote, [](const Json& json) {
    // Another tool may have a file of this name.
    if (!json.contains("exported_case")) return std::optional<ExportNote>();
    check_schema(json, kExportSchema);
    const fs::path name = fs::path(json["exported_case"].get<std::string>()).lexically_normal();
    require(!name.empty() && name.is_relative() && *name.begin() != "..", name,
            " is not a folder inside an export");
    return std::optional(ExportNote{name, json.value("bare", false)});
  });
}

fs::path export_name(const CaseRef& ref) {
  const std::optional<ExportNote> note = read_export_note(ref.path);
  return note ? note->name : fs::path(ref.id).relative_path();
}

std::string data_set_folder(size_t position) { return str("test_data_set_", position); }

void export_case(const CaseRef& ref, const Case& test, const fs::path& root) {
  const fs::path name = export_name(ref);
  const fs::path folder = root / name;
  clear_earlier_export(folder, ref);
  const Json note{
      {"schema", kExportSchema}, {"exported_case", name.string()}, {"bare", test.is_bare()}};
  write_file(folder / kExportNote, to_text(note) + "\n");
  export_model(test.model, folder);

  const onnx::GraphProto& graph = test.model.proto->graph();
  for (size_t i = 0; i < test.data_sets.size(); ++i) {
    DataSet data = test.data_sets[i];
    std::ranges::stable_sort(data.inputs, {}, [&](const Feed& feed) {
      return std::ranges::find(graph.input(), feed.name, &onnx::ValueInfoProto::name) -
             graph.input().begin();
    });
    fs::create_directories(folder / data_set_folder(i));
    write_data_set(folder / data_set_folder(i), data, graph, true);
  }
  const Accuracy& accuracy = test.accuracy;
  if (!test.is_bare())
    write_tolerance(folder, accuracy.custom, accuracy.is_computed, accuracy.float64_relative);
}

}  // namespace parity
