#include "execution/saved_outputs.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "cases/export_case.h"
#include "cases/given_data.h"
#include "cases/npz.h"
#include "cases/proto_data.h"
#include "cases/safetensors.h"
#include "external/declared_types.h"
#include "external/description.h"
#include "external/options.h"
#include "files/json.h"

namespace parity {
namespace {

fs::path root_of(const BackendSpec& backend) { return backend.spec.substr(kOutputsPrefix.size()); }

class SavedRuntime final : public Backend {
 public:
  explicit SavedRuntime(const fs::path& root) {
    require(fs::is_directory(root), root, " is not a folder");
    if (!fs::exists(root / "backend.json")) return;
    described_ = read_json_file<Error>(root / "backend.json", [](Json json) {
      check_keys(json, {"schema", "name", "version", "device", "driver", "emulates_gpu", "storage",
                        "precision"});
      if (json.contains("schema")) check_schema(json, 1);
      for (const char* key : {"name", "version", "device"}) json.emplace(key, "");
      return read_description(to_text(json));
    });
  }

  BackendInfo info() const override { return described_.info; }
  Claim precision() const override { return described_.precision; }
  std::unique_ptr<Session> prepare(const Model& /*model*/) override {
    fail<Unsupported>(
        "only the outputs were saved; `export --trace` writes a model that gives more");
  }

 private:
  Description described_{{.device = {"saved outputs"}}};
};

// A broken result is the runtime's failure, and not the case's.
Feed read_result(const fs::path& file, const onnx::TypeProto& type) {
  try {
    return read_value(file, type);
  } catch (const Error& error) {
    fail(file.string(), ": ", error.what());
  }
}

class SavedCase final : public Session {
 public:
  SavedCase(const CaseRef& ref, const Case& test, fs::path folder)
      : ref_(ref), test_(test), folder_(std::move(folder)) {
    if (const auto reason = note("unsupported.txt")) fail<Unsupported>(*reason);
    if (const auto reason = note("error.txt")) fail(*reason);
  }

  Outputs run(const Feeds& feeds) override {
    const fs::path folder = folder_ / data_set_folder(runs_++ % test_.data_sets.size());
    Feeds results;
    for (const auto& port : graph_.output())
      results.push_back(read_result(find_result(folder, results.size()), port.type()));
    Feeds inner = read_inner_tensors(folder);
    check_same_inputs(folder, feeds);
    return {.values = in_graph_order(results), .inner = std::move(inner)};
  }

 private:
  std::optional<std::string> note(const char* name) const {
    if (!fs::exists(folder_ / name)) return std::nullopt;
    const std::string text = read_file(folder_ / name);
    const size_t end = text.find_last_not_of(" \r\n");
    return end == std::string::npos ? (folder_ / name).string() + " is there"
                                    : text.substr(0, end + 1);
  }

  // The outputs that the traced model has beyond the case's own, under their names.
  Feeds read_inner_tensors(const fs::path& folder) const {
    std::set<std::string> made;
    for (const onnx::NodeProto& node : graph_.node())
      made.insert(node.output().begin(), node.output().end());
    made.erase("");
    Feeds inner;
    for (int position = graph_.output_size();; ++position) {
      const fs::path proto = folder / str("output_", position, ".pb");
      const fs::path numpy = fs::path(proto).replace_extension(".npy");
      if (!fs::exists(proto) && !fs::exists(numpy)) break;
      onnx::TypeProto tensor;
      tensor.mutable_tensor_type();
      if (fs::exists(proto)) inner.push_back(read_result(proto, tensor));
      require(fs::exists(proto) && made.contains(inner.back().name),
              (fs::exists(proto) ? proto : numpy).string(),
              " is one more than the model has outputs");
    }
    for (const auto& [name, read] :
         {std::pair("inner.npz", &read_npz), std::pair("inner.safetensors", &read_safetensors)}) {
      if (!fs::exists(folder / name)) continue;
      try {
        for (auto& [key, tensor] : read(folder / name)) {
          require(made.contains(key) ||
                      std::ranges::count(graph_.input(), key, &onnx::ValueInfoProto::name) > 0,
                  "no node of the model makes \"", key, "\"");
          if (made.contains(key)) inner.push_back({key, std::move(tensor)});
        }
      } catch (const Error& error) {
        fail((folder / name).string(), ": ", error.what());
      }
    }
    return inner;
  }

  fs::path find_result(const fs::path& folder, size_t position) const {
    const fs::path proto = folder / str("output_", position, ".pb");
    const fs::path numpy = fs::path(proto).replace_extension(".npy");
    const bool has_proto = fs::exists(proto) && !is_marked_as_expected(proto);
    require(has_proto || fs::exists(numpy), "there is no result: ", proto.string(),
            fs::exists(proto) ? " is the expected output that export wrote"
                              : " is missing, and so is its .npy");
    require(!has_proto || !fs::exists(numpy), proto.string(),
            " has a .npy beside it, and either may be from an earlier run");
    const fs::path& file = has_proto ? proto : numpy;
    require(!is_expected_output(file), "there is no result: ", file.string(),
            " is the case's own expected output");
    return file;
  }

  bool is_expected_output(const fs::path& file) const {
    // Those of an exported case are known by their mark.
    if (!fs::is_directory(ref_.path) || read_export_note(ref_.path)) return false;
    return std::ranges::any_of(data_sets_in(ref_.path), [&](const fs::path& data_set) {
      std::error_code absent;
      return fs::equivalent(data_set / file.filename(), file, absent);
    });
  }

  // A bare model's inputs follow from --dim and --input, which are easily left out.
  void check_same_inputs(const fs::path& folder, const Feeds& feeds) const {
    if (fs::is_directory(ref_.path)) return;
    for (size_t i = 0; i < feeds.size(); ++i) {
      const fs::path file = folder / str("input_", i, ".pb");
      if (!fs::exists(file)) continue;
      const auto port =
          std::ranges::find(graph_.input(), feeds[i].name, &onnx::ValueInfoProto::name);
      const Feed theirs{feeds[i].name, read_result(file, port->type()).value};
      require(serialize_value(theirs, port->type()) == serialize_value(feeds[i], port->type()),
              file.string(),
              " is not this run's input: give the --dim and --input that export had");
    }
  }

  // By the names in the files where those are the model's, and else by number.
  std::vector<HostValue> in_graph_order(const Feeds& results) const {
    std::multiset<std::string> given;
    std::multiset<std::string> wanted;
    for (const Feed& result : results) given.insert(result.name);
    for (const auto& port : graph_.output()) wanted.insert(port.name());
    std::vector<HostValue> values;
    for (const auto& port : graph_.output()) {
      const Feed& in_place = results[values.size()];
      const bool has_moved = given == wanted && in_place.name != port.name();
      values.push_back(
          (has_moved ? *std::ranges::find(results, port.name(), &Feed::name) : in_place).value);
    }
    return values;
  }

  const CaseRef& ref_;
  const Case& test_;
  const onnx::GraphProto& graph_ = test_.model.proto->graph();
  fs::path folder_;
  size_t runs_ = 0;
};

// An id takes more of its path where another case would share it, as it may have in the export.
fs::path results_folder(const CaseRef& ref, const fs::path& root) {
  const fs::path usual = export_name(ref);
  if (ref.is_bundled || usual != fs::path(ref.id).relative_path()) return root / usual;
  fs::path found = usual;
  fs::path longer = usual;
  const fs::path whole = ref.path.relative_path();
  const auto parts = std::distance(usual.begin(), usual.end());
  for (auto part = std::prev(whole.end(), parts); part != whole.begin();) {
    longer = *--part / longer;
    if (!fs::is_directory(root / longer)) continue;
    require(!fs::is_directory(root / found), "either of ", (root / found).string(), " and ",
            (root / longer).string(), " may hold this case's results");
    found = longer;
  }
  return root / found;
}

class SavedCaseBackend final : public Backend {
 public:
  SavedCaseBackend(const CaseRef& ref, const Case& test, fs::path root, BackendInfo info)
      : ref_(ref), test_(test), root_(std::move(root)), info_(std::move(info)) {}

  BackendInfo info() const override { return info_; }
  std::unique_ptr<Session> prepare(const Model& /*model*/) override {
    return std::make_unique<SavedCase>(ref_, test_, results_folder(ref_, root_));
  }

 private:
  const CaseRef& ref_;
  const Case& test_;
  fs::path root_;
  BackendInfo info_;
};

}  // namespace

std::unique_ptr<Backend> start_saved_outputs(const BackendSpec& backend) {
  BackendOptions(backend.options).check_all_read();
  return with_declared_types(std::make_unique<SavedRuntime>(root_of(backend)));
}

void adopt_exported_inputs(const CaseRef& ref, const InputChoices& choices,
                           const BackendSpec& backend, Case& test) {
  const onnx::GraphProto& graph = test.model.proto->graph();
  const auto ranges = given_ranges(graph, choices);
  for (size_t set = 0; set < test.data_sets.size() && !test.data_sets[set].seeded_inputs.empty();
       ++set) {
    DataSet& data = test.data_sets[set];
    DataSet exported;
    try {
      exported = read_inputs(results_folder(ref, root_of(backend)) / data_set_folder(set), graph);
    } catch (const Error&) {
      continue;  // The results may lie apart from the inputs.
    }
    for (auto& [name, value] : data.inputs) {
      const auto theirs = std::ranges::find(exported.inputs, name, &Feed::name);
      if (std::ranges::count(data.seeded_inputs, name) > 0 && !ranges.contains(name) &&
          theirs != exported.inputs.end() && has_same_form(theirs->value, value))
        value = theirs->value;
    }
  }
}

std::unique_ptr<Backend> saved_outputs_of(const CaseRef& ref, const Case& test,
                                          const BackendSpec& backend, const Backend& runtime) {
  return with_declared_types(
      std::make_unique<SavedCaseBackend>(ref, test, root_of(backend), runtime.info()));
}

}  // namespace parity
