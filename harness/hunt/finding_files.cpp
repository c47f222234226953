#include "hunt/finding_files.h"

#include <onnx/common/version.h>

#include <cmath>

#include "cases/write_case.h"
#include "report/digest.h"
#include "report/escape.h"
#include "triage/rounding.h"

namespace parity {
namespace {

constexpr const char* kReadme = "README.md";
constexpr const char* kScript = "repro.py";

constexpr const char* kScriptEnd = R"(

def tensors(kind):
    folder = pathlib.Path(__file__).parent / "test_data_set_0"
    count = len(list(folder.glob(f"{kind}_*.pb")))
    protos = [onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(count)]
    return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


outputs = run(str(pathlib.Path(__file__).parent / "model.onnx"), tensors("input"))
for got, (name, want) in zip(outputs, tensors("output").items(), strict=True):
    got = np.asarray(got)
    print(f"{name}: got {got.dtype} {got.shape}\n{got}\nwant {want.dtype} {want.shape}\n{want}")
    assert got.shape == want.shape, "the shape is wrong"
    assert got.dtype == want.dtype or not CHECKS_TYPES, "the type is wrong"
    # A float cannot hold every integer of 64 bits.
    if want.dtype.name in ("object", "int64", "uint64"):
        np.testing.assert_array_equal(got.astype(object), want.astype(object))
    else:
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=0, atol=TOLERANCE)
print("The outputs are right.")
)";

// Half way to the wrong answer, so that the script fails now and passes once the bug is fixed.
double script_tolerance(const Judgement& judgement) {
  constexpr double kShareOfSize = 0.01;
  double gap = 0;
  double size = 0;
  for (size_t i = 0; i < judgement.cut.want.size(); ++i) {
    const HostTensor& want = judgement.cut.want[i].tensor();
    if (judgement.got) gap = std::max(gap, largest_gap(judgement.got->at(i), want));
    if (is_float(want.type())) size = std::max(size, typical_size(want));
  }
  return gap > 0 && std::isfinite(gap) ? gap / 2 : kShareOfSize * size;
}

std::string script_for(const Finding& finding) {
  const std::optional<Cause> cause = finding.judgement.symptom.cause;
  return str(
      "\"\"\"Runs model.onnx, and fails unless it gives the outputs in test_data_set_0.\"\"\"\n\n",
      "import pathlib\n\nimport numpy as np\nimport onnx\n\n", finding.repro_source,
      "\n\nTOLERANCE = ", script_tolerance(finding.judgement),
      "\nCHECKS_TYPES = ", cause == Cause::Dtype || cause == Cause::StorageDtype ? "True" : "False",
      "\n", kScriptEnd);
}

std::string value_text(const HostValue& value) {
  constexpr int64_t kMostElementsShown = 24;
  if (!value.is_tensor()) return value.kind();
  const HostTensor& x = value.tensor();
  Names elements;
  for (int64_t i = 0; i < std::min(x.size(), kMostElementsShown); ++i)
    elements.push_back(x.text_at(i));
  if (x.size() > kMostElementsShown) elements.emplace_back("...");
  return str(x.type(), x.shape(), " {", joined(elements, ", "), "}");
}

// Indented, since no text can end such a block early.
std::string code_block(const std::string& text) {
  std::istringstream lines(text);
  std::string block;
  for (std::string line; std::getline(lines, line);) block += "    " + printable(line) + "\n";
  return block;
}

std::string values_text(const Judgement& judgement) {
  std::string text;
  for (const auto& [name, value] : judgement.cut.feeds)
    text += str("input ", name, "  ", value_text(value), "\n");
  for (size_t i = 0; i < judgement.cut.want.size(); ++i) {
    const std::string& name = judgement.cut.rules.outputs[i].name;
    if (judgement.got) text += str("got   ", name, "  ", value_text(judgement.got->at(i)), "\n");
    text += str("want  ", name, "  ", value_text(judgement.cut.want[i]), "\n");
  }
  return text;
}

std::string title_of(const Result& symptom) {
  if (symptom.verdict == Verdict::Crash) return "A crash";
  if (symptom.verdict == Verdict::Timeout) return "A hang";
  if (symptom.verdict != Verdict::Mismatch) return "An error on a valid model";
  if (symptom.cause == Cause::Shape) return "A wrong shape";
  return symptom.cause == Cause::Dtype || symptom.cause == Cause::StorageDtype ? "A wrong type"
                                                                               : "A wrong result";
}

std::string readme_for(const Finding& finding, const std::string& model_text) {
  const Result& symptom = finding.judgement.symptom;
  const auto& [spec, info, origin, precision] = finding.backend;
  std::ostringstream out;
  out << "# " << title_of(symptom) << " from " << markdown(spec.name)
      << (symptom.optimizer.empty() ? "" : ", in " + markdown(symptom.optimizer)) << "\n\n"
      << markdown(symptom.message) << "\n\n";
  if (!symptom.optimizer.empty())
    out << "It goes away with the pass " << markdown(symptom.optimizer) << " switched off.\n\n";
  out << "## Model\n\n"
      << code_block(model_text) << "\n## Got against want\n\n"
      << code_block(values_text(finding.judgement))
      << "\nThese two agree on what is wanted, and the values are those of the second:\n\n";
  for (const std::string& witness : finding.witnesses) out << "- " << markdown(witness) << '\n';
  out << "\n## Versions\n\n- " << markdown(spec.name) << ": " << markdown(info.device.name) << ", "
      << markdown(info.device.driver) << '\n';
  for (const auto& [key, value] : spec.options)
    out << "- Its option " << markdown(key) << ": " << markdown(value) << '\n';
  out << "- ONNX " << onnx::LAST_RELEASE_VERSION << ", whose checker accepts the model\n"
      << "- onnx-parity " << ONNX_PARITY_VERSION << "\n\n## To reproduce\n\n"
      << (finding.repro_source.empty() ? "" : "Run `python repro.py`. ")
      << "This folder is a case in the layout of ONNX's own tests.\n";
  return out.str();
}

}  // namespace

void describe_finding(const fs::path& folder, const Finding& finding) {
  write_file(folder / kReadme, readme_for(finding, read_file(folder / "model.onnxtxt")));
  if (!finding.repro_source.empty()) write_file(folder / kScript, script_for(finding));
}

void remove_finding(const fs::path& folder) {
  for (const char* name : {kReadme, kScript}) fs::remove(folder / name);
  remove_case(folder);
}

}  // namespace parity
