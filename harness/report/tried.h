#pragma once

#include <map>
#include <string>
#include <vector>

#include <optional>
#include "core/shape.h"

// What a model was tried on, and what brought a failure on.
namespace parity {

struct TriedSet {
  std::string name;
  std::map<std::string, int64_t> dims;  // Those that the model leaves free.
  std::map<std::string, Shape> shapes;  // Of the inputs.
  std::vector<std::string> values;      // How they differ from the first set's, as "x=-8..8".
  int64_t count = 1;                    // Of sets that differ only in the rows that they look up.
  bool is_traced = false;               // Its nodes were judged, and not only its outputs.
};

struct Share {
  int64_t reached = 0;
  int64_t total = 0;
};

// How much of a model its inputs brought into play, as measured on `cpu`.
struct Reach {
  Share nodes;
  Share branches;  // Of If nodes.
  Share sides;     // Of clamps and comparisons.
  Share table_rows;
  std::vector<std::string> unreached;
};

struct Tried {
  std::vector<TriedSet> sets;
  int64_t runs = 0;
  std::optional<Reach> reach;
  std::vector<std::string> notes;  // What was left out, and what the model turned out to do.
};

// Two sets of inputs that differ as little as was found, as "batch=1" and "batch=2" do.
struct Trigger {
  std::string right;  // Empty where no such set is known.
  std::string wrong;

  // "right at batch=1, wrong at batch=2".
  std::string text() const;
};

// A heading, and then a line each for the sizes, the values, the reach and the notes.
std::vector<std::string> tried_lines(const Tried& tried);

}  // namespace parity
