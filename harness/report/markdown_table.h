#pragma once

#include <ostream>
#include <vector>

#include "report/escape.h"

namespace parity {

using Row = std::vector<std::string>;

// The first row holds the headings.
inline void print_table(std::ostream& out, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    for (const std::string& cell : row) out << "| " << markdown(cell) << ' ';
    out << "|\n";
    if (&row != rows.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) out << "|---";
    out << "|\n";
  }
}

}  // namespace parity
