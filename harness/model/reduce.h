#pragma once

#include "model/settle.h"

// Makes a part that fails as small as it can be, while it still fails.
namespace parity {

// Each try at a hang costs the whole timeout.
inline constexpr int kMostTriesAtAHang = 8;

struct Reduction {
  Settle settle;
  // It sees only parts that have settled.
  std::function<bool(const Part&)> fails;
  // Of `fails`, in each of the two stages.
  int most_tries = 400;
};

// For a settled part that fails: one that still does, and from which no node, output, function or
// subgraph can be taken.
Part reduce_nodes(Part part, const Reduction& reduction);

// The same nodes with smaller shapes and plainer values.
Part reduce_data(Part part, const Reduction& reduction);

// The nodes whose ops matter. The others only have to be there, as a plain node in their place
// shows. One that only has to move data counts as a Reshape.
std::vector<onnx::NodeProto> needed_nodes(const Part& part, const Reduction& reduction);

// Each node as a part of its own, fed with the values that it had, where that settles.
std::vector<Part> single_nodes(const Part& part, const Settle& settle);

}  // namespace parity
