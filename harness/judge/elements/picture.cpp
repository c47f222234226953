#include "judge/elements/picture.h"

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
      double largest = cell;
      double low = picture.low;
      double high = picture.high;
      for (; i < end; ++i) {
        const double a = wants[i];
        const double b = gots[i];
        if (std::isfinite(a) && std::isfinite(b)) {
          largest = std::max(largest, std::abs(b - a));
          low = std::min(low, std::min(a, b));
          high = std::max(high, std::max(a, b));
          continue;
        }
        if (!are_same_number(a, b)) largest = INFINITY;
        if (const double other = std::isfinite(a) ? a : b; std::isfinite(other)) {
          low = std::min(low, other);
          high = std::max(high, other);
        }
      }
      cell = largest;
      picture.low = low;
      picture.high = high;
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

  const double span = picture.high - picture.low;
  const auto count = [&](double value, Ints& bins, int64_t& non_finite) {
    const double place = span > 0 ? (value - picture.low) / span * kBins : 0;
    ++(std::isfinite(value) ? bins[static_cast<size_t>(std::clamp(place, 0.0, kBins - 1.0))]
                            : non_finite);
  };
  for_each_pair(got, want, [&](int64_t /*position*/, double b, double a) {
    count(a, picture.want, picture.want_non_finite);
    count(b, picture.got, picture.got_non_finite);
  });
  return picture;
}

}  // namespace parity
