#pragma once

#include <deque>

#include "cases/case.h"
#include "diagnosis/diagnose.h"

namespace parity {

// What a backend is to the reference, whose outputs stand in for those that a bare model lacks.
enum class Kinship : uint8_t {
  Other,
  SameCode,  // It differs only by a wrapper or an option, and runs the same kernels.
  Itself,
};

// What the attempts at one case share.
struct Proceedings {
  Proceedings(const Case& loaded, Panel& witnesses, Depth how_deep);

  const Case& test;
  Panel& panel;
  Depth depth;
  CpuAccess access;
  std::deque<Judge> judges;  // One for each data set.
  // Says what the result is if the process does not survive the harness's own work from here on.
  std::function<void(const Result&)> stand = [](const Result&) {};
};

// One case's runs on one backend, and their verdict.
class Attempt {
 public:
  // `blank` has what is known beforehand. `reference` must outlive this. It is null where this is
  // the reference's own attempt, or where the reference's process was lost.
  Attempt(Proceedings& proceedings, const RunningBackend& running, Result blank, Terms terms,
          Attempt* reference, Kinship kinship);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  // These never throw. `backend` is the running one, or the outputs that it saved.
  void run(Backend& backend);
  // In place of run(), for runs that have been made.
  void adopt(const std::vector<Answer>& answers);
  // Without `judges_nodes`, only the outputs count.
  void judge(bool judges_nodes);
  // Sets the parity.
  void compare_with(const Attempt& reference);
  std::vector<Repro> investigate();

  const RunningBackend& running() const { return bench_.running; }
  const Terms& terms() const { return bench_.terms; }
  // Null unless a backend that shares no code with this one has run the case.
  const Attempt* independent_reference() const;
  // Whether each node is right here, and one of the reference's is not.
  bool blames_reference() const { return in_reference_ != nullptr; }
  // Of each data set, as far as it got.
  std::vector<HostValues> outputs() const;
  // The data set that failed, or else the first.
  size_t current_set() const { return current_; }
  const Feeds& feeds() const { return test_.data_sets[current_].inputs; }

  Result result;
  // Nobody chose it as the reference, so its own faults are no one else's.
  bool is_volunteer = false;

 private:
  Terms terms_of(size_t set) const;
  size_t sets() const { return test_.data_sets.size(); }
  std::optional<HostValues> want(size_t set) const;
  std::string place_of(size_t set) const;
  bool values_pass() const;
  // Whether the reference's outputs can take the place of expected ones.
  bool has_stand_in() const;
  // Whether all that is wanted comes from this project's ops, which judge the nodes too.
  bool wants_our_word() const;

  void run_all(Session& session);
  void explain_failure(bool is_prepared);
  void credit_ops();

  void reach_verdict(bool judges_nodes);
  std::optional<std::pair<Doubt, std::string>> why_reference_is_no_help() const;
  const Judgement& by_outputs(size_t set);
  bool are_all_outputs(const std::function<bool(const Judgement&)>& holds);
  const NodeVerdict& by_nodes();
  Judgement by_both(size_t set, bool is_reference_excused);
  bool hear_reference(Result& verdict);
  void take(const Judgement& judgement, size_t set, const std::string& where, Result& verdict);
  void take_nodes(const NodeVerdict& nodes);
  void weigh_outputs_alone(const std::string& lack);

  Proceedings& proceedings_;
  const Case& test_ = proceedings_.test;
  Bench bench_;
  Attempt* reference_;
  Kinship kinship_;
  std::vector<ShippedRun> runs_;  // As far as it got.
  Names written_inputs_;
  std::vector<std::optional<Judgement>> judgements_;
  std::optional<NodeVerdict> nodes_;
  size_t first_traced_ = 0;
  const Suspicion* in_reference_ = nullptr;
  size_t current_ = 0;
};

}  // namespace parity
