#include "cases/case.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "cases/export_case.h"
#include "cases/given_data.h"
#include "cases/json_data.h"
#include "cases/model_file.h"
#include "cases/npz_data.h"
#include "cases/proto_data.h"
#include "cases/seeded_inputs.h"
#include "cases/signature.h"
#include "cases/tolerance_file.h"
#include "model/traits.h"

namespace parity {
namespace {

fs::path choose_model(const fs::path& folder) {
  std::vector<fs::path> models = model_files_in(folder);
  const auto is_text = [](const fs::path& path) { return path.extension() == kTextModelExtension; };
  // Text beside a binary model is there for people to read.
  if (!std::ranges::all_of(models, is_text)) std::erase_if(models, is_text);
  const auto usual = std::ranges::find(models, "model", &fs::path::stem);
  if (usual != models.end()) return *usual;
  require<Invalid>(!models.empty(), "the case has no .onnx file");
  require<Invalid>(models.size() == 1, "the case has ", models.size(),
                   " models, and none is called model.onnx");
  return models.front();
}

// A result that took an expected output's place would be held against itself.
void check_outputs_are_exported(const fs::path& folder, const onnx::GraphProto& graph) {
  for (const fs::path& data_set : data_sets_in(folder)) {
    for (int i = 0; i < graph.output_size(); ++i) {
      const fs::path file = data_set / str("output_", i, ".pb");
      require<Invalid>(fs::exists(file) && is_marked_as_expected(file),
                       file.lexically_relative(folder).string(),
                       " is not the expected output that export wrote: run the original case, or "
                       "remove export.json if you mean to expect this");
    }
  }
}

void load_data(const fs::path& folder, Case& loaded) {
  for (const fs::path& data_set : data_sets_in(folder)) {
    std::error_code problem;
    require<Invalid>(fs::exists(data_set, problem), data_set.filename().string(),
                     ": the link is broken");
    const auto read = fs::is_directory(data_set) ? read_data_set : read_npz_data;
    loaded.data_sets.push_back(read(data_set, loaded.model.proto->graph()));
  }
  if (!loaded.data_sets.empty()) return;
  const fs::path suite = folder.parent_path();
  const fs::path json =
      suite.parent_path() / "expected" / suite.filename() / (folder.filename().string() + ".json");
  require<Invalid>(fs::exists(json), "the case has no test_data_set_0 folder, test_data_0.npz or ",
                   json.string());
  read_json_data(json, loaded);
}

// Their expected outputs are made for ONNX's fixed rule, wherever a copy of them lies.
bool is_of_onnx_suite(const CaseRef& ref, const Model& model) {
  static const std::string bundled = fs::weakly_canonical(bundle_folder() / "onnx").string() + "/";
  const std::string path = ref.path.string();
  return model.proto->producer_name() == "backend-test" || path.starts_with(bundled) ||
         path.find("/onnx/backend/test/data/") != std::string::npos;
}

}  // namespace

Model load_model(const CaseRef& ref, std::vector<std::string>* warnings) {
  return read_model(fs::is_directory(ref.path) ? choose_model(ref.path) : ref.path, warnings);
}

Case load_case(const CaseRef& ref, const InputChoices& choices) {
  const bool is_bare = !fs::is_directory(ref.path);
  Case loaded;
  loaded.model = load_model(ref, &loaded.warnings);
  loaded.accuracy.is_exact = only_moves_data(*loaded.model.proto);
  if (is_bare) {
    loaded.data_sets = seeded_data_sets(loaded.model, choices);
    loaded.accuracy.is_computed = true;
    loaded.accuracy.is_stored = adopt_given_outputs(loaded.data_sets, loaded.model.proto->graph());
  } else if (const auto note = read_export_note(ref.path); note && note->is_bare) {
    for (const fs::path& folder : data_sets_in(ref.path))
      loaded.data_sets.push_back(read_inputs(folder, loaded.model.proto->graph()));
    require<Invalid>(!loaded.data_sets.empty(), "the case has no test_data_set_0 folder");
    loaded.accuracy.is_computed = true;
  } else {
    if (note) check_outputs_are_exported(ref.path, loaded.model.proto->graph());
    load_data(ref.path, loaded);
    loaded.accuracy.custom =
        read_tolerance(ref.path, loaded.accuracy.is_exact ? Tolerance{0, 0} : Tolerance());
    if (const auto relative = read_float64_tolerance(ref.path))
      loaded.accuracy.float64_relative = relative;
    loaded.accuracy.is_stored = true;
    const bool sets_terms = loaded.accuracy.custom || loaded.accuracy.float64_relative ||
                            sets_fixed_tolerance(ref.path);
    loaded.accuracy.is_computed = asks_for_computed_tolerance(ref.path).value_or(
        !sets_terms && !is_of_onnx_suite(ref, loaded.model));
  }
  for (const DataSet& data : loaded.data_sets) check_inputs(data, loaded.model.proto->graph());
  return loaded;
}

}  // namespace parity
