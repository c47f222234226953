#pragma once

#include "model/part.h"

// Edits that make subgraphs smaller, for a failure that needs its control flow. Each throws Unfit
// where it does not apply.
namespace parity {

// Nodes are counted through all graphs, the main one too, each before those inside it.
int count_with_nested(const Part& part);

// For a node of a subgraph: what it made is fed instead.
void feed_inner_node(Part& part, int number);
// For an If: that branch only hands on feeds.
void empty_branch(Part& part, int number, bool is_then);
// For an If: it loses the outputs that nothing reads.
void drop_unread_outputs(Part& part, int number);

}  // namespace parity
