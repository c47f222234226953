#pragma once

#include <string_view>

namespace parity {

// The files in page/, joined into one document by the build. "{{data}}" marks the data's place.
std::string_view page_template();

}  // namespace parity
