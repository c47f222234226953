#include "cpu/walk.h"

#include <algorithm>

#include "cpu/threads.h"

namespace parity::cpu {

Lines::Lines(std::vector<Layout> layouts, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(layouts.front().shape));
  length = layouts.front().shape[axis];
  for (size_t array = 0; array < layouts.size(); ++array) {
    strides[array] = layouts[array].strides[axis];
    layouts[array].shape[axis] = 1;
  }
  starts_ = collapse(layouts);
  position_.resize(starts_.front().shape.size());
}

bool Lines::next() {
  const Shape& shape = starts_.front().shape;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool wraps = ++position_[axis] == shape[axis];
    const int64_t steps = wraps ? 1 - shape[axis] : 1;
    for (size_t array = 0; array < starts_.size(); ++array) {
      offsets[array] += steps * starts_[array].strides[axis];
    }
    if (!wraps) return true;
    position_[axis] = 0;
  }
  return false;
}

void Lines::skip(int64_t lines) {
  position_ = unravel(lines, starts_.front().shape);
  offsets = offsets_of(lines);
}

std::array<int64_t, Stretch::kMaxArrays> Lines::offsets_of(int64_t line) const {
  std::array<int64_t, kMaxArrays> found{};
  const Shape& shape = starts_.front().shape;
  for (size_t axis = shape.size(); axis-- > 0; line /= shape[axis]) {
    for (size_t array = 0; array < starts_.size(); ++array)
      found[array] += line % shape[axis] * starts_[array].strides[axis];
  }
  return found;
}

void for_each_stretch(const std::vector<Layout>& layouts, const StretchVisitor& visit) {
  const std::vector<Layout> merged = collapse(layouts);
  const int64_t length = merged.front().shape.back();
  const Shape& shape = merged.front().shape;
  run_ranges(element_count(shape), 1, [&](int64_t begin, int64_t end) {
    // Counted here and not by a Lines, whose allocations would cost a small array more than its
    // work.
    std::array<int64_t, kMaxRank> position;
    Stretch part;
    const auto move = [&](size_t axis, int64_t steps) {
      position[axis] += steps;
      for (size_t array = 0; array < merged.size(); ++array)
        part.offsets[array] += steps * merged[array].strides[axis];
    };
    const size_t last = shape.size() - 1;
    for (size_t array = 0; array < merged.size(); ++array)
      part.strides[array] = merged[array].strides[last];
    for (int64_t axis = std::ssize(shape) - 1, rest = begin; axis >= 0; rest /= shape[axis--]) {
      position[axis] = 0;
      move(axis, rest % shape[axis]);
    }
    for (; begin < end; begin += part.length) {
      part.length = std::min(length - position[last], end - begin);
      visit(part);
      for (size_t axis = last; axis > 0; --axis) {
        if (position[axis] > 0) move(axis, -position[axis]);
        move(axis - 1, 1);
        if (position[axis - 1] < shape[axis - 1]) break;
      }
    }
  });
}

void for_each_line(const std::vector<Layout>& layouts, int64_t axis, const StretchVisitor& visit) {
  const Lines all(layouts, axis);
  run_ranges(all.count(), all.length, [&](int64_t begin, int64_t end) {
    Lines lines = all;
    lines.skip(begin);
    for (; begin < end; ++begin, lines.next()) visit(lines);
  });
}

}  // namespace parity::cpu
