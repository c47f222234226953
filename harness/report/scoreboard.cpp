#include "report/scoreboard.h"

#include <iomanip>
#include <sstream>

#include "files/json.h"
#include "report/digest.h"
#include "report/markdown_table.h"

namespace parity {
namespace {

constexpr size_t kCausesShown = 15;
constexpr size_t kLongestExample = 200;

using Labels = std::vector<std::string>;

const BackendReport& backend_of(const RuntimeRun& run) { return run.report.backends.front(); }

struct Score {
  int passed = 0;
  int fell_back = 0;
  int wrong = 0;
  int broken = 0;  // An error, a crash or a timeout.
  int cases = 0;

  void add(const Result& result) {
    const Verdict verdict = result.verdict;
    ++cases;
    (result.has_fallen_back() ? fell_back : passed) += verdict == Verdict::Pass ? 1 : 0;
    wrong += verdict == Verdict::Mismatch ? 1 : 0;
    for (const Verdict failure : {Verdict::Error, Verdict::Crash, Verdict::Timeout})
      broken += verdict == failure ? 1 : 0;
  }

  std::string text() const {
    return str(passed, fell_back > 0 ? str(", ", fell_back, " fell back") : "",
               wrong > 0 ? str(", ", wrong, " wrong") : "",
               broken > 0 ? str(", ", broken, " failed") : "");
  }
};

std::vector<Row> score_table(const std::vector<RuntimeRun>& runtimes, const char* heading,
                             Labels (*labels_of)(const ModelFacts&)) {
  std::vector<Row> rows{{heading, "cases"}};
  std::map<std::string, std::vector<Score>> scores;
  for (size_t i = 0; i < runtimes.size(); ++i) {
    rows.front().push_back(backend_of(runtimes[i]).spec.name);
    for (const Result& result : runtimes[i].report.results) {
      for (const std::string& label : labels_of(result.model))
        scores.try_emplace(label, runtimes.size()).first->second[i].add(result);
    }
  }
  for (const auto& [label, own] : scores) {
    Row& row =
        rows.emplace_back(Row{label.substr(label.find_first_not_of(' ')), str(own[0].cases)});
    for (const Score& score : own) row.push_back(score.text());
  }
  return rows;
}

// A case of several ops would blame each for what one lacks.
Labels by_op(const ModelFacts& model) {
  Labels ops = model.ops;
  if (ops.size() > 1) std::erase(ops, "Constant");
  return ops.size() == 1 ? ops : Labels{"(several ops)"};
}

Labels by_type(const ModelFacts& model) { return model.types; }

// The spaces put them in order.
Labels by_opset(const ModelFacts& model) {
  return {model.opset == 0 ? "other domains" : str(std::setw(4), model.opset)};
}

std::vector<Row> totals_by_runtime(const std::vector<RuntimeRun>& runtimes) {
  constexpr std::array kShown{Verdict::Pass,       Verdict::Mismatch, Verdict::Unsupported,
                              Verdict::Error,      Verdict::Crash,    Verdict::Timeout,
                              Verdict::Unverified, Verdict::Invalid};
  std::vector<Row> rows{{"runtime"}};
  for (const Verdict verdict : kShown) rows.front().emplace_back(name_of(verdict));
  rows.front().insert(rows.front().end(), {"partly fell back", "fell back"});
  for (const RuntimeRun& run : runtimes) {
    Row& row = rows.emplace_back(Row{backend_of(run).spec.name});
    Totals totals = totals_of(run.report, row.front());
    std::map<Placement, int> fallbacks;
    for (const Result& result : run.report.results) {
      if (result.verdict == Verdict::Pass && result.has_fallen_back())
        ++fallbacks[result.placement.value()];
    }
    for (const Verdict verdict : kShown) row.push_back(str(totals.verdicts[verdict]));
    row.insert(row.end(), {str(fallbacks[Placement::Assisted]), str(fallbacks[Placement::Host])});
  }
  return rows;
}

// Returns what it took out, as a table.
std::vector<Row> leave_out(const std::vector<WrongCases>& wrong,
                           std::vector<RuntimeRun>& runtimes) {
  std::vector<Row> rows{{"cases", "first case", "what is wrong"}};
  for (const WrongCases& group : wrong) {
    std::set<std::string> met;
    for (RuntimeRun& run : runtimes) {
      for (const Result& result : run.report.results) {
        if (group.ids.contains(result.case_id)) met.insert(result.case_id);
      }
      std::erase_if(run.report.results,
                    [&](const Result& result) { return met.contains(result.case_id); });
    }
    if (!met.empty()) rows.push_back({str(met.size()), *met.begin(), group.reason});
  }
  return rows;
}

std::string overview_page(const std::vector<RuntimeRun>& runtimes, const std::string& cases,
                          const std::vector<Row>& left_out, const std::vector<std::string>& parts) {
  std::ostringstream out;
  out << "# Scoreboard\n\n"
      << counted(runtimes.front().report.results.size(), "case") << " from " << markdown(cases)
      << ", measured with onnx-parity " << markdown(runtimes.front().report.version)
      << ". No runtime has a known failure or a\ntolerance override here. See also "
         "[each op](ops.md), and [the causes of failures](causes.md).\n\n";
  print_table(out, totals_by_runtime(runtimes));
  out << "\nA case that is right is no pass if a provider left some or all of its nodes to the "
         "CPU. The last\ntwo columns count those.\n";
  for (const std::string& part : parts)
    out << "\nThe suite `" << part << "` has [a scoreboard of its own](" << part
        << "/README.md).\n";
  if (left_out.size() > 1) {
    out << "\n## Left out\n\nThese further cases have wrong expected outputs, and count for and "
           "against nobody.\n\n";
    print_table(out, left_out);
  }
  out << "\n## Runtimes\n\n";
  std::vector<Row> rows{{"runtime", "version", "device", "adapter", "storage"}};
  for (const RuntimeRun& run : runtimes) {
    const auto& [device, storage, claim_reason] = backend_of(run).info;
    rows.push_back({backend_of(run).spec.name, device.driver,
                    device.name + (device.emulates_gpu ? " (software)" : ""), run.adapter,
                    storage_text(storage)});
  }
  print_table(out, rows);
  out << "\n## By type\n\n"
         "A cell gives the cases passed, then those with a wrong output, and those that failed\n"
         "with an error, a crash or a timeout. The rest are unsupported or unverified. A case "
         "counts\n"
         "for each type that its model holds.\n\n";
  print_table(out, score_table(runtimes, "type", by_type));
  out << "\n## By opset\n\n";
  print_table(out, score_table(runtimes, "opset", by_opset));
  return out.str();
}

std::string ops_page(const std::vector<RuntimeRun>& runtimes) {
  std::ostringstream out;
  out << "# Scoreboard by op\n\nA row counts the cases that hold that op alone. Cells read as in "
         "the [overview](README.md#by-type).\n\n";
  print_table(out, score_table(runtimes, "op", by_op));
  return out.str();
}

std::string causes_page(const std::vector<RuntimeRun>& runtimes) {
  std::ostringstream out;
  out << "# Causes of failures\n\nThe largest groups for each runtime, by op or by message, where "
         "`*` stands for a name or a number.\nA mismatch is a difference from the case's expected "
         "outputs, and those can be wrong too.\n";
  for (const RuntimeRun& run : runtimes) {
    out << "\n## " << markdown(backend_of(run).spec.name) << "\n\n";
    std::vector<FailureGroup> groups = failure_groups(run.report);
    std::erase_if(groups, [](const FailureGroup& group) {
      const Result& result = *group.results.front();
      return result.ran_well() && !result.lacks_comparison();
    });
    std::vector<Row> rows{{"cases", "kind", "op or message", "smallest case", "its message"}};
    size_t rest = 0;
    for (const FailureGroup& group : groups) {
      const Result& smallest = *group.results.front();
      if (rows.size() > kCausesShown) {
        rest += group.results.size();
        continue;
      }
      rows.push_back({str(group.results.size()), group.kind, group.subject, smallest.case_id,
                      smallest.message.substr(0, kLongestExample)});
    }
    print_table(out, rows);
    if (rest > 0) {
      out << "\nAnd " << counted(rest, "case") << " in "
          << counted(groups.size() - kCausesShown, "smaller group") << ".\n";
    }
  }
  return out.str();
}

}  // namespace

std::vector<WrongCases> read_wrong_cases(const fs::path& path) {
  return read_json_file<UsageError>(path, [](const Json& json) {
    check_keys(json, {"schema", "wrong_cases"});
    check_schema(json, 1);
    std::vector<WrongCases> groups;
    for (const Json& group : json.at("wrong_cases")) {
      check_keys(group, {"reason", "cases"});
      groups.push_back(
          {group.at("reason").get<std::string>(), group.at("cases").get<std::set<std::string>>()});
    }
    return groups;
  });
}

void write_scoreboard(std::vector<RuntimeRun> runtimes, const std::string& cases,
                      const std::vector<WrongCases>& wrong, const std::vector<std::string>& parts,
                      const fs::path& folder) {
  const std::vector<Row> left_out = leave_out(wrong, runtimes);
  write_files({{folder / "README.md", overview_page(runtimes, cases, left_out, parts)},
               {folder / "ops.md", ops_page(runtimes)},
               {folder / "causes.md", causes_page(runtimes)}});
}

}  // namespace parity
