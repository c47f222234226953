#pragma once

// Lets a command write its reports before a signal ends it.
namespace parity {

void catch_stop_signals();
bool has_stop_signal();
// If one came, the caller sees it now, as if it had not been caught.
void obey_stop_signal();

}  // namespace parity
