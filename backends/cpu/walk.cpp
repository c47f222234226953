#include "cpu/walk.h"

namespace parity::cpu {

Lines::Lines(const std::vector<Layout>& layouts) : Lines(collapse(layouts), -1) {}

Lines::Lines(std::vector<Layout> layouts, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(layouts.front().shape));
  length_ = layouts.front().shape[axis];
  for (size_t array = 0; array < layouts.size(); ++array) {
    strides_[array] = layouts[array].strides[axis];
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
      offsets_[array] += steps * starts_[array].strides[axis];
    }
    if (!wraps) return true;
    position_[axis] = 0;
  }
  return false;
}

}  // namespace parity::cpu
