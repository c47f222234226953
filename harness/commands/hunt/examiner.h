#pragma once

#include "commands/hunt/hunt.h"
#include "commands/hunt/instability.h"
#include "commands/run/evaluator.h"

namespace parity {

// What one graph showed.
struct Examination {
  Fate fate;
  // Of a failure: each name under which it may be known already. The last is its own.
  Names names;
  // Unless one of those was known. Its files are in the graph's pending folder.
  std::optional<Result> finding;
  std::string loss;  // Why the graph was lost, if it was.
};

// What a hunt's worker does: it draws a graph, judges it, and reduces it if it fails.
class Examiner {
 public:
  // Throws UsageError when the backend or a witness cannot start.
  explicit Examiner(const Hunt& hunt);

  const RunningBackend& hunted() const { return evaluator_.running(0); }

  Examination examine(int64_t graph, const std::set<std::string>& known_names);

 private:
  Ruling rule(const Part& graph);
  bool counts(const Ruling& ruling) const;
  // The same, with the pass at fault.
  Ruling blamed(Ruling ruling);
  std::optional<Part> wrong_piece(const Part& graph, const HostValues& got);
  // Empty where the failure does not come back.
  std::optional<Examination> examine_steady(int64_t graph, const Part& draft, const Ruling& whole,
                                            const std::set<std::string>& known_names);
  Examination examine_unsteady(int64_t graph, const Ruling& ruling, const std::deque<Part>& history,
                               const std::set<std::string>& known_names);
  std::set<std::string> needs(const Ruling& smallest);
  Names other_names(const Ruling& ruling, const std::set<std::string>& needs);
  Names names_of_suspect_nodes(const Ruling& ruling, const Part& smallest);
  Part reduced(const Part& draft, const Ruling& whole);
  Rerunner rerunner_of(const Ruling& ruling) const;
  std::optional<Result> write_finding(int64_t graph, const Ruling& ruling);
  void write_files(int64_t graph, const Ruling& ruling, const Sequence* sequence);

  const Hunt& hunt_;
  Plan plan_;
  Evaluator evaluator_;
  Panel witnesses_;
  std::deque<Part> history_;  // The last graphs that the backend ran.
};

}  // namespace parity
