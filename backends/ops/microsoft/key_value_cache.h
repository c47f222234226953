#pragma once

#include "ops/microsoft/common.h"

namespace parity::microsoft {

// How many rows of a cache are in use after this many tokens. With a `window`, a cache that is full
// drops all the tokens that the window has left.
int64_t rows_holding(int64_t tokens, int64_t capacity, int64_t window);

// Where each token's key or value lies, before and after one step of an attention.
class KeyValueCache {
 public:
  struct Step {
    int64_t queries;
    int64_t fresh;               // The number of new keys: one for each query, or none.
    int64_t capacity;            // The rows of the past.
    int64_t length;              // No batch entry has more tokens.
    Ints totals;                 // Each entry's tokens, the new ones included.
    std::optional<Ints> counts;  // Each entry's queries that are not padding.
    int64_t window = 0;          // 0 where the cache holds the whole sequence.
  };

  // The tokens of one batch entry, counted from the start of its sequence.
  struct Tokens {
    int64_t cached;       // The new keys start here.
    int64_t first_query;  // It differs from `cached` where there are no new keys.
    int64_t total;        // Later ones are padding.
  };

  KeyValueCache(Workspace& workspace, Step step);

  // A first prompt has nothing before it, and may be padded on the right.
  bool is_prompt() const { return !step_.counts && step_.length == step_.queries; }
  // One number for each batch entry, as [batch, 1].
  Tensor each(int64_t Tokens::* member) const;
  // [batch, queries]
  Tensor query_positions() const;

  // [batch, heads, length, features], with zeros for a token that is not held.
  Tensor history(const std::optional<Tensor>& past, const Tensor& fresh) const;
  // With zeros for padding, whose NaN a weight of zero would not hide.
  Tensor without_padding(const Tensor& history) const;
  Tensor present(const Tensor& history) const;

 private:
  // The position in row 0 of a cache that has seen this many tokens.
  Tensor first_row(int64_t Tokens::* seen) const;

  Workspace* workspace_;
  Step step_;
  std::vector<Tokens> entries_;
};

}  // namespace parity::microsoft
