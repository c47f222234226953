#include "judge/bounds/ties.h"

#include "judge/bounds/extent.h"
#include "judge/bounds/scrambled.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// Past this many, ties are left to luck.
constexpr int64_t kMostKeptTies = int64_t{1} << 27;

}  // namespace

void Ties::start_run(const NoiseLevel& level) {
  level_ = level;
  next_ = 0;
}

template <class Change>
Array Ties::changed(const Array& x, const Change& change) {
  if (level_.amplitude == 0) {
    kept_elements_ += element_count(x.shape());
    if (kept_elements_ <= kMostKeptTies) silent_.push_back(x);
    return x;
  }
  // Noise may have sent this run down another branch.
  const size_t call = next_++;
  if (call >= silent_.size() || silent_[call].shape() != x.shape() ||
      silent_[call].storage != x.storage)
    return x;
  Array y = new_array(x.storage, x.shape());
  const double gain = kBoundInDeviations / std::abs(level_.amplitude);
  // Two runs that mirror each other share a seed.
  const uint64_t salt = 2 * level_.seed + (level_.amplitude < 0 ? 1 : 0);
  visit_float(x.storage, [&]<class T>(T) {
    cpu::map<T, T>(y, x, silent_[call], [=](T value, T silent) {
      const double reach = gain * std::abs(value - silent);
      const auto other = static_cast<T>(change(value, silent, reach));
      // Few elements are near a tie, so this comes before the toss, which no processor predicts.
      if (other == value || !(reach > 0)) return value;
      return scrambled(std::bit_cast<uint64_t>(double{value}) + salt) % 2 == 0 ? other : value;
    });
  });
  return y;
}

Array Ties::rounded(const Array& x) {
  return cpu_.unary(UnaryOp::Round, changed(x, [](double value, double silent, double reach) {
                      const double level = std::nearbyint(silent);
                      const bool is_near =
                          0.5 - std::abs(silent - level) <= reach && silent != level;
                      return is_near && std::nearbyint(value) == level
                                 ? level + std::copysign(1.0, silent - level)
                                 : value;
                    }));
}

Array Ties::landing_on_zero(const Array& x) {
  return changed(x, [](double value, double silent, double reach) {
    return std::isfinite(reach) && std::abs(silent) <= reach ? 0 : value;
  });
}

Array Ties::landing_on(const Array& a, const Array& b) {
  const Array gap = cpu_.binary(BinaryOp::Sub, a, b);
  const Array zeros = cpu_.binary(BinaryOp::Sub, gap, gap);
  return cpu_.select(cpu_.compare(CompareOp::Equal, landing_on_zero(gap), zeros), a, b);
}

Array Ties::landing_on_each_other(const Array& x) {
  const size_t call = next_;
  Array y = changed(x, [](double value, double /*silent*/, double /*reach*/) { return value; });
  if (y.buffer == x.buffer || level_.seed % 2 == 1) return x;
  visit_float(y.storage, [&]<class T>(T) {
    const T* silent = cpu::data<T>(silent_[call]);
    const T* noisy = cpu::data<T>(x);
    std::vector<int64_t> order;
    for (int64_t i = 0; i < element_count(x.shape()); ++i) {
      if (std::isfinite(silent[i])) order.push_back(i);
    }
    std::ranges::sort(order, {}, [&](int64_t i) { return silent[i]; });
    const double gain = kBoundInDeviations / std::abs(level_.amplitude);
    for (size_t k = 1; k < order.size(); ++k) {
      const int64_t low = order[k - 1];
      const int64_t high = order[k];
      const double reach =
          gain * (std::abs(noisy[low] - silent[low]) + std::abs(noisy[high] - silent[high]));
      if (silent[high] - silent[low] <= reach) cpu::data<T>(y)[high] = cpu::data<T>(y)[low];
    }
  });
  return y;
}

}  // namespace parity::bounds
