#pragma once

#include <string>
#include <vector>

namespace parity {

// What is known of a failure, in the parts that every form of report shows.
struct Account {
  std::string when;    // The inputs that show it.
  std::string output;  // The tensor that is wrong.
  std::string found;   // "y[2]: got -3, want 7.5 (float32)".
  std::string got;
  std::string want;
  std::vector<std::string> how_far;
  std::vector<std::string> why;
  std::vector<std::string> to_do;

  bool empty() const { return found.empty() && why.empty(); }
};

}  // namespace parity
