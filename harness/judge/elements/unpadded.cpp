#include "judge/elements/unpadded.h"

#include <algorithm>

namespace parity {
namespace {

// Floats are ranked in rows, so only a row that is all padding goes. In another, padding becomes
// minus infinity, which is no signal and ranks last.
HostTensor kept_rows(const HostTensor& x, int64_t length, const std::vector<bool>& at_padding) {
  Ints starts;
  for (int64_t start = 0; start < x.size(); start += length) {
    const auto row = at_padding.begin() + start;
    if (std::find(row, row + length, false) != row + length) starts.push_back(start);
  }
  const HostTensor source =
      length > 1 && x.storage() != DType::Float64 ? x.stored_as(DType::Float32) : x;
  const int64_t width = byte_width(source.storage());
  const HostTensor lowest = HostTensor::of(DType::Float64, {}, std::vector<double>{-INFINITY})
                                .stored_as(source.storage());
  const Shape shape = join({Shape(x.shape().size() - 2, 1), {std::ssize(starts), length}});
  HostTensor kept(x.type(), source.storage(), shape);
  std::byte* target = kept.bytes().data();
  for (const int64_t start : starts) {
    std::copy_n(&source.bytes()[start * width], length * width, target);
    for (int64_t i = start; i < start + length; ++i, target += width) {
      if (at_padding[i]) std::ranges::copy(lowest.bytes(), target);
    }
  }
  return kept;
}

}  // namespace

Unpadded::Unpadded(HostValue own, HostValue wanted, const std::vector<bool>& at_padding)
    : got(std::move(own)), want(std::move(wanted)) {
  if (at_padding.empty()) return;
  const bool are_ranked = is_float(got.tensor().type()) && is_float(want.tensor().type());
  const int64_t length = are_ranked ? ranked_length(want.tensor().shape()) : 1;
  got = kept_rows(got.tensor(), length, at_padding);
  want = kept_rows(want.tensor(), length, at_padding);
}

Unpadded::Unpadded(const HostValue& own, const HostValue& wanted, const Padding* padding,
                   const std::string& name)
    : Unpadded(own, wanted,
               padding != nullptr ? padding->elements_at_padding(name, own, wanted, true)
                                  : std::vector<bool>()) {}

}  // namespace parity
