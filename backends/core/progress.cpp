#include "core/progress.h"

#include <chrono>

namespace parity {
namespace {

constexpr std::chrono::seconds kBetweenReports{2};

// A thread that helps another has nobody to tell.
thread_local std::function<void(const std::string&)> progress_listener;
thread_local std::chrono::steady_clock::time_point next_report;

}  // namespace

void listen_to_progress(std::function<void(const std::string&)> listener) {
  progress_listener = std::move(listener);
  restart_progress();
}

void restart_progress() { next_report = std::chrono::steady_clock::now() + kBetweenReports; }

bool is_progress_due() {
  return progress_listener && std::chrono::steady_clock::now() >= next_report;
}

void report_progress(const std::string& text) {
  restart_progress();
  if (progress_listener) progress_listener(text);
}

}  // namespace parity
