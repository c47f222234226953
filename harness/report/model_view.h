#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/elements/picture.h"

namespace parity {

// What report.html draws of one node of the main graph.
struct ViewNode {
  NodeRef node;
  Ints inputs;  // The positions of the nodes that it reads.
  bool is_at_fault = false;
  std::string tensor;  // The output that was measured.
  // Relative RMS errors: with the right inputs, and in the whole run.
  std::optional<double> own;
  std::optional<double> total;
  std::optional<Picture> own_picture;
  std::optional<Picture> total_picture;
};

struct ModelView {
  std::vector<ViewNode> nodes;
};

}  // namespace parity
