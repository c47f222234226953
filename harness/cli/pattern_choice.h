#pragma once

#include "cli/commands.h"
#include "draw/graphs/draw_graph.h"

namespace parity {

// The bundled patterns and the user's, less those that no filter matches. Patterns that are cut
// from a model are also written to OUT/patterns. Throws UsageError.
PatternLibrary chosen_patterns(const PatternArguments& arguments,
                               const std::vector<std::string>& filters, const fs::path& out);

}  // namespace parity
