#include <iomanip>
#include <pugixml.hpp>
#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/sentences.h"

namespace parity {
namespace {

struct Counts {
  int tests = 0;
  int failures = 0;
  int errors = 0;
  int skipped = 0;
  double seconds = 0;
};

void set(pugi::xml_node element, const char* name, std::string_view text) {
  element.append_attribute(name) = printable(text).c_str();
}

std::string duration(double seconds) { return str(std::fixed, std::setprecision(3), seconds); }

void set_counts(pugi::xml_node element, const Counts& counts) {
  element.append_attribute("tests") = counts.tests;
  element.append_attribute("failures") = counts.failures;
  element.append_attribute("errors") = counts.errors;
  element.append_attribute("skipped") = counts.skipped;
  set(element, "time", duration(counts.seconds));
}

// What a reader should know about a result, whatever its verdict.
std::vector<std::string> notes_on(const Result& result) {
  std::vector<std::string> notes;
  if (result.verdict == Verdict::Pass && result.placement == Placement::Host) {
    notes.emplace_back("Passed on the host: the backend did none of the work.");
  }
  if (result.resolution) notes.push_back("Resolution: " + resolution_text(result));
  if (result.tolerance) notes.push_back("Tolerance override: " + override_text(*result.tolerance));
  for (const std::string& warning : result.warnings) notes.push_back("Warning: " + warning);
  for (std::string& note : notes) note = printable(note);
  return notes;
}

// Without these, a stopped run would look like a smaller one that passed.
void add_errors_of_the_run(pugi::xml_node root, const Report& report, Counts& all) {
  std::vector<std::pair<std::string, std::string>> errors;
  if (!report.is_complete) errors.emplace_back("the run finished", kIncomplete);
  for (const StaleEntry& entry : report.stale_entries)
    errors.emplace_back(str(entry.file, " has a case for ", entry.case_id), stale_text(entry));
  if (errors.empty()) return;
  const auto count = static_cast<int>(errors.size());
  pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", "onnx-parity");
  set_counts(suite, {.tests = count, .errors = count});
  for (const auto& [name, message] : errors) {
    pugi::xml_node element = suite.append_child("testcase");
    set(element, "classname", "onnx-parity");
    set(element, "name", name);
    set(element.append_child("error"), "message", message);
  }
  all.tests += count;
  all.errors += count;
}

// Returns the count that the result adds to, if any. Only a verified pass shows as one.
int Counts::* add_case(pugi::xml_node suite, const Report& report, const Result& result) {
  pugi::xml_node element = suite.append_child("testcase");
  set(element, "classname", result.backend);
  set(element, "name", result.case_id);
  set(element, "time", duration(result.seconds));

  int Counts::* count = nullptr;
  if (!result.is_as_expected()) {
    const bool has_outputs = result.ran_well() || result.verdict == Verdict::Mismatch;
    count = has_outputs ? &Counts::failures : &Counts::errors;
    pugi::xml_node failure = element.append_child(has_outputs ? "failure" : "error");
    set(failure, "type", failure_kind(result));
    set(failure, "message", result.is_clean() ? result.reason : what_is_wrong(result));
    failure.text() = joined(failure_lines(report, result), "\n").c_str();
  } else if (result.standing == Standing::KnownFailure || result.verdict == Verdict::Unverified) {
    count = &Counts::skipped;
    set(element.append_child("skipped"), "message",
        result.is_clean() ? "unverified: " + result.message
                          : str("known ", failure_kind(result), ": ", result.reason));
  }
  if (const auto notes = notes_on(result); !notes.empty()) {
    element.append_child("system-out").text() = joined(notes, "\n").c_str();
  }
  return count;
}

}  // namespace

std::string junit_xml(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", "onnx-parity");
  Counts all;
  for (const BackendReport& backend : report.backends) {
    pugi::xml_node suite = root.append_child("testsuite");
    set(suite, "name", backend.spec.name);
    Counts own;
    for (const Result& result : report.results) {
      if (result.backend != backend.spec.name) continue;
      int Counts::* const count = add_case(suite, report, result);
      for (Counts* counts : {&own, &all}) {
        ++counts->tests;
        counts->seconds += result.seconds;
        if (count != nullptr) ++(counts->*count);
      }
    }
    set_counts(suite, own);
  }
  add_errors_of_the_run(root, report, all);
  set_counts(root, all);
  // The schema of Jenkins's xUnit plugin has no such attribute here.
  root.remove_attribute("skipped");
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace parity
