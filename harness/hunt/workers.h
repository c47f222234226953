#pragma once

#include "hunt/examiner.h"

namespace parity {

// Processes that each examine one graph at a time. One that dies costs its graph, and is replaced.
class HuntWorkers {
 public:
  // Throws UsageError when the backend or a witness cannot start.
  explicit HuntWorkers(const Hunt& hunt);

  const BackendReport& backend() const { return backend_; }
  bool has_idle() const;
  bool has_busy() const;
  void assign(int64_t graph, const std::set<std::string>& known_names);
  // A graph that is done. Empty after a moment with none, and when a signal arrives.
  std::optional<std::pair<int64_t, Examination>> await();

 private:
  struct Worker {
    std::unique_ptr<ChildProcess> process;
    std::optional<int64_t> graph;
  };

  std::unique_ptr<ChildProcess> spawn() const;
  void await_ready(ChildProcess& process);

  const Hunt& hunt_;
  BackendReport backend_;
  std::vector<Worker> workers_;
};

}  // namespace parity
