#include "report/agreement.h"

#include <map>

namespace parity {
namespace {

bool has_right_values(const Result& result) {
  return result.verdict == Verdict::Pass || result.cause == Cause::StorageDtype;
}

int Agreement::* relation(const Result& a, const Result& b) {
  if (has_right_values(a) && has_right_values(b)) return &Agreement::agree;
  if (a.parity == Parity::Agree && b.parity == Parity::Agree) return &Agreement::agree;
  if (a.parity && b.parity && a.parity != b.parity) return &Agreement::differ;
  if (has_right_values(a) && b.verdict == Verdict::Mismatch) return &Agreement::differ;
  if (has_right_values(b) && a.verdict == Verdict::Mismatch) return &Agreement::differ;
  return &Agreement::unknown;
}

}  // namespace

std::vector<std::vector<Agreement>> agreement_grid(const Report& report) {
  std::map<std::string_view, size_t> positions;
  for (const BackendReport& backend : report.backends) {
    positions.emplace(backend.spec.name, positions.size());
  }
  std::map<std::string_view, std::vector<std::pair<size_t, const Result*>>> by_case;
  for (const Result& result : report.results) {
    by_case[result.case_id].emplace_back(positions.at(result.backend), &result);
  }
  std::vector grid(positions.size(), std::vector<Agreement>(positions.size()));
  for (const auto& [id, results] : by_case) {
    for (const auto& [row, a] : results) {
      for (const auto& [column, b] : results) ++(grid[row][column].*relation(*a, *b));
    }
  }
  return grid;
}

}  // namespace parity
