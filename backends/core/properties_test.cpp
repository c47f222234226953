#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "core/float_format.h"
#include "core/host_tensor.h"
#include "core/layout.h"

// Each property holds the code against a slow way to the same answer. CTest fixes the seed.
namespace parity {
namespace {

// Both ends are included.
int64_t between(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

uint64_t any_bits() { return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()); }

DType any_type(bool (*is_wanted)(DType)) {
  std::vector<DType> types;
  std::ranges::copy_if(all_dtypes(), std::back_inserter(types), is_wanted);
  return types[between(0, std::ssize(types) - 1)];
}

// float8e8m0 has rounding modes of its own.
bool rounds_to_nearest(DType type) { return is_narrow_float(type) && type != DType::Float8E8M0; }

// The type's finite values from 0 up. The position of each is its bits.
const std::vector<double>& values_of(DType type) {
  static std::map<DType, std::vector<double>> tables;
  std::vector<double>& table = tables[type];
  while (table.empty() || table.back() < float_format(type).max) {
    table.push_back(decode_float(table.size(), type));
  }
  return table;
}

RC_GTEST_PROP(Conversions, AFloatRoundsToTheNearestValueAndATieToTheEvenOne, ()) {
  const DType type = any_type(rounds_to_nearest);
  const std::vector<double>& table = values_of(type);
  const int64_t below = between(0, std::ssize(table) - 2);
  // Just off the tie, rounding first to f32 would go wrong.
  const double share = *rc::gen::element(0.0, 0.25, 0.5 - 0x1p-35, 0.5, 0.5 + 0x1p-35, 0.99);
  const double sign = *rc::gen::element(1.0, -1.0);
  const double value = sign * (table[below] + share * (table[below + 1] - table[below]));
  const bool goes_up = share > 0.5 || (share == 0.5 && below % 2 == 1);

  const HostTensor stored = HostTensor::of<double>(type, {}, {value}).stored_as(type);
  RC_ASSERT(stored.at(0).as<double>() == sign * table[below + (goes_up ? 1 : 0)]);
}

RC_GTEST_PROP(Conversions, RoundingToF32IsTheProcessorsOwn, ()) {
  const double value = std::ldexp(std::bit_cast<int64_t>(any_bits()), between(-230, 63));
  RC_ASSERT(round_to_float(value, DType::Float32) == static_cast<float>(value));
}

RC_GTEST_PROP(Conversions, WiderStorageLosesNothing, ()) {
  const DType type = any_type(is_narrow_float);
  const float value = decode_float(between(0, (1 << bit_width(type)) - 1), type);
  const HostTensor own = HostTensor::of<float>(type, {}, {value}).stored_as(type);
  const auto back = own.stored_as(DType::Float64).stored_as(type).values<float>().front();
  if (std::isnan(value)) {
    RC_ASSERT(std::isnan(back));
  } else {
    RC_ASSERT(std::bit_cast<uint32_t>(back) == std::bit_cast<uint32_t>(value));
  }
}

RC_GTEST_PROP(Conversions, AnIntegerSaturatesExactlyWhenItIsAMisfit, ()) {
  const DType storage = any_type(is_integer);
  const int bits = bit_width(storage) - (is_signed_integer(storage) ? 1 : 0);
  const __int128 high = (__int128{1} << bits) - 1;
  const __int128 low = is_signed_integer(storage) ? -high - 1 : 0;
  // Near a power of two, where the ranges end.
  const __int128 near = (__int128{*rc::gen::element(1, -1)} << between(0, 64)) + between(-2, 2);
  const __int128 value = std::clamp<__int128>(near, INT64_MIN, UINT64_MAX);
  const HostTensor source =
      value < 0 ? HostTensor::of<int64_t>(storage, {}, {static_cast<int64_t>(value)})
                : HostTensor::of<uint64_t>(storage, {}, {static_cast<uint64_t>(value)});

  const __int128 want = std::clamp(value, low, high);
  const Scalar got = source.stored_as(storage).at(0);
  const bool is_right = want < 0 ? got.as<int64_t>() == want : got.as<uint64_t>() == want;
  const bool is_misfit = want != value;
  RC_ASSERT(is_right);
  RC_ASSERT(source.largest_misfit(storage).has_value() == is_misfit);
}

int64_t dot(const Ints& a, const Ints& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0});
}

// Where each element lies in the buffer, in row-major order.
Ints places_of(const Layout& layout) {
  Ints places;
  for (int64_t i = 0; i < element_count(layout.shape); ++i) {
    places.push_back(layout.offset + dot(unravel(i, layout.shape), layout.strides));
  }
  return places;
}

// A view, and a copy that has been rearranged in the same way, one element at a time.
struct ViewAndCopy {
  Layout layout;
  Ints copy = places_of(layout);

  const Shape& shape() const { return layout.shape; }

  // `source` maps an index of the result to one of the tensor before.
  void apply(const View& view, const Shape& new_shape, const std::function<Ints(Ints)>& source) {
    Ints moved;
    for (int64_t i = 0; i < element_count(new_shape); ++i) {
      const Ints index = source(unravel(i, new_shape));
      int64_t position = 0;
      for (size_t axis = 0; axis < index.size(); ++axis) {
        position = position * shape()[axis] + index[axis];
      }
      moved.push_back(copy.at(position));
    }
    copy = moved;
    layout = apply_view(layout, view);
    RC_ASSERT(shape() == new_shape);
  }
};

void permute(ViewAndCopy& x) {
  Axes order = axis_range(0, std::ssize(x.shape()));
  for (int64_t i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[between(0, i)]);
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape()[axis]);
  x.apply(PermuteView{order}, shape, [&](const Ints& index) {
    Ints source(index.size());
    for (size_t i = 0; i < index.size(); ++i) source[order[i]] = index[i];
    return source;
  });
}

void slice(ViewAndCopy& x) {
  Region region = whole_region(x.shape());
  for (Span& span : region) {
    if (between(0, 1) == 0) continue;
    const int64_t start = between(0, span.count - 1);
    const int64_t step = *rc::gen::element(1, -1, 2, -2);
    const int64_t room = step > 0 ? span.count - 1 - start : start;
    span = {start, between(1, room / std::abs(step) + 1), step};
  }
  x.apply(SliceView{region}, shape_of(region), [&](Ints index) {
    for (size_t i = 0; i < index.size(); ++i)
      index[i] = region[i].start + index[i] * region[i].step;
    return index;
  });
}

void broadcast(ViewAndCopy& x) {
  Shape shape = x.shape();
  for (int64_t& size : shape) size = size == 1 ? between(1, 2) : size;
  x.apply(BroadcastView{shape}, shape, [&](Ints index) {
    for (size_t i = 0; i < index.size(); ++i) index[i] %= x.shape()[i];
    return index;
  });
}

Shape any_shape_with(int64_t count) {
  Shape shape(between(1, 4), 1);
  for (int64_t factor = 2; count > 1; ++factor) {
    for (; count % factor == 0; count /= factor) shape[between(0, std::ssize(shape) - 1)] *= factor;
  }
  return shape;
}

void reshape(ViewAndCopy& x) {
  x.layout = try_reshape(x.layout, any_shape_with(std::ssize(x.copy))).value_or(x.layout);
}

ViewAndCopy any_view() {
  ViewAndCopy x{Layout::dense(any_shape_with(*rc::gen::element(1, 6, 12, 16, 24, 36)))};
  for (int64_t steps = between(0, 5); steps > 0; --steps) {
    std::array{permute, slice, broadcast, reshape}.at(between(0, 3))(x);
  }
  return x;
}

RC_GTEST_PROP(Views, AChainOfViewsShowsWhatCopyingWouldGive, ()) {
  const ViewAndCopy x = any_view();
  RC_ASSERT(places_of(x.layout) == x.copy);
}

RC_GTEST_PROP(Views, AReshapeCopiesOnlyWhereNoStridesWouldDo, ()) {
  const ViewAndCopy x = any_view();
  // The only strides that could do: those from the first element to its neighbours.
  Layout candidate = Layout::dense(any_shape_with(std::ssize(x.copy)));
  candidate.offset = x.copy.front();
  for (int64_t& stride : candidate.strides)
    stride = x.copy[stride % x.copy.size()] - x.copy.front();
  RC_ASSERT(try_reshape(x.layout, candidate.shape).has_value() == (places_of(candidate) == x.copy));
}

RC_GTEST_PROP(Views, DenseMeansThatEachElementFollowsTheLast, ()) {
  const ViewAndCopy x = any_view();
  const int64_t first = x.copy.front();
  RC_ASSERT(x.layout.is_dense() == (x.copy == axis_range(first, first + std::ssize(x.copy))));
}

RC_GTEST_PROP(Views, CollapsedLayoutsVisitTheSameElements, ()) {
  const ViewAndCopy x = any_view();
  const std::vector<Layout> collapsed = collapse({Layout::dense(x.shape()), x.layout});
  RC_ASSERT(places_of(collapsed[0]) == axis_range(0, std::ssize(x.copy)));
  RC_ASSERT(places_of(collapsed[1]) == x.copy);
}

}  // namespace
}  // namespace parity
