#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <type_traits>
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

// One argument of str(), with its type erased. Otherwise every message would compile a stream of
// its own.
struct TextPart {
  template <class T>
  explicit TextPart(const T& part)
      : value(static_cast<const void*>(&part)),
        write([](std::ostream& out, const void* v) { print(out, *static_cast<const T*>(v)); }) {}

  const void* value;
  void (*write)(std::ostream&, const void*);
};

// String literals of every length become one type, and manipulators become objects.
template <class T>
using Decayed = std::conditional_t<std::is_array_v<T> || std::is_function_v<T>,
                                   std::decay_t<const T>, const T&>;

[[gnu::noinline]] inline std::string join_text(std::initializer_list<TextPart> parts) {
  std::ostringstream out;
  for (const TextPart& part : parts) part.write(out, part.value);
  return out.str();
}

}  // namespace detail

// Joins its arguments into one string.
template <class... Parts>
std::string str(const Parts&... parts) {
  return detail::join_text({detail::TextPart(static_cast<detail::Decayed<Parts>>(parts))...});
}

inline std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

}  // namespace parity
