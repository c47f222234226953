#pragma once

#include <unordered_map>

#include "commands/run/candidate.h"

namespace parity {

// The runs of one session, and whether each set gave the same outputs every time.
class History {
 public:
  explicit History(Candidate& candidate) : candidate_(candidate) {}

  // A run from before the session, which later ones are held to.
  void add_earlier(const Variation& set, HostValues outputs);
  // The sets in order, and then the first of them `repeats` more times, or for as long as that is
  // quick. It ends early at a crash or a hang.
  void run(const std::vector<const Variation*>& sets, int repeats);
  // In a new session, after these others.
  Answer run_afresh(const Variation& set, const std::vector<const Variation*>& before = {});

  int64_t runs() const { return earlier_runs_ + std::ssize(order_); }
  // Null for a set that the session did not get to.
  const Answer* first_answer(const Variation& set) const;
  const Names& written_inputs() const { return written_inputs_; }

  // Fails the result if two runs of one set differ by more than rounding, and returns whether so.
  bool blame_strays(Result& result);
  // The same for a set that has failed, against a run of it alone.
  bool blame_earlier_runs(const Variation& set, Result& result);

 private:
  struct Sighted {
    Answer answer;
    size_t position = 0;  // In `order_`.
    int64_t number = 0;   // Among all the model's runs, from 1.
  };
  struct Record {
    Sighted first;
    std::optional<Sighted> stray;  // The later run that is furthest from it.
    double gap = 0;
  };

  Answer run_on(Session& session, const Variation& set);
  bool note(const Variation& set, Answer answer);
  double distance_from_wanted(const Variation& set, const Answer& answer);
  bool blame(const Variation& set, const Sighted& bad, const HostValues& good, Result& result);

  Candidate& candidate_;
  std::vector<const Variation*> order_;
  std::vector<const Variation*> distinct_;
  std::unordered_map<const Variation*, Record> records_;
  int64_t earlier_runs_ = 0;
  Names written_inputs_;
};

}  // namespace parity
