// Fuzzes each reader of a file that users write. An input's first byte chooses the reader.

#include <onnx/onnx_pb.h>

#include <array>

#include "cases/json_data.h"
#include "cases/model_file.h"
#include "cases/npy.h"
#include "cases/npz_data.h"
#include "cases/proto_data.h"
#include "cases/tolerance_file.h"
#include "fuzz/support.h"
#include "known/expectations.h"
#include "report/changes.h"
#include "report/forms.h"
#include "report/merge.h"
#include "report/report_json.h"

namespace parity {
namespace {

// A broken promise, which allowing_refusal() lets through.
using Finding = std::logic_error;

const Model& one_node_model() {
  static const Model model = parse_model(
      R"(<ir_version: 9, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Neg(x) })");
  return model;
}

// This also reads every element.
void check_matches_itself(const HostValue& value) {
  require<Finding>(compare_outputs({value}, {value}, {.outputs = {{"y"}}}).matches(),
                   "a value differs from itself");
}

void check_data_set(const DataSet& data) {
  for (const Feed& input : data.inputs) check_matches_itself(input.value);
  for (const HostValue& output : *data.expected) check_matches_itself(output);
}

void npy(std::string_view bytes) { check_matches_itself(parse_npy(bytes)); }

void npz(std::string_view bytes) {
  check_data_set(read_npz_data(scratch_file("data.npz", bytes), one_node_model().proto->graph()));
}

void json_data(std::string_view bytes) {
  Case loaded{one_node_model()};
  read_json_data(scratch_file("case.json", bytes), loaded);
  for (const DataSet& data : loaded.data_sets) check_data_set(data);
}

void proto_value(std::string_view bytes) {
  const fs::path path = scratch_file("proto/input_0.pb", bytes);
  scratch_file("proto/weights", "sixteen bytes...");
  std::array<onnx::TypeProto, 3> types;
  types[1].mutable_sequence_type();
  types[2].mutable_optional_type();
  for (const onnx::TypeProto& type : types) {
    allowing_refusal([&] { check_matches_itself(read_value(path, type).value); });
  }
}

void config_txt(std::string_view bytes) {
  read_tolerance(scratch_file("config/config.txt", bytes).parent_path());
}

void data_json(std::string_view bytes) {
  const fs::path folder = scratch_file("data/data.json", bytes).parent_path();
  read_tolerance(folder);
  read_float64_tolerance(folder);
}

void expected_file(std::string_view bytes) {
  const fs::path folder = scratch_file("expected/cpu.json", bytes).parent_path();
  Expectations expectations(folder, "cpu");
  Result result{.case_id = "s/c", .verdict = Verdict::Unsupported, .message = "a reason"};
  expectations.update(result, "CPU");
  expectations.save();
  try {
    Expectations(folder, "cpu").judge(result, "CPU");
  } catch (const Error& error) {
    fail<Finding>("an updated file cannot be read: ", error.what());
  }
  require<Finding>(result.standing == Standing::KnownFailure, "an update was lost");
}

void report(std::string_view bytes) {
  const Report read = read_report(scratch_file("report.json", bytes));
  changes_markdown(changes_between(read, read));
  const Report merged = merge_reports({{"report.json", read}});
  for (const auto& form :
       {terminal_summary, junit_xml, matrix_markdown, matrix_csv, summary_markdown}) {
    form(merged);
  }
  report_html(merged, to_json(merged));
}

void model_text(std::string_view bytes) { read_model(scratch_file("model.onnxtxt", bytes)); }

// In the order of READERS in harness/fuzz/seeds.py.
constexpr std::array kReaders{npy,       npz,           json_data, proto_value, config_txt,
                              data_json, expected_file, report,    model_text};

}  // namespace
}  // namespace parity

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace parity;
  if (size == 0 || data[0] >= kReaders.size()) return -1;
  cap_memory();
  allowing_refusal([&] { kReaders.at(data[0])(as_text(data + 1, size - 1)); });
  return 0;
}
