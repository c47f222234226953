#include "core/map_keys.h"

#include "core/value.h"

namespace parity {

HostTensor as_keys(const HostTensor& x) {
  require(x.shape().size() == 1, "a map's keys have shape ", x.shape(), ", and must be a vector");
  if (x.storage() == DType::String) return x;
  require(is_integer(x.type()) && is_integer(x.storage()) && !x.largest_misfit(DType::Int64),
          "a map's keys are ", x.type(), ", and must be int64 or strings");
  return x.stored_as(DType::Int64).with_type(DType::Int64);
}

int compare_keys(const HostTensor& a, int64_t i, const HostTensor& b, int64_t j) {
  if (a.type() == DType::String) return a.strings()[i].compare(b.strings()[j]);
  const int64_t left = a.elements<int64_t>()[i];
  const int64_t right = b.elements<int64_t>()[j];
  return left < right ? -1 : static_cast<int>(left > right);
}

bool are_same_keys(const HostTensor& a, const HostTensor& b) {
  if (a.type() != b.type()) return false;
  if (a.type() == DType::String) return a.strings() == b.strings();
  return std::ranges::equal(a.elements<int64_t>(), b.elements<int64_t>());
}

Ints ascending_order(const HostTensor& keys) {
  Ints order = axis_range(0, keys.size());
  std::ranges::stable_sort(
      order, [&](int64_t i, int64_t j) { return compare_keys(keys, i, keys, j) < 0; });
  return order;
}

std::optional<int64_t> find_repeat(const HostTensor& ascending_keys) {
  for (int64_t i = 1; i < ascending_keys.size(); ++i) {
    if (compare_keys(ascending_keys, i - 1, ascending_keys, i) == 0) return i;
  }
  return std::nullopt;
}

HostTensor elements_at(const HostTensor& x, const Ints& positions) {
  const Shape shape{std::ssize(positions)};
  if (x.storage() == DType::String) {
    std::vector<std::string> texts;
    for (const int64_t position : positions) texts.push_back(x.strings()[position]);
    return HostTensor::of_strings(shape, std::move(texts));
  }
  HostTensor picked(x.type(), x.storage(), shape);
  const int64_t width = byte_width(x.storage());
  for (int64_t i = 0; i < picked.size(); ++i)
    std::copy_n(x.bytes().begin() + positions[i] * width, width,
                picked.bytes().begin() + i * width);
  return picked;
}

HostValue host_map(const HostTensor& keys, const HostTensor& values) {
  const HostTensor own = as_keys(keys);
  require(values.shape() == keys.shape(), "a map has ", keys.size(), " keys, and values of shape ",
          values.shape());
  const Ints order = ascending_order(own);
  return HostValue::of_map(elements_at(own, order), elements_at(values, order));
}

}  // namespace parity
