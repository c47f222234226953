#pragma once

#include <string>
#include <vector>

// Help with typing a command line, from the parser's own list of commands and options.
namespace parity {

struct OptionForm {
  std::string name;  // "--backend", or "PATH" for an argument.
  std::string type;  // As --help shows it. Empty for a flag.
};

struct CommandForm {
  std::string name;
  std::vector<OptionForm> options;
};

// What the scripts pass, with the line up to the cursor.
inline constexpr const char* kCompletionRequest = "__complete";

int completion_command(const std::string& shell);
// Prints what the line's last word may be. With nothing printed, the shell offers files.
int complete(const std::vector<CommandForm>& commands, const std::string& line);

// Throws UsageError for a command, an option or a choice that is near a right one.
void refuse_slips(const std::vector<CommandForm>& commands, const std::vector<std::string>& words);

}  // namespace parity
