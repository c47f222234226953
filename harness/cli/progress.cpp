#include "cli/progress.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

#include "report/forms.h"

namespace parity {

Progress::Progress(size_t total) : total_(total) {
  namespace option = indicators::option;
  if (isatty(STDERR_FILENO) == 0) return;
  bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth{30}, option::MaxProgress{total},
                                                   option::Stream{std::cerr});
}

Progress::~Progress() {
  if (bar_ && !bar_->is_completed() && done_ > 0) std::cerr << '\n';
}

void Progress::add(const Result& result) {
  ++done_;
  if (!result.is_as_expected()) {
    ++unexpected_;
    if (!bar_) std::cerr << failure_line(result) + "\n";
  }
  if (done_ < total_ && Clock::now() < next_update_) return;
  next_update_ = deadline_after(Seconds(bar_ ? 0.05 : 5));
  const std::string state = str(done_, "/", total_, " results, ", unexpected_, " unexpected");
  if (!bar_) {
    std::cerr << state + "\n";
    return;
  }
  bar_->set_option(indicators::option::PostfixText{state});
  bar_->set_progress(done_);
}

}  // namespace parity
