#include "ops/microsoft/key_value_cache.h"

#include <algorithm>

namespace parity::microsoft {
namespace {

Tensor rows_or_zeros(const Tensor& x, const Tensor& rows, const Tensor& is_held) {
  const Tensor indices = unsqueeze(where(is_held, rows, 0), {1, 3});
  return where(unsqueeze(is_held, {1, 3}), gather(x, indices, 2), 0);
}

}  // namespace

int64_t rows_holding(int64_t tokens, int64_t capacity, int64_t window) {
  if (window == 0 || tokens <= capacity) return tokens;
  const int64_t dropped = capacity - window + 1;
  return tokens - dropped * ceil_div(tokens - capacity, dropped);
}

KeyValueCache::KeyValueCache(Workspace& workspace, Step step)
    : workspace_(&workspace), step_(std::move(step)) {
  const auto& [queries, fresh, capacity, length, totals, counts, window] = step_;
  require(window <= capacity, "a cache of ", capacity, " rows cannot hold a window of ", window);
  require(length > 0 && (window > 0 || length <= capacity + fresh), "total_sequence_length ",
          length, " is out of range [1, ", capacity + fresh, "]");
  for (size_t entry = 0; entry < totals.size(); ++entry) {
    const int64_t total = totals[entry];
    const int64_t count = counts ? (*counts)[entry] : queries;
    const int64_t first = is_prompt() ? 0 : total - count;
    const int64_t cached = fresh == 0 ? total : first;
    require(total > 0 && total <= length && first >= 0 && count >= 0 && count <= queries &&
                rows_holding(cached, capacity, window) <= capacity,
            "a sequence of ", total, " tokens does not fit ", count, " new tokens, ", capacity,
            " cached ones and a total_sequence_length of ", length);
    entries_.push_back({cached, first, total});
  }
}

Tensor KeyValueCache::each(int64_t Tokens::* member) const {
  Ints values;
  for (const Tokens& tokens : entries_) values.push_back(tokens.*member);
  return int_table(*workspace_, {std::ssize(values), 1}, values);
}

Tensor KeyValueCache::first_row(int64_t Tokens::* seen) const {
  Ints values;
  for (const Tokens& tokens : entries_)
    values.push_back(tokens.*seen - rows_holding(tokens.*seen, step_.capacity, step_.window));
  return int_table(*workspace_, {std::ssize(values), 1}, values);
}

Tensor KeyValueCache::query_positions() const {
  return each(&Tokens::first_query) + iota(*workspace_, step_.queries);
}

Tensor KeyValueCache::without_padding(const Tensor& history) const {
  if (std::ranges::count(step_.totals, step_.length) == std::ssize(step_.totals)) return history;
  const Tensor is_token = iota(*workspace_, step_.length) < each(&Tokens::total);
  return where(unsqueeze(is_token, {1, 3}), history, 0);
}

Tensor KeyValueCache::history(const std::optional<Tensor>& past, const Tensor& fresh) const {
  const Tensor held = past ? concat({*past, fresh}, 2) : fresh;
  const Tensor positions = iota(*workspace_, step_.length);
  const Tensor cached = each(&Tokens::cached);
  const Tensor rows = where(positions < cached, positions - first_row(&Tokens::cached),
                            positions - cached + step_.capacity);
  return rows_or_zeros(held, rows, (rows >= 0) & (rows < held.dim(2)));
}

Tensor KeyValueCache::present(const Tensor& history) const {
  if (step_.window == 0) return fit_axis(history, 2, std::max(step_.length, step_.capacity));
  const Tensor positions = iota(*workspace_, step_.capacity) + first_row(&Tokens::total);
  return rows_or_zeros(history, positions, positions < each(&Tokens::total));
}

}  // namespace parity::microsoft
