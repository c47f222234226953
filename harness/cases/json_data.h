#pragma once

#include "cases/case.h"

namespace parity {

// Reads the data sets and accuracy of a text case, whose model is already loaded.
// docs/cases.md has the format.
void read_json_data(const fs::path& path, Case& loaded);

}  // namespace parity
