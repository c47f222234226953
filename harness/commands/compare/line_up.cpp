#include "commands/compare/line_up.h"
#include "judge/numbers.h"

namespace parity::conversion {
namespace {

// Each round finds the next fault along every path. After these, all suspects count as faults.
constexpr int kMostRounds = 8;
constexpr size_t kMostRetrials = 6;
constexpr size_t kMostGuessesTried = 4;

class Aligner {
 public:
  explicit Aligner(const Subject& subject) : runner_(subject), run_(runner_.run({})) {}

  ForcedRun align() && {
    int round = 0;
    while (round < kMostRounds &&
           (ban_premature() || accept_those_that_spoil() || try_the_rest() || try_guesses()))
      ++round;
    if (round == kMostRounds) {
      choices_.accepts_all_suspects = true;
      return runner_.run(choices_);
    }
    retry_without_each();
    return std::move(run_);
  }

 private:
  static bool spoils_a_layer(const std::string& tensor, const ForcedRun& run) {
    const auto closes = [&](const Layer& layer) {
      return layer.result.tensor != tensor && makes(layer.in_b, tensor);
    };
    if (!run.failure.empty() && std::ranges::none_of(run.layers, closes)) return true;
    return std::ranges::any_of(run.layers, [&](const Layer& layer) {
      return layer.is_fault() && !layer.result.dtype_fault && closes(layer);
    });
  }

  // An ArgMax or a comparison that agrees says little of the floats that it was given.
  static bool is_hidden(const Suspect& suspect, const ForcedRun& run) {
    const auto hides = [&](const Layer& layer) {
      return layer.own.is_tensor() && !is_float(layer.own.tensor().type()) &&
             makes(layer.in_b, suspect.tensor) && !layer.in_b.back()->traits().reads_shape_alone;
    };
    return suspect.is_altered && !suspect.is_slight && std::ranges::any_of(run.layers, hides);
  }

  // Whether giving B the right value there takes most of the error from a later layer.
  static bool matters(const Suspect& suspect, const ForcedRun& with, const ForcedRun& without) {
    return std::ranges::any_of(without.layers, [&](const Layer& layer) {
      if (!makes(layer.in_b, suspect.tensor)) return false;
      const Layer* mended = with.find(layer.result.tensor);
      const bool is_faded = layer.result.state <= LayerState::Rounding &&
                            (suspect.is_slight || layer.error() * kMostFading < suspect.error);
      return mended != nullptr && !is_faded && mended->error() < layer.error() / 2;
    });
  }

  bool run_again() {
    run_ = runner_.run(choices_);
    return true;
  }

  bool ban_premature() {
    const size_t before = choices_.banned.size();
    choices_.banned.merge(run_.premature);
    return choices_.banned.size() > before && run_again();
  }

  bool accept_those_that_spoil() {
    const size_t before = spoilers_.size();
    for (const Suspect& suspect : run_.suspects) {
      const bool counts = spoils_a_layer(suspect.tensor, run_) || is_hidden(suspect, run_);
      if (counts && choices_.accepted.insert(suspect.tensor).second) spoilers_.push_back(suspect);
    }
    return spoilers_.size() > before && run_again();
  }

  bool try_the_rest() {
    std::vector<Suspect> fresh;
    Choices trial = choices_;
    for (const Suspect& suspect : run_.suspects) {
      if (tried_.insert(suspect.tensor).second && trial.accepted.insert(suspect.tensor).second)
        fresh.push_back(suspect);
    }
    if (fresh.empty()) return false;
    const ForcedRun with = runner_.run(trial);
    std::erase_if(fresh, [&](const Suspect& suspect) { return !matters(suspect, with, run_); });
    for (const Suspect& suspect : fresh) choices_.accepted.insert(suspect.tensor);
    return !fresh.empty() && run_again();
  }

  // A guess is right if the tensors after it line up again.
  bool try_guesses() {
    size_t tries = 0;
    for (const std::string& tensor : std::vector(run_.guesses)) {
      if (!spoils_a_layer(tensor, run_) || !tried_.insert(tensor).second) continue;
      if (++tries > kMostGuessesTried) break;
      Choices trial = choices_;
      trial.accepted.insert(tensor);
      ForcedRun with = runner_.run(trial);
      if (with.layers.size() <= run_.layers.size() + 2) continue;
      choices_ = std::move(trial);
      run_ = std::move(with);
      return true;
    }
    return false;
  }

  // One that was accepted may only have stood in front of the real fault.
  void retry_without_each() {
    if (std::ranges::count_if(run_.layers, &Layer::is_fault) < 2) return;
    for (size_t i = 0; i < std::min(spoilers_.size(), kMostRetrials); ++i) {
      Choices trial = choices_;
      trial.accepted.erase(spoilers_[i].tensor);
      ForcedRun without = runner_.run(trial);
      if (spoils_a_layer(spoilers_[i].tensor, without) || is_hidden(spoilers_[i], without) ||
          matters(spoilers_[i], run_, without)) {
        continue;
      }
      choices_ = std::move(trial);
      run_ = std::move(without);
    }
  }

  ForcedRunner runner_;
  Choices choices_;
  ForcedRun run_;
  std::vector<Suspect> spoilers_;
  std::set<std::string> tried_;
};

}  // namespace

ForcedRun line_up(const Subject& subject) { return Aligner(subject).align(); }

}  // namespace parity::conversion
