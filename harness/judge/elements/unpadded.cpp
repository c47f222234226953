#include "judge/elements/unpadded.h"

#include <algorithm>

#include "judge/elements/closeness.h"

namespace parity {
namespace {

// Bools, which are true at padding.
HostTensor padding_in(const Padding& padding, const std::string& name, const Shape& shape) {
  const HostTensor none(DType::Bool, DType::Bool, shape);
  const HostTensor all(DType::Bool, DType::Bool, shape);
  std::ranges::fill(all.bytes(), std::byte{1});
  return padding.left_open(name, all, none, false).tensor();
}

// Floats are ranked in rows, so only a row that is all padding goes. In another, padding becomes
// minus infinity, which is no signal and ranks last.
HostTensor kept_rows(const HostTensor& x, std::span<const std::byte> is_padding) {
  const HostTensor source = is_float(x.type()) ? x.stored_as(DType::Float64) : x;
  const int64_t width = byte_width(source.storage());
  int64_t length = 1;
  for (const int64_t size : x.shape()) length = size > 1 && is_float(x.type()) ? size : length;
  Ints starts;
  for (int64_t start = 0; start < x.size(); start += length) {
    if (std::ranges::count(is_padding.subspan(start, length), std::byte{0}) > 0)
      starts.push_back(start);
  }
  const Shape shape = join({Shape(x.shape().size() - 2, 1), {std::ssize(starts), length}});
  HostTensor kept(x.type(), source.storage(), shape);
  for (int64_t i = 0; i < kept.size(); ++i) {
    const int64_t from = starts[i / length] + i % length;
    if (is_padding[from] == std::byte{0}) {
      std::copy_n(&source.bytes()[from * width], width, &kept.bytes()[i * width]);
    } else {
      kept.elements<double>()[i] = -INFINITY;
    }
  }
  return kept;
}

}  // namespace

std::pair<HostValue, HostValue> without_padding(const Padding* padding, const std::string& name,
                                                const HostValue& got, const HostValue& want) {
  if (padding == nullptr) return {got, want};
  const HostValue open = padding->left_open(name, got, want, true);
  if (!want.is_tensor() || want.tensor().type() == DType::String ||
      std::isinf(closeness(got, open).largest_error))
    return {got, open};
  const HostTensor mask = padding_in(*padding, name, want.tensor().shape());
  if (std::ranges::count(mask.bytes(), std::byte{1}) == 0 ||
      is_float(got.tensor().type()) != is_float(want.tensor().type()))
    return {got, open};
  return {kept_rows(got.tensor(), mask.bytes()), kept_rows(want.tensor(), mask.bytes())};
}

}  // namespace parity
