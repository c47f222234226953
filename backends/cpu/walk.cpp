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
  for (size_t array = 0; array < starts_.size(); ++array) {
    for (size_t axis = 0; axis < position_.size(); ++axis) {
      offsets[array] += position_[axis] * starts_[array].strides[axis];
    }
  }
}

void for_each_stretch(const std::vector<Layout>& layouts, const StretchVisitor& visit) {
  const std::vector<Layout> merged = collapse(layouts);
  const int64_t length = merged.front().shape.back();
  run_ranges(element_count(merged.front().shape), 1, [&](int64_t begin, int64_t end) {
    Lines lines(merged, -1);
    lines.skip(begin / length);
    for (int64_t start = begin % length; begin < end; start = 0, lines.next()) {
      Stretch part{std::min(length - start, end - begin), lines.strides, lines.offsets};
      for (size_t array = 0; array < merged.size(); ++array)
        part.offsets[array] += start * part.strides[array];
      visit(part);
      begin += part.length;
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
