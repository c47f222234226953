#include "triage/optimizers.h"

namespace parity {

std::vector<std::string> bisect_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured) {
  std::vector<std::string> culprits;
  if (optimizers.empty() || !is_cured(optimizers)) return culprits;
  // With the culprits off, it passes when only the first `sound` passes may run.
  size_t sound = 0;
  do {
    size_t faulty = optimizers.size();
    while (faulty - sound > 1) {
      const size_t middle = (sound + faulty) / 2;
      std::vector<std::string> disabled = culprits;
      disabled.insert(disabled.end(), optimizers.begin() + middle, optimizers.end());
      (is_cured(disabled) ? sound : faulty) = middle;
    }
    culprits.push_back(optimizers[sound++]);
  } while (sound < optimizers.size() && !is_cured(culprits));
  return culprits;
}

}  // namespace parity
