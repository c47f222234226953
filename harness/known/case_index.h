#pragma once

#include <string>
#include <vector>

#include "cases/discover.h"

namespace parity {

// What the search for cases says about an id that a known-failure file lists.
enum class Whereabouts : uint8_t {
  Found,      // In this run, or among the bundled cases.
  Gone,       // The folder that held it was searched, and it is not there.
  Elsewhere,  // Nothing says. Another run may share the file.
};

class CaseIndex {
 public:
  CaseIndex() = default;
  // `cases` are all that `paths` hold, before any filter or shard takes its part.
  CaseIndex(const std::vector<fs::path>& paths, std::vector<CaseRef> cases, fs::path bundle);

  Whereabouts find(const std::string& id) const;

 private:
  std::vector<CaseRef> cases_;
  // Those that a search found, and that no PATH names.
  std::vector<CaseRef> searched_;
  fs::path bundle_;
};

}  // namespace parity
