#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/value.h"

namespace parity {

// The positions of a batch that an attention mask hides. Nobody reads what a model makes there, and
// fused kernels make something else of it than the plain formula does.
struct Padding {
  Shape shape;  // The mask's: rows, and positions in each.
  std::vector<bool> is_padding;
  int64_t new_tokens = 0;  // The last positions of each row. Those before them are in a cache.
  bool starts_with_new = false;  // They are the first, in a cache that has room for more.
  // Outputs that have no axis of positions, whatever their sizes suggest.
  std::set<std::string> pooled_outputs;

  // One flag for each element, or none where no element is at padding. With `must_be_finite`, a NaN
  // or an infinity that only `got` has is not flagged: it would spoil any later sum over the row.
  std::vector<bool> elements_at_padding(const std::string& name, const HostValue& got,
                                        const HostValue& want, bool must_be_finite) const;
};

// `want`, with the elements of `got` wherever `is_open(position)`. Both hold numbers.
template <class IsOpen>
HostTensor with_elements_of(const HostTensor& got, const HostTensor& want, const IsOpen& is_open) {
  const HostTensor theirs = got.stored_as(want.storage());
  HostTensor mixed(want.type(), want.storage(), want.shape());
  const int64_t width = byte_width(want.storage());
  const std::byte* const sources[] = {want.bytes().data(), theirs.bytes().data()};
  std::byte* const target = mixed.bytes().data();
  for (int64_t i = 0; i < want.size(); ++i)
    std::copy_n(sources[is_open(i) ? 1 : 0] + i * width, width, target + i * width);
  return mixed;
}

// The same for flags, of which there may be none.
HostValue left_open(const HostValue& got, const HostValue& want, const std::vector<bool>& is_open);

}  // namespace parity
