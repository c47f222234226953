#pragma once

#include <cmath>
#include <optional>

#include "core/value.h"
#include "judge/elements/chunks.h"

// How near one value is to another as a whole, where no tolerance says what is right.
namespace parity {

struct Closeness {
  // In dB. Infinite for equal values, and minus that where one side alone is not finite.
  double sqnr = INFINITY;
  double cosine = 1;
  // The share of each row's k largest elements that are among the other side's. For what is no
  // float, the share of equal elements. A single float has none.
  std::optional<double> top_k;
  double largest_error = 0;

  // The RMS of the error over that of the wanted values.
  double relative_error() const { return std::pow(10.0, -sqnr / 20); }
  bool is_exact() const { return largest_error == 0; }
};

inline constexpr Closeness kUnlike{-INFINITY, 0, std::nullopt, INFINITY};

// A row that is ranked runs along the last axis that is longer than 1.
int64_t ranked_length(const Shape& shape);

// Element types may differ. With `top_k` 0, rows are not ranked.
Closeness closeness(const HostValue& got, const HostValue& want, int top_k = 0);

// The factor by which `got` is off, where one factor explains most of its error.
std::optional<double> gain_error(const HostTensor& got, const HostTensor& want);

// Calls visit(start, gots, wants) for each chunk of two numeric tensors of one size.
template <class Visit>
void for_each_chunk_pair(const HostTensor& got, const HostTensor& want, const Visit& visit) {
  std::array<double, kChunkSize> buffer;
  for_each_chunk<double>(want, [&](int64_t start, std::span<const double> wants) {
    const std::span<double> gots = std::span(buffer).first(wants.size());
    load_chunk(got, start, gots);
    visit(start, gots, wants);
  });
}

// The same for each element, as visit(position, got, want).
template <class Visit>
void for_each_pair(const HostTensor& got, const HostTensor& want, const Visit& visit) {
  for_each_chunk_pair(got, want, [&](int64_t start, auto gots, auto wants) {
    for (int64_t i = 0; i < std::ssize(wants); ++i) visit(start + i, gots[i], wants[i]);
  });
}

inline bool are_same_number(double a, double b) {
  const bool is_a_nan = std::isnan(a);
  const bool is_b_nan = std::isnan(b);
  return (a == b) | (is_a_nan & is_b_nan);
}

}  // namespace parity
