#include "report/escape.h"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <iomanip>

#include "core/text.h"

namespace parity {
namespace {

bool is_printable(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  // Format characters can reorder the text around them, and XML has no U+FFFE or U+FFFF.
  return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
         category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP && code != 0xFFFE &&
         code != 0xFFFF;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    const auto length = utf8proc_iterate(bytes, std::ssize(text), &code);
    if (length > 0 && is_printable(code)) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      shown += str("\\x", std::hex, std::setw(2), std::setfill('0'), int{bytes[0]});
      text.remove_prefix(1);
    }
  }
  return shown;
}

std::string markdown(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~$#!@";
  const std::string shown = printable(text);
  std::string escaped;
  for (size_t i = 0; i < shown.size(); ++i) {
    const char c = shown[i];
    // GitHub makes links of http://a and www.a, and a picture of :a:.
    const bool is_active =
        (c == ':' && shown[i + 1] != ' ') || (c == '.' && escaped.ends_with("www"));
    if (is_active || kMarkup.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string csv_field(std::string_view text) {
  constexpr std::string_view kFormulaStarts = "=+-@";
  // Where a spreadsheet splits at semicolons, it may see a new cell after one.
  bool may_start_cell = true;
  std::string field;
  for (const char c : printable(text)) {
    if (may_start_cell && kFormulaStarts.find(c) != std::string_view::npos) field += '\'';
    may_start_cell = c == ';' || (may_start_cell && (c == ' ' || c == '"'));
    field.append(c == '"' ? 2 : 1, c);
  }
  return field.find_first_of(",;\"") == std::string::npos ? field : '"' + field + '"';
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kSafe = "_-./:=,+@";
  const auto is_safe = [&](unsigned char c) {
    return std::isalnum(c) != 0 || kSafe.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_safe)) return std::string(text);
  // Only $'...' can spell a control character.
  const bool is_plain = printable(text) == text;
  std::string quoted;
  for (const char c : text) {
    if (is_plain && c == '\'') quoted += "'\\'";
    if (!is_plain && (c == '\'' || c == '\\')) quoted += '\\';
    quoted += c;
  }
  return is_plain ? "'" + quoted + "'" : "$'" + printable(quoted) + "'";
}

}  // namespace parity
