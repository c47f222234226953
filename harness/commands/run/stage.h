#pragma once

#include "report/report.h"

namespace parity {

// What a job is doing, to go before word of its progress.
class Stage {
 public:
  void start(const Result& so_far) { name_ = so_far.backend; }
  // The harness's own runs come between JobListener::on_verdict() and the next call.
  void look_into(const Result& standing) {
    const bool is_for_bounds = standing.doubt == Doubt::WideBounds;
    name_ = standing.backend + (is_for_bounds ? ", computing bounds" : ", checking");
  }
  std::string label(const std::string& progress) const { return name_ + "  " + progress; }

 private:
  std::string name_;
};

}  // namespace parity
