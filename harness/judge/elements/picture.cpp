#include "judge/elements/picture.h"

#include <tuple>

#include "core/vectors.h"
#include "judge/elements/closeness.h"
#include "judge/elements/tolerance.h"

namespace parity {
namespace {

constexpr int64_t kBins = 32;
// Values past this many times the typical size are a mask's, and go into the outermost bins.
constexpr double kWidestRange = 1e3;
constexpr double kWidestFineRange = 1e3;

void choose_cells(int64_t most_cells, int64_t& height, int64_t& width, Picture& picture) {
  const Shape& shape = picture.shape;
  // Images and attention scores get a row for each channel or head.
  picture.split = shape.size() >= 4 ? 2 : std::max<int64_t>(std::ssize(shape) - 1, 0);
  height = element_count(Shape(shape.begin(), shape.begin() + picture.split));
  width = element_count(shape) / height;
  const auto square = static_cast<int64_t>(std::sqrt(most_cells / 2));
  picture.rows = std::min(height, std::max(square, most_cells / width / 4));
  picture.columns = std::min({width, most_cells / picture.rows, 8 * square});
}

// The cell whose span, from floor(cell * size / cells), holds `position`.
int64_t cell_of(int64_t position, int64_t size, int64_t cells) {
  return ((position + 1) * cells - 1) / size;
}

char heat_of(double error, double rms) {
  if (error == 0) return '0';
  if (std::isinf(error)) return 'x';
  return static_cast<char>('0' + std::clamp(std::ceil(std::log10(error / rms)) + 8, 1.0, 9.0));
}

void add_fine_heat(const std::vector<double>& errors, Picture& picture) {
  double least = INFINITY;
  double largest = 0;
  for (const double error : errors) {
    if (!std::isnormal(error / picture.rms)) continue;
    least = std::min(least, error / picture.rms);
    largest = std::max(largest, error / picture.rms);
  }
  const bool spans_few_levels = largest < kWidestFineRange * least || least > 0.1 || largest < 1e-6;
  if (largest <= least || !spans_few_levels) return;
  picture.fine_range = {least, largest};
  picture.fine_heat = picture.heat;
  for (size_t i = 0; i < errors.size(); ++i) {
    if (!std::isnormal(errors[i] / picture.rms)) continue;
    const double share = std::log(errors[i] / picture.rms / least) / std::log(largest / least);
    picture.fine_heat[i] = static_cast<char>('0' + std::clamp(std::ceil(9 * share), 1.0, 9.0));
  }
}

// Of some elements of one cell.
void survey_span(const double* gots, const double* wants, int64_t count, double& error,
                 Picture& picture) {
  double largest = error;
  double low = picture.low;
  double high = picture.high;
#pragma omp simd reduction(max : largest, high) reduction(min : low)
  for (int64_t i = 0; i < count; ++i) {
    const double a = wants[i];
    const double b = gots[i];
    const double otherwise = are_same_number(a, b) ? 0 : INFINITY;
    const double gap = (is_number(a) & is_number(b)) ? std::abs(b - a) : otherwise;
    largest = gap > largest ? gap : largest;
    low = (is_number(a) & (a < low)) ? a : low;
    low = (is_number(b) & (b < low)) ? b : low;
    high = (is_number(a) & (a > high)) ? a : high;
    high = (is_number(b) & (b > high)) ? b : high;
  }
  std::tie(error, picture.low, picture.high) = std::tie(largest, low, high);
}

// Returns how many values fit no bin, since they are not finite.
int64_t count_in_bins(const HostTensor& x, double low, double high, Ints& bins) {
  // Neighbours often share a bin, and one counter would make each wait for the last.
  constexpr size_t kCounters = 4;
  std::array<std::array<int64_t, kBins + 1>, kCounters> counts{};
  const double scale = high > low ? kBins / (high - low) : 0;
  for_each_chunk<double>(x, [&](int64_t /*start*/, std::span<const double> values) {
    std::array<int32_t, kChunkSize> places;
    in_vectors([=, out = places.data()] {
      for (size_t i = 0; i < values.size(); ++i) {
        const double place = (values[i] - low) * scale;
        const double above = place > 0 ? place : 0;
        const double within = above < kBins - 1 ? above : kBins - 1;
        out[i] = static_cast<int32_t>(is_number(values[i]) ? within : kBins);
      }
    });
    for (size_t i = 0; i < values.size(); ++i) ++counts[i % kCounters][places[i]];
  });
  int64_t others = 0;
  for (const auto& own : counts) {
    std::ranges::transform(bins, own, bins.begin(), std::plus());
    others += own.back();
  }
  return others;
}

// Finds the range of the values, and returns the largest error in each cell.
std::vector<double> survey(const HostTensor& got, const HostTensor& want, int64_t height,
                           int64_t width, Picture& picture) {
  std::vector<double> errors(picture.rows * picture.columns);
  const double limit = std::min(picture.rms > 0 ? kWidestRange * picture.rms : INFINITY, 1e300);
  for_each_chunk_pair(got, want, [&](int64_t start, auto gots, auto wants) {
    for (int64_t i = 0; i < std::ssize(wants);) {
      const int64_t column = (start + i) % width;
      const int64_t across = cell_of(column, width, picture.columns);
      const int64_t end =
          std::min(std::ssize(wants), i + (across + 1) * width / picture.columns - column);
      double& cell =
          errors[cell_of((start + i) / width, height, picture.rows) * picture.columns + across];
      in_vectors(
          [&, first = i] { survey_span(&gots[first], &wants[first], end - first, cell, picture); });
      i = end;
    }
  });
  if (picture.low > picture.high) picture.low = picture.high = 0;
  picture.low = std::clamp(picture.low, -limit, limit);
  picture.high = std::clamp(picture.high, -limit, limit);
  return errors;
}

}  // namespace

std::optional<Picture> picture_of(const HostTensor& got, const HostTensor& want,
                                  int64_t most_cells) {
  if (got.shape() != want.shape() || want.size() == 0 || got.type() == DType::String ||
      want.type() == DType::String) {
    return std::nullopt;
  }
  Picture picture{want.shape(), INFINITY, -INFINITY, Ints(kBins), Ints(kBins)};
  picture.rms = typical_size(want);
  int64_t height = 0;
  int64_t width = 0;
  choose_cells(most_cells, height, width, picture);

  const std::vector<double> errors = survey(got, want, height, width, picture);
  if (std::ranges::max(errors) > 0) {
    for (const double error : errors) picture.heat += heat_of(error, picture.rms);
    add_fine_heat(errors, picture);
  }

  picture.want_non_finite = count_in_bins(want, picture.low, picture.high, picture.want);
  picture.got_non_finite = count_in_bins(got, picture.low, picture.high, picture.got);
  return picture;
}

}  // namespace parity
