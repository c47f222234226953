#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/judge.h"
#include "model/walker.h"

// A backend cannot see its own overflow. These watch the model run on a backend with full-width
// storage instead.
namespace parity {

// A value that a backend's storage cannot hold.
struct Loss {
  std::optional<NodeRef> node;  // The node that makes it, or else the first that reads it.
  std::string description;
  bool is_in_source = false;  // An input or an initializer holds it.
  DType type = DType::Int64;
};

bool narrows_anything(const StorageTypes& storage);

// The first value of the run that is out of the storage's range.
std::optional<Loss> find_overflow(Walker& wide, const Feeds& feeds, const StorageTypes& storage);

// The loss that explains why `got` is not `want`, or why there is no `got`. It does so only if
// narrowing the values of the wide run spoils every element that is wrong in `got`. So a value that
// overflows harmlessly cannot take the blame for a bug.
std::optional<Loss> explain_by_narrowing(Walker& wide, Judge& judge, const HostValues* got,
                                         const HostValues& want, const Terms& terms);

// The narrowed types that need their full width for the run to give `want`, starting from `first`.
std::vector<DType> types_to_widen(Walker& wide, Judge& judge, const HostValues& want,
                                  const Terms& terms, DType first);

}  // namespace parity
