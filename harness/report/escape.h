#pragma once

#include <string>
#include <string_view>

// Names and messages come from users' models. These keep them text in each form.
namespace parity {

// Valid UTF-8 on one line. Control characters and stray bytes show as escapes such as \x1b.
std::string printable(std::string_view text);
std::string markdown(std::string_view text);
// One field of a CSV file, which no spreadsheet takes for a formula.
std::string csv_field(std::string_view text);
// One word for a POSIX shell.
std::string shell_word(std::string_view text);

}  // namespace parity
