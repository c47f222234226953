#include "cli/completion.h"

#include <re2/re2.h>

#include <algorithm>
#include <iostream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "cases/discover.h"
#include "cli/commands.h"
#include "commands/run/run.h"
#include "core/suggestion.h"
#include "execution/registry.h"
#include "model/facts.h"
#include "report/escape.h"

namespace parity {
namespace {

using Words = std::vector<std::string>;

// Bash splits words at = and :, so what comes before its own last word is cut from each answer.
constexpr const char* kBashScript = R"sh(_onnx_parity() {
  local line=${COMP_LINE:0:COMP_POINT}
  local word=${line##*[[:space:]]}
  mapfile -t COMPREPLY < <(onnx-parity __complete "$line" 2>/dev/null)
  [[ ${COMPREPLY[0]-} == *[:/] ]] && compopt -o nospace 2>/dev/null
  COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
}
complete -o default -F _onnx_parity onnx-parity
)sh";

constexpr const char* kZshScript = R"sh(_onnx_parity() {
  local -a found
  found=(${(f)"$(onnx-parity __complete "${(j: :)words[1,CURRENT]}" 2>/dev/null)"})
  if (( ! $#found )); then
    compset -P '*[=:]'
    _files
    return
  fi
  compadd -S '' -- ${(M)found:#*[:/]}
  compadd -- ${found:#*[:/]}
}
compdef _onnx_parity onnx-parity
)sh";

constexpr const char* kFishScript = R"sh(function __onnx_parity
  onnx-parity __complete (commandline -cp | string collect) 2>/dev/null
end
complete -c onnx-parity -f -n '__onnx_parity | string length -q' -a '(__onnx_parity)'
)sh";

Words names_of(const auto& forms) {
  Words names;
  for (const auto& form : forms) names.push_back(form.name);
  return names;
}

template <class Form>
const Form* form_named(const std::vector<Form>& forms, const std::string& name) {
  const auto found = std::ranges::find(forms, name, &Form::name);
  return found != forms.end() ? &*found : nullptr;
}

// Those of a type such as TEXT:{a,b} or [NAME=]a|b. Words in capitals stand for the user's own.
Words choices_of(const OptionForm& option) {
  static const RE2 word(R"(\b([a-z][a-z0-9]*))");
  Words choices;
  std::string_view type = option.type;
  for (std::string choice; RE2::FindAndConsume(&type, word, &choice);) choices.push_back(choice);
  return choices;
}

// A folder at a time, as for files. A folder of the user's own comes first.
Words bundled_ids(const std::string& start) {
  std::error_code absent;
  if (start.find('/') == std::string::npos || fs::exists(*fs::path(start).begin(), absent))
    return {};
  Words ids;
  for (const CaseRef& ref : all_bundled_cases(bundle_folder())) {
    const size_t slash = ref.id.find('/', start.size());
    ids.push_back(slash == std::string::npos ? ref.id : ref.id.substr(0, slash + 1));
  }
  return ids;
}

Words values_of(const OptionForm& option, const std::string& start) {
  if (option.type.ends_with("SPEC")) return spec_starts();
  if (option.type == "OP") return onnx_ops();
  if (option.type == "TYPE") return element_type_names();
  if (option.type == "GLOB" || option.type == "TEXT") return bundled_ids(start);
  return choices_of(option);
}

void print_those_starting(const Words& words, const std::string& start, const std::string& lead) {
  for (const std::string& word : std::set(words.begin(), words.end())) {
    // A shell would put these on the line as they are.
    const bool is_plain = shell_word(word) == word;
    if (word.starts_with(start) && is_plain) std::cout << lead << word << '\n';
  }
}

void refuse_if_near(const char* kind, const std::string& typed, const Words& names) {
  if (std::ranges::count(names, typed) > 0) return;
  const std::string advice = did_you_mean(typed, names);
  require<UsageError>(advice.empty(), "there is no ", kind, " \"", typed, "\"", advice);
}

}  // namespace

int completion_command(const std::string& shell) {
  const std::map<std::string, const char*> scripts{
      {"bash", kBashScript}, {"fish", kFishScript}, {"zsh", kZshScript}};
  std::cout << scripts.at(shell);
  return kAsExpected;
}

int complete(const std::vector<CommandForm>& commands, const std::string& line) {
  std::istringstream text(line);
  Words words{std::istream_iterator<std::string>(text), {}};
  if (line.ends_with(' ')) words.emplace_back();
  if (words.size() == 2) print_those_starting(names_of(commands), words[1], "");
  const CommandForm* command = words.size() > 2 ? form_named(commands, words[1]) : nullptr;
  if (command == nullptr) return kAsExpected;

  const std::string& last = words.back();
  const size_t equals = last.find('=');
  const OptionForm* option = form_named(command->options, words[words.size() - 2]);
  if (option == nullptr || option->type.empty()) {
    if (last.starts_with('-') && equals == std::string::npos) {
      print_those_starting(names_of(command->options), last, "");
      return kAsExpected;
    }
    const auto is_argument = [](const OptionForm& form) { return !form.name.starts_with('-'); };
    const auto argument = std::ranges::find_if(command->options, is_argument);
    option = argument != command->options.end() ? &*argument : nullptr;
    if (last.starts_with('-')) option = form_named(command->options, last.substr(0, equals));
  }
  const size_t value = last.rfind('=') + 1;
  const std::string start = last.substr(value);
  if (option != nullptr)
    print_those_starting(values_of(*option, start), start, last.substr(0, value));
  return kAsExpected;
}

void refuse_slips(const std::vector<CommandForm>& commands, const Words& words) {
  if (words.empty()) return;
  const CommandForm* command = form_named(commands, words[0]);
  if (command == nullptr) {
    const bool is_option = words[0].starts_with('-');
    refuse_if_near(is_option ? "option" : "command", words[0],
                   is_option ? Words{"--help", "--version"} : names_of(commands));
    return;
  }
  for (size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    if (!words[i].starts_with('-')) continue;
    const size_t equals = words[i].find('=');
    const std::string name = words[i].substr(0, equals);
    refuse_if_near("option", name, names_of(command->options));
    const OptionForm* option = form_named(command->options, name);
    if (option == nullptr || option->type.empty()) continue;
    if (equals == std::string::npos && ++i == words.size()) break;
    if (option->type.ends_with('}'))
      refuse_if_near("choice", words[i].substr(equals + 1), choices_of(*option));
  }
}

}  // namespace parity
