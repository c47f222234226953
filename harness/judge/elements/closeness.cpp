#include "judge/elements/closeness.h"

#include <numeric>

#include "core/vectors.h"
#include "judge/numbers.h"

namespace parity {
namespace {

struct PairSums {
  // Wider than the elements, whose squares must not overflow.
  long double want = 0;
  long double got = 0;
  long double product = 0;
  long double error = 0;
  double largest_error = 0;
  double ranked = 0;
  double agreeing = 0;

  void add(const HostTensor& gots, const HostTensor& wants) {
    const bool is_wide = gots.storage() == DType::Float64 || wants.storage() == DType::Float64;
    is_wide ? add_in<long double>(gots, wants) : add_in<double>(gots, wants);
  }

  template <class Sum>
  void add_in(const HostTensor& gots, const HostTensor& wants) {
    const double mask = is_float(wants.type()) ? kLeastMask : INFINITY;
    for_each_chunk_pair(gots, wants, [&](int64_t /*start*/, auto own, auto theirs) {
      in_vectors([=, this] { add_chunk<Sum>(own.data(), theirs, mask); });
    });
  }

  template <class Sum>
  void add_chunk(const double* gots, std::span<const double> wants, double mask) {
    Sum aa = 0;
    Sum bb = 0;
    Sum ab = 0;
    Sum gaps = 0;
    double largest = largest_error;
#pragma omp simd reduction(+ : aa, bb, ab, gaps) reduction(max : largest)
    for (size_t i = 0; i < wants.size(); ++i) {
      const bool are_same = are_same_number(wants[i], gots[i]);
      const bool counts =
          is_number(wants[i]) & is_number(gots[i]) & ((std::abs(wants[i]) < mask) | !are_same);
      const double a = counts ? wants[i] : 0;
      const double b = counts ? gots[i] : 0;
      const Sum gap = static_cast<Sum>(b) - a;
      aa += static_cast<Sum>(a) * a;
      bb += static_cast<Sum>(b) * b;
      ab += static_cast<Sum>(a) * b;
      gaps += gap * gap;
      const double size = (counts | are_same) ? std::abs(b - a) : INFINITY;
      largest = size > largest ? size : largest;
    }
    want += aa;
    got += bb;
    product += ab;
    error += gaps;
    largest_error = largest;
  }

  // A double cannot tell the largest integers apart.
  void count_equal(const HostTensor& gots, const HostTensor& wants) {
    int64_t equal = 0;
    if (wants.type() == DType::String) {
      for (int64_t i = 0; i < wants.size(); ++i) equal += gots.strings()[i] == wants.strings()[i];
      want += wants.size();
      got += wants.size();
      product += equal;
    } else {
      std::array<WideInt, kChunkSize> own;
      for_each_chunk<WideInt>(wants, [&](int64_t start, std::span<const WideInt> theirs) {
        load_chunk(gots, start, std::span(own).first(theirs.size()));
        for (size_t i = 0; i < theirs.size(); ++i) equal += own[i] == theirs[i];
      });
    }
    ranked += static_cast<double>(wants.size());
    agreeing += static_cast<double>(equal);
    if (equal == wants.size()) return;
    error = std::max<long double>(error, wants.size() - equal);
    largest_error = std::max(largest_error, 1.0);
  }

  void rank_rows(const HostTensor& gots, const HostTensor& wants, int64_t k) {
    const int64_t length = ranked_length(wants.shape());
    if (length == 1) return;
    // Of a short row, any k are the largest.
    if (k >= length) k = 1;
    std::vector<double> own(length);
    std::vector<double> theirs(length);
    Ints order(length);
    const auto by_size = [](std::vector<double>& row) {
      std::ranges::replace_if(row, [](double v) { return std::isnan(v); }, -INFINITY);
      return
          [&row](int64_t i, int64_t j) { return row[i] > row[j] || (row[i] == row[j] && i < j); };
    };
    std::iota(order.begin(), order.end(), 0);
    for (int64_t start = 0; start < wants.size(); start += length) {
      load_chunk(gots, start, std::span(own));
      load_chunk(wants, start, std::span(theirs));
      std::ranges::nth_element(order, order.begin() + k - 1, by_size(theirs));
      const double least = theirs[order[k - 1]];
      std::ranges::nth_element(order, order.begin() + k - 1, by_size(own));
      const auto count_picks = [&](const auto& holds) {
        return static_cast<double>(std::ranges::count_if(
            std::span(order).first(k), [&](int64_t pick) { return holds(theirs[pick]); }));
      };
      const auto is_high = [=](double value) { return value >= least; };
      const auto is_higher = [=](double value) { return value > least; };
      double share = count_picks(is_high) / static_cast<double>(k);
      // Any of many ties may fill the last places, but none makes up for a missed winner.
      const auto winners = static_cast<double>(std::ranges::count_if(theirs, is_higher));
      if (winners > 0 && std::ranges::count_if(theirs, is_high) > k)
        share = std::min(share, count_picks(is_higher) / winners);
      ranked += static_cast<double>(k);
      agreeing += share * static_cast<double>(k);
    }
  }
};

}  // namespace

int64_t ranked_length(const Shape& shape) {
  int64_t length = 1;
  for (const int64_t size : shape) length = size > 1 ? size : length;
  return length;
}

Closeness closeness(const HostValue& got, const HostValue& want, int top_k) {
  PairSums sums;
  const bool is_alike = all_tensor_pairs(got, want, [&](const HostTensor& b, const HostTensor& a) {
    const bool is_text = a.type() == DType::String;
    if (b.shape() != a.shape() || (b.type() == DType::String) != is_text) return false;
    if (!is_text) sums.add(b, a);
    if (!is_float(a.type())) {
      sums.count_equal(b, a);
    } else if (top_k > 0) {
      sums.rank_rows(b, a, top_k);
    }
    return true;
  });
  if (!is_alike || std::isinf(sums.largest_error)) return kUnlike;
  Closeness result;
  if (sums.ranked > 0) result.top_k = sums.agreeing / sums.ranked;
  if (sums.largest_error == 0) return result;
  const long double norms = std::sqrt(sums.want * sums.got);
  result.sqnr = static_cast<double>(10 * std::log10(sums.want / sums.error));
  result.cosine = norms > 0 ? std::clamp(static_cast<double>(sums.product / norms), -1.0, 1.0) : 0;
  result.largest_error = sums.largest_error;
  return result;
}

std::optional<double> gain_error(const HostTensor& got, const HostTensor& want) {
  if (want.size() < kFewestTellingElements || got.size() != want.size() || !is_float(want.type()))
    return std::nullopt;
  PairSums sums;
  sums.add(got, want);
  if (sums.want == 0 || sums.error == 0 || std::isinf(sums.largest_error)) return std::nullopt;
  const long double gain = sums.product / sums.want;
  const long double rest = sums.got - gain * sums.product;
  const bool keeps_form = rest < (1 - kLeastExplainedShare) * std::min(sums.error, sums.got);
  return keeps_form ? std::optional(static_cast<double>(gain)) : std::nullopt;
}

}  // namespace parity
