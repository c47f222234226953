#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

namespace parity {

namespace detail {

// Shapes and axes print as [2, 3].
inline void print(std::ostream& out, const std::vector<int64_t>& list) {
  out << '[';
  for (size_t i = 0; i < list.size(); ++i) out << (i > 0 ? ", " : "") << list[i];
  out << ']';
}

template <class T>
void print(std::ostream& out, const T& part) {
  out << part;
}

}  // namespace detail

// Joins its arguments into one string.
template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream out;
  (detail::print(out, parts), ...);
  return out.str();
}

}  // namespace parity
