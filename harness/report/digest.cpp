#include "report/digest.h"

#include <algorithm>
#include <tuple>

#include "report/escape.h"
#include "report/message_pattern.h"

namespace parity {
namespace {

std::string subject_of(const Result& result) {
  if (!result.optimizer.empty()) return "optimizer " + result.optimizer;
  if (result.cause == Cause::StorageDtype && !result.differences.empty()) {
    const Difference& difference = result.differences.front();
    if (difference.type && difference.storage) {
      return str(*difference.type, " stored as ", short_name_of(*difference.storage));
    }
  }
  if (result.doubt && !result.has_gradient_mismatch()) return std::string(name_of(*result.doubt));
  const auto& node = result.has_gradient_mismatch() ? result.gradient->node : result.node;
  return node ? node->op : "";
}

// A message that several ops share says more than the op does. So does one that has no op.
std::map<const Result*, std::string> shared_messages(const Report& report) {
  constexpr size_t kLongestSubject = 160;
  std::map<std::tuple<std::string, Verdict, std::string>, std::vector<const Result*>> alike;
  for (const Result& result : report.results) {
    if (is_told_by_message(result) && result.optimizer.empty())
      alike[{result.backend, result.verdict, message_pattern(result)}].push_back(&result);
  }
  std::map<const Result*, std::string> subjects;
  for (const auto& [key, results] : alike) {
    const std::string op = subject_of(*results.front());
    const auto is_of_op = [&](const Result* other) { return subject_of(*other) == op; };
    if (results.size() == 1 || (!op.empty() && std::ranges::all_of(results, is_of_op))) continue;
    const std::string& pattern = std::get<2>(key);
    const std::string subject = str('"', pattern.substr(0, kLongestSubject),
                                    pattern.size() > kLongestSubject ? "*" : "", '"');
    for (const Result* result : results) subjects[result] = subject;
  }
  return subjects;
}

void add_backend_words(std::string& command, const char* flag, const BackendSpec& backend) {
  command += str(" ", flag, " ", shell_word(backend_word(backend)));
  for (const auto& [key, value] : backend.options) {
    command += " --backend-option " + shell_word(str(backend.name, ".", key, "=", value));
  }
}

bool is_about_another_backend(const std::string& flag, const std::set<std::string>& names) {
  constexpr std::string_view kStart = "--precision=";
  const size_t equals = flag.rfind('=');
  return flag.starts_with(kStart) && equals >= kStart.size() &&
         !names.contains(flag.substr(kStart.size(), equals - kStart.size()));
}

// Only its findings are results, so the graphs are counted.
std::vector<std::vector<std::string>> hunt_totals(const Report& report) {
  std::vector<std::string> names;
  names.reserve(report.backends.size());
  for (const BackendReport& backend : report.backends) names.push_back(backend.spec.name);
  std::vector<std::vector<std::string>> table{{"backend", "graphs"},
                                              {joined(names, ", "), str(report.hunt->graphs())}};
  const auto add = [&](const std::string& heading, int64_t count) {
    table.front().push_back(heading);
    table.back().push_back(str(count));
  };
  std::vector<std::pair<std::string, int64_t>> outcomes(report.hunt->outcomes.begin(),
                                                        report.hunt->outcomes.end());
  std::ranges::stable_sort(outcomes, {}, [](const auto& outcome) { return -outcome.second; });
  for (const auto& [outcome, count] : outcomes) add(outcome, count);
  add("findings", std::ssize(report.results));
  add("unexpected",
      std::ssize(report.results) - std::ranges::count_if(report.results, &Result::is_as_expected));
  return table;
}

}  // namespace

std::string counted(size_t count, std::string_view noun) {
  return str(count, " ", noun, count == 1 ? "" : "s");
}

std::string claim_text(const Claim& claim, const BackendInfo& info) {
  return name_of(claim) + (info.claim_reason.empty() ? "" : ", since " + info.claim_reason);
}

std::string fallback_text(const Result& result) {
  if (!result.node_places || result.node_places->on_cpu.empty()) return "";
  const auto& [on_device, on_cpu] = *result.node_places;
  std::map<std::string, int> counts;
  for (const NodeRef& node : on_cpu) ++counts[node.op];
  std::vector<std::string> ops;
  ops.reserve(counts.size());
  for (const auto& [op, count] : counts) ops.push_back(count > 1 ? str(op, " (", count, ")") : op);
  return str(on_cpu.size(), " of ", counted(on_cpu.size() + on_device.size(), "node"),
             " ran on the CPU: ", joined(ops, ", "));
}

std::string backend_word(const BackendSpec& backend) {
  return backend.name == backend.spec ? backend.spec : backend.name + "=" + backend.spec;
}

std::string storage_text(const StorageTypes& storage, std::span<const DType> types) {
  std::vector<std::string> parts;
  for (const DType type : types) {
    if (storage.of(type) != type)
      parts.push_back(str(type, " as ", short_name_of(storage.of(type))));
  }
  return joined(parts, ", ");
}

std::vector<DType> narrowed_types(const StorageTypes& storage) {
  std::vector<DType> types;
  for (const DType type : all_dtypes()) {
    if (storage.narrows(type)) types.push_back(type);
  }
  return types;
}

std::string override_text(const ToleranceOverride& custom) {
  return str("rtol ", custom.tolerance.relative, ", atol ", custom.tolerance.absolute, ": ",
             custom.reason);
}

std::string stale_text(const StaleEntry& entry) {
  return str(entry.file, " lists ", entry.case_id,
             ", which no longer exists: remove the entry, or use --update-expected.");
}

std::string headline(const Report& report) {
  if (report.hunt) {
    const auto fresh =
        std::ssize(report.results) - std::ranges::count_if(report.results, &Result::is_as_expected);
    return str(counted(report.results.size(), "finding"), " in ",
               counted(report.hunt->graphs(), "graph"), ", ", fresh, " of them new");
  }
  if (report.results.empty() && !report.is_complete) return "no results";
  const std::string results = counted(report.results.size(), "result");
  const auto unexpected =
      std::ssize(report.results) - std::ranges::count_if(report.results, &Result::is_as_expected);
  if (unexpected > 0) return str(unexpected, " of ", results, " unexpected");
  if (!report.stale_entries.empty())
    return counted(report.stale_entries.size(), "listed case") + " missing";
  const auto known = std::ranges::count(report.results, Standing::KnownFailure, &Result::standing);
  return results + " as expected" +
         (known > 0 ? ", including " + counted(known, "known failure") : "");
}

bool is_of_one_case(const Report& report) {
  return !report.hunt && !report.results.empty() && report.shard.count == 1 &&
         report.results.front().case_id == report.results.back().case_id;
}

std::vector<std::string> caveats(const Report& report) {
  std::vector<std::string> lines;
  if (!report.is_complete) lines.emplace_back(kIncomplete);
  if (report.shard.count > 1) {
    lines.push_back(
        str("This is only shard ", report.shard.index, " of ", report.shard.count, "."));
  }
  for (const StaleEntry& entry : report.stale_entries) lines.push_back(stale_text(entry));
  for (const BackendReport& backend : report.backends) {
    if (backend.spec.spec.starts_with("imitate:"))
      lines.push_back(str(backend.spec.name, " ran on ", backend.info.device.name, "."));
  }
  return lines;
}

std::vector<std::string> shared_flags(const Report& report) {
  std::vector<std::string> flags = report.flags;
  std::erase_if(flags, [](const std::string& flag) {
    return flag.starts_with("--expected=") || flag.starts_with("--timeout=");
  });
  return flags;
}

Totals totals_of(const Report& report, const std::string& backend) {
  Totals totals;
  for (const Result& result : report.results) {
    if (result.backend != backend) continue;
    const bool is_fallback = result.verdict == Verdict::Pass && result.has_fallen_back();
    ++(is_fallback ? totals.fallbacks : totals.verdicts[result.verdict]);
    if (result.verdict == Verdict::Pass && result.placement == Placement::Host && !is_fallback)
      ++totals.host_passes;
    if (result.placement) totals.reports_placement = true;
    if (result.parity == Parity::Differ) ++totals.differ;
    if (!result.is_as_expected()) ++totals.unexpected;
    if (result.gradient) ++totals.gradients[result.gradient->verdict];
  }
  return totals;
}

std::vector<std::vector<std::string>> totals_table(const Report& report) {
  if (report.hunt) return hunt_totals(report);
  VerdictCounts verdicts{{Verdict::Mismatch, 0}, {Verdict::Unsupported, 0}};
  VerdictCounts gradients;
  for (const Result& result : report.results) {
    if (result.verdict != Verdict::Pass) ++verdicts[result.verdict];
    if (result.gradient) ++gradients[result.gradient->verdict];
  }
  const bool has_fallback = std::ranges::any_of(report.results, &Result::has_fallen_back);
  std::vector<std::vector<std::string>> table{{"backend"}};
  for (const BackendReport& backend : report.backends) {
    Totals totals = totals_of(report, backend.spec.name);
    std::vector<std::string> headings{"backend"};
    std::vector<std::string> row{backend.spec.name};
    const auto add = [&](std::string_view heading, int count) {
      headings.emplace_back(heading);
      row.push_back(std::to_string(count));
    };
    add("pass", totals.verdicts[Verdict::Pass]);
    add("of which host", totals.host_passes);
    if (!totals.reports_placement) row.back() = "-";
    if (has_fallback) add("with fall-back", totals.fallbacks);
    for (const auto& [verdict, count] : verdicts) add(name_of(verdict), totals.verdicts[verdict]);
    add("differ", totals.differ);
    const bool differentiates = totals.differentiates();
    for (const auto& [verdict, count] : gradients) {
      add(str("gradient ", name_of(verdict)), totals.gradients[verdict]);
      if (!differentiates) row.back() = "-";
    }
    add("unexpected", totals.unexpected);
    table.front() = std::move(headings);
    table.push_back(std::move(row));
  }
  return table;
}

std::string failure_kind(const Result& result) {
  if (result.standing == Standing::UnexpectedPass) return "unexpected pass";
  if (result.has_gradient_mismatch()) return "gradient mismatch";
  if (result.ran_well() && !result.lacks_comparison()) return "differ";
  return std::string(result.cause ? name_of(*result.cause) : name_of(result.verdict));
}

const std::string& failure_message(const Result& result) {
  return result.has_gradient_mismatch() ? result.gradient->message : result.message;
}

std::string FailureGroup::title() const {
  return str(backend, ", ", kind, subject.empty() ? "" : ", ", subject, ": ",
             counted(results.size(), "case"));
}

std::vector<FailureGroup> failure_groups(const Report& report) {
  std::map<std::tuple<bool, std::string, std::string, std::string>, std::vector<const Result*>>
      members;
  const auto messages = shared_messages(report);
  for (const Result& result : report.results) {
    if (result.standing == Standing::Clean) continue;
    const auto message = messages.find(&result);
    // One faulty pass gives wrong values, shapes and types alike.
    const bool is_by_verdict = !result.optimizer.empty() && result.verdict == Verdict::Mismatch;
    members[{result.is_as_expected(), result.backend,
             is_by_verdict ? std::string(name_of(result.verdict)) : failure_kind(result),
             message != messages.end() ? message->second : subject_of(result)}]
        .push_back(&result);
  }
  std::vector<FailureGroup> groups;
  for (auto& [key, results] : members) {
    const auto& [is_known, backend, kind, subject] = key;
    std::ranges::stable_sort(results, {}, &Result::node_count);
    groups.push_back({backend, kind, subject, is_known, std::move(results)});
  }
  std::ranges::stable_sort(groups, {}, [](const FailureGroup& group) {
    return std::pair(group.is_known, -std::ssize(group.results));
  });
  return groups;
}

std::map<std::string, std::set<std::string>> cases_by_need(const Report& report) {
  std::map<std::string, std::set<DType>> types_by_case;
  for (const Result& result : report.results) {
    for (const DType type : result.needs) types_by_case[result.case_id].insert(type);
  }
  std::map<std::string, std::set<std::string>> cases;
  for (const auto& [id, types] : types_by_case) {
    std::vector<std::string> needs;
    for (const DType type : types) needs.push_back(str(type, " as ", short_name_of(type)));
    cases[joined(needs, ", ")].insert(id);
  }
  return cases;
}

std::string repeat_command(const Report& report, const Result& result) {
  const bool has_fault = !result.ran_well() && result.verdict != Verdict::Invalid;
  std::string command = has_fault ? "onnx-parity triage " : "onnx-parity run ";
  if (result.comparison)
    command = str("onnx-parity compare ", shell_word(result.comparison->baseline), " ");
  command += shell_word(result.path.empty() ? result.case_id : result.path);
  bool has_reference = report.reference == BackendSpec{"cpu", "cpu"};
  const std::vector<std::string>* flags = &report.flags;
  std::set<std::string> names{report.reference.name};
  for (const BackendReport& backend : report.backends) {
    if (backend.spec.name != result.backend) continue;
    BackendSpec spec = backend.spec;
    if (backend.origin) {
      // The name is what finds its known failures.
      spec.name = backend.origin->name;
      flags = &backend.origin->flags;
    }
    names.insert(spec.name);
    add_backend_words(command, "--backend", spec);
    if (!has_reference && spec == report.reference) {
      add_backend_words(command, "--reference", {spec.name, spec.spec});
      has_reference = true;
    }
  }
  if (!has_reference && !report.reference.spec.empty())
    add_backend_words(command, "--reference", report.reference);
  for (const std::string& flag : *flags) {
    if (is_about_another_backend(flag, names)) continue;
    // A result with a fault has no gradient to check.
    if (!has_fault || flag != "--grad") command += " " + shell_word(flag);
  }
  return command;
}

}  // namespace parity
