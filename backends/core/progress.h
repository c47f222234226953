#pragma once

#include <functional>
#include <string>

// Word of how far a long run has got. A process has one listener, or none.
namespace parity {

void listen_to_progress(std::function<void(const std::string&)> listener);

// A new piece of work has begun, so nothing is due for a while.
void restart_progress();

// True every few seconds.
bool is_progress_due();
void report_progress(const std::string& text);

}  // namespace parity
