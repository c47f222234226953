#pragma once

#include "graphs/draft.h"

namespace parity {

// It sees only drafts that have settled.
using DraftFails = std::function<bool(const Draft&)>;

// For a settled draft that fails: one that still does, and from which no node, output, function or
// subgraph can be taken. It gives up after `most_tries` calls of `fails`.
Draft reduce_nodes(Draft draft, const DraftFails& fails, int most_tries);

// Each node as a draft of its own, fed with the values that it had, where that settles.
std::vector<Draft> single_nodes(const Draft& draft);

// The same nodes with smaller shapes and plainer values.
Draft reduce_data(const Draft& draft, const DraftFails& fails);

}  // namespace parity
