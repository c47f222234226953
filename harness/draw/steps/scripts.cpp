#include "draw/steps/scripts.h"

#include <random>
#include <ranges>

#include "cases/genai_config.h"
#include "draw/inputs/budgets.h"

namespace parity {
namespace {

using Start = Script::Start;

constexpr int64_t kFewestSteps = 4;
// They take a small model past 64 tokens.
constexpr int64_t kMostSteps = 64;
// The longest comes last, since the first row is the one that is dropped.
const Ints kPromptLengths{4, 2, 7};
// A boundary is met this many steps after the prompt, and as many follow.
constexpr int64_t kStepsToBoundary = 2;
constexpr size_t kMostWindows = 4;
// Kernels work in blocks, and tables end, at powers of two.
constexpr int64_t kLongestBlock = 4096;
// Attention's own work equals that of all else at about this length.
constexpr double kQuadraticLength = 512;
constexpr int64_t kMostSeededBytes = int64_t{64} << 20;

class ScriptWriter {
 public:
  ScriptWriter(const Case& test, const StepPorts& ports, Explorer& explorer, bool varies)
      : test_(test), ports_(ports), explorer_(explorer), varies_(varies) {}

  Scripts run() && {
    const int64_t few =
        std::clamp(static_cast<int64_t>(budget::kSteps / work_of(1)), kFewestSteps, kMostSteps);
    const int64_t steps = choices_.count.value_or(few);
    const std::vector<Ints> given = given_prompts();
    const Start usual =
        ports_.counts_tokens && shares_cache_buffers(test_.model) ? Start::Shared : Start::Empty;
    if (!given.empty()) {
      add_starts({.prompts = given, .steps = steps, .is_made_up = false, .is_main = true}, usual,
                 scripts_.groups.emplace_back());
      reached_ = scripts_.groups.back().front().longest_prompt() + steps;
    }
    if (given.empty()) add_made_up({.steps = steps, .is_main = true}, usual);
    if (!given.empty() && varies_) add_made_up({.name = "of a seeded prompt", .steps = few}, usual);
    if (!varies_ || !ports_.has_growing_state()) return std::move(scripts_);
    if (ports_.counts_tokens && (choices_.is_asked() || few > kFewestSteps)) {
      const bool shares = usual != Start::Shared;
      scripts_.groups.push_back({{.name = shares ? "with a shared cache" : "with a growing cache",
                                  .prompts = drawn(kPromptLengths),
                                  .steps = kFewestSteps,
                                  .start = shares ? Start::Shared : Start::Empty}});
    }
    cross_boundaries();
    return std::move(scripts_);
  }

 private:
  double work_of(int64_t tokens) const {
    const Work& plain = explorer_.plain().probe.work;
    double first_tokens = 1;
    for (const StepInput& input : ports_.inputs) {
      if (input.step_axis && (input.role == StepRole::Ids || input.role == StepRole::Features))
        first_tokens =
            static_cast<double>(input.first.shape()[*input.step_axis] * input.first.shape()[0]);
    }
    // Where `cpu` could not say, the model counts as large.
    if (!explorer_.plain().probe.outputs) return budget::kLargestSet;
    const auto length = static_cast<double>(tokens);
    return 1 + plain.fixed +
           plain.scaled * length / std::max(first_tokens, 1.0) * (1 + length / kQuadraticLength);
  }

  std::vector<Ints> drawn(Ints lengths) {
    if (ports_.fixed_rows) lengths = Ints(*ports_.fixed_rows, lengths.back());
    std::vector<Ints> prompts;
    for (const int64_t length : lengths) {
      Ints& ids = prompts.emplace_back(ports_.takes_padding() ? length : lengths.back());
      for (int64_t& id : ids) id = static_cast<int64_t>(random_() % ports_.vocabulary);
    }
    return prompts;
  }

  // Those of --prompt, or else the ids that the user gave as an input.
  std::vector<Ints> given_prompts() const {
    const auto ids = std::ranges::find(ports_.inputs, StepRole::Ids, &StepInput::role);
    std::vector<Ints> prompts = choices_.prompts;
    require<UsageError>(prompts.empty() || ids != ports_.inputs.end(),
                        "--prompt gives token ids, and the model takes none");
    require<UsageError>(
        prompts.empty() || !ports_.fixed_rows || *ports_.fixed_rows == std::ssize(prompts),
        "--prompt is given ", prompts.size(), " times, and the model takes a batch of ",
        ports_.fixed_rows.value_or(0));
    for (const int64_t id : prompts | std::views::join) {
      require<UsageError>(id < ports_.vocabulary, "--prompt has the id ", id,
                          ", and the model has ", ports_.vocabulary, " tokens");
    }
    const DataSet& first = test_.data_sets.front();
    if (!prompts.empty() || ids == ports_.inputs.end() || !ids->step_axis || !choices_.is_asked() ||
        std::ranges::count(first.seeded_inputs, ids->name) > 0 || ids->first.size() == 0)
      return prompts;
    const Shape& shape = ids->first.shape();
    const Padding* padding =
        first.padding && first.padding->shape[0] == shape[0] && first.padding->shape[1] >= shape[1]
            ? first.padding.get()
            : nullptr;
    prompts.resize(shape[0]);
    for (int64_t i = 0; i < ids->first.size(); ++i) {
      const int64_t row = i / shape[1];
      if (padding == nullptr ||
          !padding->is_padding[(row + 1) * padding->shape[1] - shape[1] + i % shape[1]])
        prompts[row].push_back(ids->first.at(i).as<int64_t>());
    }
    return std::ranges::any_of(prompts, &Ints::empty) ? std::vector<Ints>() : prompts;
  }

  // Some exports cannot take an empty cache.
  void add_starts(Script script, Start usual, std::vector<Script>& group) const {
    for (const Start start :
         {usual, usual == Start::Empty ? Start::Shared : Start::Empty, Start::Seeded}) {
      if (start != Start::Empty &&
          (!ports_.has_growing_state() || (start == Start::Shared && !ports_.counts_tokens)))
        continue;
      script.start = start;
      script.earlier_tokens = start == Start::Seeded ? kPromptLengths.back() : 0;
      group.push_back(script);
    }
  }

  void add_made_up(Script script, Start usual) {
    std::vector<Script>& group = scripts_.groups.emplace_back();
    const int64_t longest = kPromptLengths.back();
    for (const Ints& lengths : {kPromptLengths, Ints(kPromptLengths.size(), longest)}) {
      if (ports_.fixed_rows || (!ports_.takes_padding() && lengths == kPromptLengths)) continue;
      script.prompts = drawn(lengths);
      script.start = usual;
      group.push_back(script);
      if (std::exchange(script.start, Start::Empty) != Start::Empty) group.push_back(script);
    }
    for (const int64_t length : {longest, int64_t{1}}) {
      script.prompts = drawn({length});
      add_starts(script, usual, group);
    }
    reached_ = std::max(reached_, script.steps + 1);
  }

  int64_t bytes_per_token() const {
    int64_t bytes = 1;
    for (const StepInput& input : ports_.inputs) {
      if (input.role == StepRole::State && input.total_axis)
        bytes += element_count(with_dim(input.first.shape(), *input.total_axis, 1)) *
                 byte_width(input.first.type());
    }
    return bytes;
  }

  // Steps from just before `length` tokens. Returns whether it could afford them.
  bool approach(int64_t length, int64_t steps, double most_work, bool may_seed) {
    const int64_t before = length - kStepsToBoundary;
    if (length + steps - kStepsToBoundary <= reached_ || before < 2) return true;
    Script script{.name = str("after ", before, " tokens"), .steps = steps};
    if (!ports_.fixed_tokens && work_of(before) <= most_work) {
      script.prompts = drawn({before});
    } else if (may_seed && before <= kMostSeededBytes / bytes_per_token()) {
      script.prompts = drawn({1});
      script.prompts.assign(script.prompts.size(), {script.prompts[0][0]});
      script.start = Start::Seeded;
      script.earlier_tokens = before - 1;
    } else {
      return false;
    }
    scripts_.groups.push_back({script});
    return true;
  }

  void reach_last_position(int64_t positions) {
    if (approach(positions, kStepsToBoundary, budget::kSteps, true)) return;
    if (!ports_.has(StepRole::Positions)) {
      scripts_.unreached.push_back(str("the end of its ", positions, " positions"));
      return;
    }
    Script script{.prompts = drawn({kStepsToBoundary}), .steps = kStepsToBoundary};
    script.first_position = positions - script.longest_prompt() - script.steps;
    script.name = str("from position ", script.first_position);
    scripts_.groups.push_back({script});
  }

  void cross_boundaries() {
    const int64_t positions = ports_.positions.value_or(INT64_MAX);
    const std::set<int64_t> windows = explorer_.windows();
    for (const int64_t window :
         windows | std::views::reverse | std::views::take(kMostWindows) | std::views::reverse) {
      if (window < positions && !approach(window, 2 * kStepsToBoundary, budget::kSteps, true))
        scripts_.unreached.push_back(str("steps past ", window, " tokens"));
    }
    for (int64_t block = kMostSteps; block <= kLongestBlock && block < positions; block *= 2) {
      if (!windows.contains(block))
        approach(block, 2 * kStepsToBoundary, budget::kRareSets,
                 work_of(1) < budget::kOtherTracedSets);
    }
    if (ports_.positions) reach_last_position(positions);
  }

  const Case& test_;
  const StepPorts& ports_;
  Explorer& explorer_;
  bool varies_;
  const StepChoices& choices_ = explorer_.choices().steps;
  Scripts scripts_;
  int64_t reached_ = 0;        // The length that some script gets to from the start.
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): a run can be repeated.
};

}  // namespace

int64_t Script::longest_prompt() const {
  return std::ssize(std::ranges::max(prompts, {}, &Ints::size));
}

Scripts choose_scripts(const Case& test, const StepPorts& ports, Explorer& explorer, bool varies) {
  return ScriptWriter(test, ports, explorer, varies).run();
}

}  // namespace parity
