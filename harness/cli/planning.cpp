#include "cli/planning.h"

#include <algorithm>
#include <iostream>
#include <sstream>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include "cases/given_data.h"
#include "cases/model_file.h"
#include "cases/seeded_inputs.h"
#include "cli/selection.h"
#include "commands/run/run.h"
#include "core/suggestion.h"
#include "draw/steps/state_links.h"
#include "execution/cores.h"
#include "execution/vulkan_storage.h"
#include "report/escape.h"

namespace parity {
namespace {

// A name may hold dots, as python:onnxruntime.backend does, so the longest one that fits wins.
void apply_option(const std::string& text, std::vector<BackendSpec>& backends) {
  BackendSpec* owner = nullptr;
  std::vector<std::string> names;
  for (BackendSpec& backend : backends) {
    names.push_back(backend.name);
    const bool is_longer = owner == nullptr || backend.name.size() > owner->name.size();
    if (is_longer && text.starts_with(backend.name + ".")) owner = &backend;
  }
  if (owner == nullptr) {
    fail<UsageError>("--backend-option \"", text,
                     "\" is not NAME.KEY=VALUE for a backend of this run",
                     did_you_mean(text.substr(0, text.rfind('.', text.find('='))), names));
  }
  const size_t key = owner->name.size() + 1;
  const size_t equals = text.find('=', key);
  require<UsageError>(equals != std::string::npos, "--backend-option \"", text, "\" has no =VALUE");
  owner->options.emplace_back(text.substr(key, equals - key), text.substr(equals + 1));
}

void apply_tolerance(const RunArguments& arguments, Plan& plan) {
  if (arguments.tolerance) plan.computes_tolerance = arguments.tolerance == "computed";
  if (!arguments.rtol && !arguments.atol) return;
  const Tolerance fixed{arguments.rtol.value_or(Tolerance().relative),
                        arguments.atol.value_or(Tolerance().absolute)};
  for (const double term : {fixed.relative, fixed.absolute})
    require<UsageError>(term >= 0 && std::isfinite(term),
                        "--rtol and --atol must be finite, and not negative");
  plan.fixed_tolerance = fixed;
}

std::pair<std::string, std::string> split_choice(const char* flag, const std::string& text) {
  const size_t equals = text.find('=');
  require<UsageError>(equals != std::string::npos, flag, " \"", text,
                      "\" does not start with NAME=");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// As Python prints a list, or with commas or spaces alone.
Ints parse_prompt(const std::string& text) {
  Ints ids;
  for (const std::string_view word :
       absl::StrSplit(text, absl::ByAnyChar("[], \t\r\n"), absl::SkipEmpty())) {
    require<UsageError>(absl::SimpleAtoi(word, &ids.emplace_back()) && ids.back() >= 0,
                        "--prompt takes token ids, and \"", word,
                        "\" is none; in Python, give text with a tokenizer");
  }
  require<UsageError>(!ids.empty(), "--prompt has no token id");
  return ids;
}

StepChoices step_choices(const RunArguments& arguments, const std::vector<CaseRef>& cases) {
  StepChoices choices{.count = arguments.steps};
  for (const std::string& text : arguments.prompts) choices.prompts.push_back(parse_prompt(text));
  for (const std::string& text : arguments.state)
    choices.state.insert(split_choice("--state", text));
  require<UsageError>(choices.count != 0 || (choices.prompts.empty() && choices.state.empty()),
                      "--steps 0 leaves no use for --prompt or --state");
  if (!choices.is_asked()) return choices;
  std::vector<Model> models;
  for (const CaseRef& ref : cases) {
    try {
      models.push_back(load_model(ref));
    } catch (const Error&) {
      return choices;  // Its own result will say why.
    }
  }
  check_step_choices(models, choices);
  return choices;
}

}  // namespace

std::vector<BackendSpec> resolve_backends(const BackendArguments& arguments, size_t& reference) {
  std::vector<BackendSpec> backends;
  for (const std::string& text : arguments.backends) {
    BackendSpec backend = parse_backend(text);
    require<UsageError>(std::ranges::count(backends, backend.name, &BackendSpec::name) == 0,
                        "two backends are called ", backend.name, ": name them with NAME=SPEC");
    backends.push_back(std::move(backend));
  }
  const BackendSpec wanted = parse_backend(arguments.reference.value_or("cpu"));
  reference = std::ranges::find(backends, wanted) - backends.begin();
  if (reference == backends.size()) backends.push_back(wanted);
  for (const std::string& option : arguments.options) apply_option(option, backends);
  return backends;
}

// With no NAME it is for every backend under test, but not for a reference that others are held to.
// A name may hold '=', and a precision does not.
void apply_precisions(std::vector<std::string> claims, Plan& plan) {
  std::ranges::stable_partition(
      claims, [](const std::string& text) { return text.find('=') == std::string::npos; });
  for (const std::string& text : claims) {
    const size_t equals = text.rfind('=');
    const Claim precision = claim_named(text.substr(equals + 1));
    bool is_used = false;
    for (size_t i = 0; i < plan.backends.size(); ++i) {
      const bool is_meant = equals == std::string::npos
                                ? i < plan.reported && (i != plan.reference || plan.reported == 1)
                                : plan.backends[i].spec.name == text.substr(0, equals);
      if (is_meant) plan.backends[i].precision = precision;
      is_used |= is_meant;
    }
    require<UsageError>(is_used, "--precision \"", text, "\" names no backend of this run");
  }
}

InputChoices input_choices(const RunArguments& arguments, const std::vector<CaseRef>& cases) {
  InputChoices choices{.steps = step_choices(arguments, cases),
                       .inner_file = arguments.inner,
                       .extra_files = {arguments.extras.begin(), arguments.extras.end()}};
  if (arguments.inner || !arguments.extras.empty()) {
    require<UsageError>(
        cases.size() == 1 && !fs::is_directory(cases[0].path) && !arguments.inputs.empty(),
        "--inner and --extra take one model's file, with its first inputs as --input");
    if (arguments.inner) given_inner_tensors(*arguments.inner);
    check_given_names({read_model(cases[0].path)}, {.files = choices.extra_files});
  }
  for (const std::string& text : arguments.inputs) {
    if (is_data_file(text)) {
      choices.files.emplace_back(text);
      continue;
    }
    const auto [name, source] = split_choice("--input", text);
    choices.inputs[name] = source;
  }
  for (const std::string& text : arguments.dims) {
    const auto [name, size] = split_choice("--dim", text);
    std::istringstream number(size);
    int64_t count = 0;
    require<UsageError>(number >> count && number.eof() && count >= 0, "--dim ", name, ": \"", size,
                        "\" is not a size");
    if (!choices.dims.try_emplace(name, count).second) choices.more_sizes[name].push_back(count);
  }
  if (arguments.inputs.empty() && arguments.dims.empty()) return choices;
  std::vector<Model> models;
  bool has_broken_model = false;
  for (const CaseRef& ref : cases) {
    try {
      if (!fs::is_directory(ref.path)) models.push_back(read_model(ref.path));
    } catch (const Error&) {
      has_broken_model = true;  // Its own result will say why.
    }
  }
  if (!models.empty() || !has_broken_model) check_choices(models, choices);
  return choices;
}

Shard parse_shard(const std::string& text) {
  Shard shard;
  char slash = 0;
  std::istringstream words(text);
  words >> shard.index >> slash >> shard.count;
  require<UsageError>(
      words && words.eof() && slash == '/' && shard.index >= 1 && shard.index <= shard.count,
      "--shard \"", text, "\" is not I/N with I from 1 to N");
  return shard;
}

Plan make_plan(const RunArguments& arguments) {
  require<UsageError>(arguments.timeout > 0, "--timeout must be more than 0");
  BackendArguments chosen = arguments.backends;
  if (chosen.backends.empty()) chosen.backends = {"cpu", "vulkan", "autodiff-vulkan"};
  const fs::path expected = arguments.expected.value_or(bundle_folder() / "expected");
  if (!fs::is_directory(expected) && !arguments.update.is_wanted) {
    std::cerr << printable(expected.string()) << " is not a folder, so no failure is known.\n";
  }

  Plan plan{.reported = chosen.backends.size(),
            .jobs = arguments.jobs.value_or(core_count()),
            .timeout = Seconds(arguments.timeout),
            .repeat = arguments.repeat,
            .varies_inputs = !arguments.no_variations,
            .strict_dtypes = arguments.strict_dtypes,
            .checks_gradients = arguments.grad,
            .require_gpu = chosen.require_gpu};
  for (const BackendSpec& spec : resolve_backends(chosen, plan.reference)) {
    // The bundled files tell of the backend itself, whatever a run calls it.
    const bool reads_bundled = !arguments.expected && !arguments.update.is_wanted;
    plan.backends.push_back({spec, Expectations(expected, known_failures_name(spec),
                                                family_name(spec, reads_bundled))});
    if (has_wider_storage(spec)) plan.backends.back().expectations.allow_cures();
  }
  plan.panel = {cpu_seat(), onnxruntime_seat(), evaluator_seat()};
  plan.may_replace_reference = !chosen.reference;
  apply_precisions(arguments.precisions, plan);
  apply_tolerance(arguments, plan);
  const std::vector<CaseRef> found = find_cases(arguments.paths);
  plan.case_index = CaseIndex(arguments.paths, found, bundle_folder());
  const std::vector<CaseRef> cases = chosen_cases(found, arguments.choices);
  plan.inputs = input_choices(arguments, cases);
  std::set<std::string> ids;
  for (const CaseRef& ref : cases) ids.insert(ref.id);
  plan.case_list = case_list_of(ids);
  plan.cases = select_shard(cases, parse_shard(arguments.shard));
  const auto workers = static_cast<int>(std::clamp<size_t>(plan.cases.size(), 1, plan.jobs));
  plan.threads_per_job = std::max(1, core_count() / workers);
  return plan;
}

std::vector<std::string> result_flags(const RunArguments& arguments) {
  std::vector<std::string> flags;
  if (arguments.strict_dtypes) flags.emplace_back("--strict-dtypes");
  if (arguments.grad) flags.emplace_back("--grad");
  if (arguments.tolerance) flags.push_back("--tolerance=" + *arguments.tolerance);
  if (arguments.rtol) flags.push_back("--rtol=" + Scalar(*arguments.rtol).to_string());
  if (arguments.atol) flags.push_back("--atol=" + Scalar(*arguments.atol).to_string());
  for (const std::string& claim : arguments.precisions) flags.push_back("--precision=" + claim);
  if (arguments.repeat != 1) flags.push_back(str("--repeat=", arguments.repeat));
  if (arguments.no_variations) flags.emplace_back("--no-variations");
  if (arguments.inner) flags.push_back("--inner=" + arguments.inner->string());
  for (const std::string& file : arguments.extras) flags.push_back("--extra=" + file);
  if (arguments.steps) flags.push_back(str("--steps=", *arguments.steps));
  for (const std::string& prompt : arguments.prompts) flags.push_back("--prompt=" + prompt);
  for (const std::string& link : arguments.state) flags.push_back("--state=" + link);
  for (const std::string& dim : arguments.dims) flags.push_back("--dim=" + dim);
  for (const std::string& input : arguments.inputs) flags.push_back("--input=" + input);
  if (arguments.timeout != RunArguments{}.timeout) {
    flags.push_back(str("--timeout=", arguments.timeout));
  }
  if (arguments.expected) {
    flags.push_back("--expected=" + fs::absolute(*arguments.expected).lexically_normal().string());
  }
  return flags;
}

}  // namespace parity
