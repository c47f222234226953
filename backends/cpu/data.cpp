#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
void copy_line(Line<T> from, Line<T> to, int64_t length) {
  if (to.stride == 1) {
    copy_elements(from.first, from.stride, to.first, length);
  } else {
    for (int64_t i = 0; i < length; ++i) to[i] = from[i];
  }
}

int64_t wrap(int64_t value, int unused_bits, bool has_sign) {
  const uint64_t high = static_cast<uint64_t>(value) << unused_bits;
  return has_sign ? static_cast<int64_t>(high) >> unused_bits
                  : static_cast<int64_t>(high >> unused_bits);
}

}  // namespace

// Neither side writes to elements that it has handed over, so transfers share them.
Array Kernels::upload(const HostTensor& host) {
  auto buffer = std::make_shared<HostBuffer>();
  buffer->bytes = host.shared_bytes();
  return {std::move(buffer), host.storage(), Layout::dense(host.shape())};
}

HostTensor Kernels::download(const Array& x) {
  const auto& bytes = static_cast<HostBuffer&>(*x.buffer).bytes;
  return {x.storage,
          x.storage,
          x.shape(),
          {bytes, bytes.get() + x.layout.offset * byte_width(x.storage)}};
}

Array Kernels::iota(int64_t count) {
  Array out = allocate(DType::Int64, {count});
  std::iota(data<int64_t>(out), data<int64_t>(out) + count, int64_t{0});
  return out;
}

Array Kernels::assemble(const Shape& shape, const std::vector<Piece>& pieces) {
  int64_t covered = 0;
  for (const Piece& piece : pieces) covered += element_count(piece.source.shape());
  const DType storage = pieces.front().source.storage;
  Array out =
      covered == element_count(shape) ? allocate(storage, shape) : allocate_zeros(storage, shape);
  for (const Piece& piece : pieces) {
    visit_storage(storage, [&]<class T>(T) {
      const Array part = view(out, SliceView{piece.region});
      for_each_stretch({part.layout, piece.source.layout}, [&](const Stretch& stretch) {
        copy_line(Line<T>(piece.source, stretch, 1), Line<T>(part, stretch, 0), stretch.length);
      });
    });
  }
  return out;
}

Array Kernels::copy(const Array& x) { return assemble(x.shape(), {{x, whole_region(x.shape())}}); }

Array Kernels::cast(const Array& x, DType storage) {
  Array out = allocate(storage, x.shape());
  visit_storage(storage, [&]<class To>(To) {
    visit_storage(x.storage, [&]<class From>(From) {
      map<To, From>(out, x, [](From value) { return convert<To>(value); });
    });
  });
  return out;
}

Array Kernels::bit_cast(const Array& x, DType storage) {
  if (byte_width(storage) == byte_width(x.storage)) {
    Array out = copy(x);
    out.storage = storage;
    return out;
  }
  Array out = allocate(storage, x.shape());
  if (storage == DType::Float32) {
    map<float, uint64_t>(
        out, x, [](uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); });
  } else {
    map<uint64_t, float>(out, x, [](float value) { return std::bit_cast<uint32_t>(value); });
  }
  return out;
}

Array Kernels::round_to(const Array& x, DType type, Rounding rounding) {
  Array out = allocate(x.storage, x.shape());
  if (x.storage == DType::Float32 && is_float(type) && bit_width(type) == 16 &&
      !rounding.saturate) {
    const FloatFormat& format = float_format(type);
    const double least = std::ldexp(1.0, format.min_exponent());
    const double shift =
        std::ldexp(1.0, std::numeric_limits<double>::digits - 1 - format.mantissa_bits);
    const double largest = format.max;
    // Adding a number whose last place is that of the result makes the processor round.
    map<float, float>(out, x, [=](float value) {
      const double size = std::abs(value);
      const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(size) >> 52 << 52);
      const double anchor = std::clamp(binade, least, largest) * shift;
      const double rounded = (size + anchor) - anchor;
      return std::copysign(rounded > largest ? INFINITY : static_cast<float>(rounded), value);
    });
    return out;
  }
  const int unused_bits = 64 - bit_width(type);
  const bool has_sign = is_signed_integer(type);
  visit_storage(x.storage, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      map<T, T>(out, x, [&](T value) { return round_to_float(value, type, rounding); });
    } else {
      map<T, T>(out, x, [=](T value) { return wrap(value, unused_bits, has_sign); });
    }
  });
  return out;
}

}  // namespace parity::cpu
