#include "draw/graphs/mutations.h"

#include "draw/graphs/settle.h"

namespace parity {

void mutate(Part& draft, const Mutations& mutations, Random& random) {
  constexpr int kKindsToTry = 4;
  // Otherwise the mutations that seldom settle would seldom be seen.
  constexpr int kTriesOfAKind = 3;
  std::vector<const Mutation*> weighted;
  for (const Mutation& mutation : mutations)
    weighted.insert(weighted.end(), mutation.weight, &mutation);
  for (int kind = 0; kind < kKindsToTry; ++kind) {
    const Mutation& mutation = *random.pick(weighted);
    for (int attempt = 0; attempt < kTriesOfAKind; ++attempt) {
      if (try_edit(draft, [&](Part& edited) { mutation.apply(edited, random); }, settle)) return;
    }
  }
}

}  // namespace parity
