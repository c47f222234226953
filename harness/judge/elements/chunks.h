#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "core/float_format.h"
#include "core/host_tensor.h"

// Reading a tensor of any storage in a wide type, a little at a time, so that memory stays
// constant.
namespace parity {

// Holds every int64 and every uint64.
using WideInt = __int128;

inline constexpr int64_t kChunkSize = 1024;

template <class Wide, class T>
Wide widen(T value) {
  if constexpr (std::is_same_v<Wide, WideInt> && std::is_floating_point_v<T>) {
    constexpr WideInt kNoInteger = WideInt{1} << 100;
    return std::abs(value) < 0x1p90 && value == std::trunc(value) ? static_cast<Wide>(value)
                                                                  : kNoInteger;
  } else {
    return static_cast<Wide>(value);
  }
}

template <class Wide>
void load_chunk(const HostTensor& tensor, int64_t start, std::span<Wide> out) {
  visit_element_type(tensor.storage(), [&]<class T>(T) {
    const std::span<const T> in = tensor.elements<T>().subspan(start, out.size());
    if (is_narrow_float(tensor.storage())) {
      std::ranges::transform(in, out.begin(), [&](T bits) {
        return widen<Wide>(decode_float(static_cast<uint32_t>(bits), tensor.storage()));
      });
    } else {
      std::ranges::transform(in, out.begin(), [](T value) { return widen<Wide>(value); });
    }
  });
}

// The same, and faster from f32.
void load_chunk(const HostTensor& tensor, int64_t start, std::span<double> out);

inline double number_at(const HostTensor& x, int64_t position) {
  return x.storage() == DType::Float32 ? x.elements<float>()[position]
                                       : x.at(position).as<double>();
}

// For what is absent where every element would be zero.
template <class Range, class T = Range::value_type>
const T* chunk_or_zeros(const Range& all, int64_t start) {
  static constexpr std::array<T, kChunkSize> kZeros{};
  return all.empty() ? kZeros.data() : &all[start];
}

// std::isfinite(), in a form that is vectorised.
inline bool is_number(double value) {
  return std::abs(value) <= std::numeric_limits<double>::max();
}

template <class Wide, class Visit>
void for_each_chunk(const HostTensor& tensor, const Visit& visit) {
  std::array<Wide, kChunkSize> buffer;
  for (int64_t start = 0; start < tensor.size(); start += kChunkSize) {
    const std::span<Wide> chunk(buffer.data(), std::min(kChunkSize, tensor.size() - start));
    load_chunk(tensor, start, chunk);
    visit(start, std::span<const Wide>(chunk));
  }
}

}  // namespace parity
