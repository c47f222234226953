#include "cli/progress.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

#include "report/escape.h"
#include "report/forms.h"

namespace parity {

Progress::Progress(size_t total) : total_(total) {
  namespace option = indicators::option;
  if (isatty(STDERR_FILENO) == 0) return;
  bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth{30}, option::MaxProgress{total},
                                                   option::Stream{std::cerr});
}

Progress::~Progress() {
  if (bar_ && !bar_->is_completed() && (done_ > 0 || next_note_ != Clock::time_point()))
    std::cerr << '\n';
}

void Progress::add(const Result& result) {
  ++done_;
  mention(result);
  if (done_ < total_ && Clock::now() < next_update_) return;
  next_update_ = deadline_after(Seconds(bar_ ? 0.05 : 5));
  if (!bar_) {
    std::cerr << state() + "\n";
    return;
  }
  bar_->set_option(indicators::option::PostfixText{state()});
  bar_->set_progress(done_);
}

void Progress::mention(const Result& result) {
  if (result.is_as_expected()) return;
  // The summary groups them all.
  constexpr size_t kMostLines = 50;
  if (++unexpected_ <= kMostLines && !bar_) std::cerr << failure_line(result) + "\n";
}

void Progress::advance(size_t done, const std::string& text) {
  done_ = done;
  note(text);
}

void Progress::note(const std::string& text) {
  if (Clock::now() < next_note_) return;
  next_note_ = deadline_after(Seconds(bar_ ? 0.05 : 10));
  if (!bar_) {
    std::cerr << printable(text) + "\n";
    return;
  }
  bar_->set_option(indicators::option::PostfixText{printable(text)});
  bar_->set_progress(done_);
}

std::string Progress::state() const {
  return str(done_, "/", total_, " results, ", unexpected_, " unexpected");
}

}  // namespace parity
