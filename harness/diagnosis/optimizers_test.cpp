#include "diagnosis/optimizers.h"

#include <gmock/gmock.h>

namespace parity {
namespace {

// Each pass is a letter. The model fails while all the passes of any one word are on.
IsCured cured_unless_on(const std::vector<std::string>& words) {
  return [=](const std::vector<std::string>& disabled) {
    const auto is_on = [&](char pass) { return std::ranges::count(disabled, str(pass)) == 0; };
    return std::ranges::none_of(
        words, [&](const std::string& word) { return std::ranges::all_of(word, is_on); });
  };
}

TEST(Optimizers, TheLastPassThatAFailureNeedsIsAtFault) {
  using Words = std::vector<std::string>;
  struct Row {
    Words failures;
    Words at_fault;
    Words needed;
  };
  const Words passes{"a", "b", "c", "d", "e"};
  const Row rows[]{{{"a"}, {"a"}, {"a"}},
                   {{"e"}, {"e"}, {"e"}},
                   {{"bd"}, {"d"}, {"b", "d"}},
                   {{"b", "d"}, {"b", "d"}, {}},
                   {{""}, {}, {}}};
  for (const Row& row : rows) {
    EXPECT_EQ(bisect_optimizers(passes, cured_unless_on(row.failures)), row.at_fault);
    EXPECT_EQ(needed_optimizers(passes, cured_unless_on(row.failures)), row.needed);
  }
}

}  // namespace
}  // namespace parity
