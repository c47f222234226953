#pragma once

#include <string_view>

namespace parity {

// The files in page/, joined into one document by the build. "{{data}}" marks the data's place,
// and "{{layout}}", after it, that of layout_script().
std::string_view page_template();

// The library that lays out the model view's graph, with its licence notice.
std::string_view layout_script();

}  // namespace parity
