#pragma once

#include "report/report.h"

// Small reports for tests.
namespace parity {

inline Result sample(const std::string& id, const std::string& backend,
                     Verdict verdict = Verdict::Pass) {
  Result result{.case_id = id, .backend = backend, .verdict = verdict};
  if (!result.is_clean()) result.standing = Standing::Unexpected;
  return result;
}

inline Report report_of(const std::vector<std::string>& backends, std::vector<Result> results) {
  Report report{.reference = {"cpu", "cpu"}, .results = std::move(results)};
  for (const std::string& name : backends) report.backends.push_back({{name, name}});
  return report;
}

}  // namespace parity
