#include "commands/hunt/finding_files.h"

#include <onnx/common/version.h>

#include <cmath>

#include "cases/write_case.h"
#include "judge/judge.h"
#include "report/digest.h"
#include "report/escape.h"

namespace parity {
namespace {

constexpr const char* kReadme = "README.md";
constexpr const char* kBefore = "before";
constexpr const char* kScript = "repro.py";

constexpr const char* kScriptEnd = R"(

def tensors(case, kind):
    folder = case / "test_data_set_0"
    count = len(list(folder.glob(f"{kind}_*.pb")))
    protos = [onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(count)]
    return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


here = pathlib.Path(__file__).parent
for case in [here / "before" / str(i) for i in range(MODELS_BEFORE)]:
    run(str(case / "model.onnx"), tensors(case, "input"))
runs = [run(str(here / "model.onnx"), tensors(here, "input")) for _ in range(RUNS)]
wanted = tensors(here, "output").items()
for got, (name, want) in [pair for outputs in runs for pair in zip(outputs, wanted, strict=True)]:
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
double script_tolerance(const Ruling& ruling) {
  constexpr double kShareOfSize = 0.01;
  double gap = 0;
  double size = 0;
  for (size_t i = 0; i < ruling.part.wanted().size(); ++i) {
    const HostTensor want = ruling.part.wanted()[i].tensor();
    if (ruling.got) gap = std::max(gap, largest_gap(ruling.got->at(i), want));
    if (is_float(want.type())) size = std::max(size, typical_size(want));
  }
  return gap > 0 && std::isfinite(gap) ? gap / 2 : kShareOfSize * size;
}

// A failure of chance may take longer to show the next time.
int runs_of_script(const Finding& finding) {
  constexpr int kRunsForChance = 100;
  return finding.sequence != nullptr && finding.sequence->cause == Cause::Unrepeatable
             ? kRunsForChance
             : 1;
}

std::string script_for(const Finding& finding) {
  const std::optional<Cause> cause = finding.ruling.symptom.cause;
  return str(
      "\"\"\"Runs model.onnx, and fails unless it gives the outputs in test_data_set_0.\"\"\"\n\n",
      "import pathlib\n\nimport numpy as np\nimport onnx\n\n", finding.repro_source,
      "\n\nTOLERANCE = ", script_tolerance(finding.ruling),
      "\nCHECKS_TYPES = ", cause == Cause::Dtype || cause == Cause::StorageDtype ? "True" : "False",
      "\nMODELS_BEFORE = ", finding.sequence != nullptr ? finding.sequence->before.size() : 0,
      "\nRUNS = ", runs_of_script(finding), "\n", kScriptEnd);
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

std::string values_text(const Ruling& ruling) {
  std::string text;
  for (const auto& [name, value] : ruling.part.feeds)
    text += str("input ", name, "  ", value_text(value), "\n");
  for (size_t i = 0; i < ruling.part.wanted().size(); ++i) {
    const std::string name = ruling.part.output_names()[i];
    if (ruling.got) text += str("got   ", name, "  ", value_text(ruling.got->at(i)), "\n");
    text += str("want  ", name, "  ", value_text(ruling.part.wanted()[i]), "\n");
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
  const Result& symptom = finding.ruling.symptom;
  const auto& [spec, info, origin, precision] = finding.backend;
  std::ostringstream out;
  out << "# " << title_of(symptom) << " from " << markdown(spec.name)
      << (symptom.optimizer.empty() ? "" : ", in " + markdown(symptom.optimizer)) << "\n\n"
      << markdown(symptom.message) << "\n\n";
  if (!symptom.optimizer.empty())
    out << "It goes away with the pass " << markdown(symptom.optimizer) << " switched off.\n\n";
  if (const Sequence* sequence = finding.sequence) {
    out << "It is right in other runs. In one process, "
        << (sequence->comes_back ? "it fails as " : "it failed once as ") << sequence->text()
        << (sequence->before.empty() ? "" : ". Those are in `before`, in their order") << ".\n\n";
  }
  out << "## Model\n\n"
      << code_block(model_text) << "\n## Got against want\n\n"
      << code_block(values_text(finding.ruling))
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

void write_finding_files(const fs::path& folder, const Finding& finding) {
  const auto write = [](const fs::path& to, const Part& part) {
    write_case(to, part.proto(), {"", part.feeds, part.wanted()}, std::nullopt, true);
  };
  write(folder, finding.ruling.part);
  for (size_t i = 0; finding.sequence != nullptr && i < finding.sequence->before.size(); ++i) {
    // Nobody checks their outputs, so they get none.
    const Part& part = finding.sequence->before[i];
    write_case(folder / kBefore / str(i), part.proto(), {"", part.feeds});
  }
  write_file(folder / kReadme, readme_for(finding, read_file(folder / "model.onnxtxt")));
  if (!finding.repro_source.empty()) write_file(folder / kScript, script_for(finding));
}

void remove_finding(const fs::path& folder) {
  for (const char* name : {kReadme, kScript}) fs::remove(folder / name);
  for (int i = 0; fs::exists(folder / kBefore / str(i)); ++i)
    remove_case(folder / kBefore / str(i));
  std::error_code kept;  // It may hold a user's files.
  fs::remove(folder / kBefore, kept);
  remove_case(folder);
}

}  // namespace parity
