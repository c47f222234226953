#pragma once

#include "hunt/hunt.h"
#include "run/evaluator.h"

namespace parity {

// What one graph showed.
struct Examination {
  std::string fate;
  // Of a failure: each name under which it may be known already. The last is its own.
  Names names;
  // Unless one of those was known. Its files are in the graph's pending folder.
  std::optional<Result> finding;
};

// What a hunt's worker does: it draws a graph, judges it, and reduces it if it fails.
class Examiner {
 public:
  // Throws UsageError when the backend or a witness cannot start.
  explicit Examiner(const Hunt& hunt);

  const BackendReport& backend() const { return evaluator_.backends().front(); }
  Examination examine(int64_t graph, const std::set<std::string>& known_names);

 private:
  bool counts(const Judgement& judgement) const;
  // The same, with the pass at fault.
  Judgement blamed(Judgement judgement);
  Names other_names(const Judgement& judgement, const Draft& smallest);
  Names names_of_suspect_nodes(const Judgement& judgement, const Draft& smallest);
  Draft reduced(const Draft& draft, const Judgement& whole);
  std::optional<Result> write_finding(int64_t graph, const Judgement& judgement);

  const Hunt& hunt_;
  Plan plan_;
  Evaluator evaluator_;
  Witnesses witnesses_;
};

}  // namespace parity
