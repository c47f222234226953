#pragma once

#include <memory>

#include "external/process.h"
#include "report/report.h"

namespace indicators {
class ProgressBar;
}

namespace parity {

// Shows a run on stderr: a bar on a terminal, and plain lines in a pipe.
class Progress {
 public:
  explicit Progress(size_t total);
  ~Progress();

  void add(const Result& result);
  // For work whose steps are not results.
  void mention(const Result& result);
  void advance(size_t done, const std::string& text);
  // How far one long case has got.
  void note(const std::string& text);

 private:
  std::string state() const;

  size_t total_;
  size_t done_ = 0;
  size_t unexpected_ = 0;
  Clock::time_point next_update_;
  Clock::time_point next_note_;
  std::unique_ptr<indicators::ProgressBar> bar_;
};

}  // namespace parity
