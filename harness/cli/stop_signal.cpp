#include "cli/stop_signal.h"

#include <csignal>

#include "external/process.h"

namespace parity {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

void note_stop(int signal) { stop_signal = signal; }

}  // namespace

void catch_stop_signals() {
  for (const int signal : kStopSignals) {
    // As under nohup.
    if (std::signal(signal, note_stop) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

bool has_stop_signal() { return stop_signal != 0; }

void obey_stop_signal() {
  if (stop_signal == 0) return;
  std::signal(stop_signal, SIG_DFL);
  std::raise(stop_signal);
}

}  // namespace parity
