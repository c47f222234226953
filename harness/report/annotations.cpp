#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {
namespace {

// GitHub shows no more of each kind from one step.
constexpr size_t kMostAnnotations = 10;

std::string escaped(std::string_view text, std::string_view special) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = special.find(c) != std::string_view::npos;
    safe += is_special ? str('%', c < 16 ? "0" : "", std::uppercase, std::hex, static_cast<int>(c))
                       : std::string{c};
  }
  return safe;
}

std::string annotation(const char* kind, const std::string& file, const std::string& title,
                       const std::string& text) {
  const auto property = [](const std::string& value) { return escaped(printable(value), "%:,"); };
  return str("::", kind, ' ', file.empty() ? "" : "file=" + property(file) + ",",
             "title=", property(title), "::", escaped(text, "%\n"), '\n');
}

// GitHub takes a path from the repository's root, which is where a step starts.
std::string file_of(const Result& result) {
  return result.path.empty() ? "" : fs::proximate(result.path).string();
}

}  // namespace

std::string github_annotations(const Report& report) {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  for (const std::string& caveat : caveats(report))
    warnings.push_back(annotation("warning", "", "onnx-parity", printable(caveat)));
  for (const FailureGroup& group : failure_groups(report)) {
    if (group.is_known || errors.size() == kMostAnnotations) continue;
    const Result& smallest = *group.results.front();
    errors.push_back(annotation("error", file_of(smallest), group.title(),
                                joined(failure_lines(report, smallest), "\n")));
  }
  for (const Result& result : report.results) {
    std::vector<std::string> notes = result.warnings;
    if (result.has_override())
      notes.push_back("tolerance override: " + override_text(*result.tolerance));
    for (const std::string& warning : notes) {
      if (warnings.size() < kMostAnnotations)
        warnings.push_back(annotation("warning", file_of(result),
                                      str(result.case_id, " on ", result.backend),
                                      printable(warning)));
    }
  }
  return joined(errors, "") + joined(warnings, "");
}

}  // namespace parity
