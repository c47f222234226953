#pragma once

#include "execution/running.h"
#include "judge/judge.h"

namespace parity {

struct Seat {
  BackendSpec spec;
  bool is_optional = false;  // It is left out where it cannot start.
};

Seat cpu_seat();
// With its optimisations off, which have bugs of their own.
Seat onnxruntime_seat(const std::string& name = "onnxruntime");
// ONNX's reference evaluator. It starts only where Python has the onnx package.
Seat evaluator_seat();

// What the witnesses make of one backend's answer.
struct Hearing {
  enum class Outcome : uint8_t {
    Confirmed,    // The first independent witness that could run it agrees.
    Supported,    // One agrees, and another does not.
    Convicted,    // Two agree with each other, and not with the backend.
    Disputed,     // No two agree.
    Refused,      // A witness takes the model for a broken one.
    Unsupported,  // The backend lacks something, and no optimiser of its own is to blame.
    Unheard,      // No independent witness can run it.
  };

  Outcome outcome;
  // The outputs of the last of `witnesses`, and the backend's held against them.
  HostValues want;
  Judgement judgement;
  Names witnesses;
  Result excuse;  // Of the last witness that gave no answer, under its name.
};

// When a hearing ends, unless two witnesses have agreed against the backend.
enum class Quorum : uint8_t {
  FirstAgreement,
  Majority,   // Once one has disagreed, every witness is asked.
  Unanimity,  // At the first witness that does not agree.
};

// The backends that say what is right where no stored output does. Each starts when it is first
// needed, and is asked only if those before it have left the matter open.
class Panel {
 public:
  Panel(std::vector<Seat> seats, BackendFactory start);

  // Throws UsageError for a seat that is not optional and cannot start. `role` goes before its
  // name.
  void start_required(const char* role);

  size_t size() const { return members_.size(); }
  // Null where it cannot start.
  RunningBackend* witness(size_t seat);
  // The first that runs none of this project's ops. Throws where it cannot start.
  RunningBackend& outsider();
  // Whether it shares code with that backend, so that their agreement proves nothing.
  bool is_kin(size_t seat, const BackendSpec& other) const;
  // With its version.
  std::string describe(const std::string& name);

  // On the judge's subject. `cpu` is not run again where the subject holds its outputs.
  Hearing hear(Judge& judge, const Terms& terms, const RunningBackend& party, const Answer& own,
               Quorum quorum = Quorum::FirstAgreement);

 private:
  struct Member {
    Seat seat;
    std::optional<RunningBackend> running;
    std::optional<std::string> failure;
  };

  std::optional<Answer> ask(size_t seat, const Part& part);

  std::vector<Member> members_;
  BackendFactory start_;
};

}  // namespace parity
