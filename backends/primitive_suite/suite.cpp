#include "primitive_suite/suite.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <map>

namespace parity::suite {
namespace {

std::map<std::string, std::unique_ptr<Primitives>>& started_backends() {
  static std::map<std::string, std::unique_ptr<Primitives>> backends;
  return backends;
}

std::vector<DType> storages_where(const Primitives& backend, bool (*wanted)(DType)) {
  std::vector<DType> storages;
  for (const DType type : all_dtypes()) {
    const DType storage = backend.storage_types().of(type);
    if (wanted(type) && std::ranges::count(storages, storage) == 0) storages.push_back(storage);
  }
  return storages;
}

// The shape of a buffer, and the view of it that has `shape` in the arrangement.
std::pair<Shape, View> arrange(const Shape& shape, Arrangement arrangement) {
  Shape stored = shape;
  Region region = whole_region(shape);
  switch (arrangement) {
    case Arrangement::Dense:
      break;
    case Arrangement::Transposed: {
      Axes order = axis_range(0, std::ssize(shape));
      std::ranges::reverse(order);
      std::ranges::reverse(stored);
      return {stored, PermuteView{order}};
    }
    case Arrangement::Flipped:
      for (size_t axis = 0; axis < shape.size(); axis += 2) {
        region[axis] = {shape[axis] - 1, shape[axis], -1};
      }
      break;
    case Arrangement::Spaced:
      if (shape.empty()) break;
      ++stored.front();
      ++region.front().start;
      stored.back() *= 2;
      region.back().step = 2;
      break;
    case Arrangement::Broadcast:
      for (size_t axis = 0; axis < shape.size(); axis += 2) stored[axis] = 1;
      return {stored, BroadcastView{shape}};
  }
  return {stored, SliceView{region}};
}

bool matches(Number got, Number want, DType storage, Tolerance tolerance) {
  if (!is_float(storage)) return got == want;
  const Number nearest = rounded(want, storage);
  if (std::isnan(nearest)) return std::isnan(got);
  if (got == nearest) return !tolerance.signed_zeros || std::signbit(got) == std::signbit(nearest);
  return std::isfinite(nearest) && want != 0 &&
         std::abs(got - want) <= tolerance.ulps * unit_in_last_place(nearest, storage);
}

}  // namespace

void PrimitiveSuite::TearDownTestSuite() { started_backends().clear(); }

Primitives& PrimitiveSuite::backend() {
  std::unique_ptr<Primitives>& backend = started_backends()[GetParam().name];
  if (!backend) backend = GetParam().make();
  return *backend;
}

std::vector<DType> PrimitiveSuite::float_storages() { return storages_where(backend(), is_float); }

std::vector<DType> PrimitiveSuite::integer_storages() {
  return storages_where(backend(), is_integer);
}

std::vector<DType> PrimitiveSuite::number_storages() {
  return storages_where(backend(), [](DType type) { return is_float(type) || is_integer(type); });
}

DType PrimitiveSuite::storage_of(DType type) { return backend().storage_types().of(type); }

void PrimitiveSuite::for_each(const std::vector<DType>& storages,
                              const std::function<void(DType)>& test) {
  for (const DType storage : storages) {
    SCOPED_TRACE(str("storage ", short_name_of(storage)));
    test(storage);
  }
}

void PrimitiveSuite::for_each_arrangement(const std::vector<DType>& storages,
                                          const std::function<void(DType, Arrangement)>& test) {
  constexpr std::array kNames{"dense", "transposed", "flipped", "spaced", "broadcast"};
  for_each(storages, [&](DType storage) {
    for (size_t i = 0; i < kNames.size(); ++i) {
      SCOPED_TRACE(kNames[i]);
      test(storage, static_cast<Arrangement>(i));
    }
  });
}

Array PrimitiveSuite::put(DType storage, const Table& table) {
  const HostTensor host(storage, storage, table.shape);
  if (is_narrow_float(storage)) {
    const std::vector<double> values(table.values.begin(), table.values.end());
    return backend().upload(HostTensor::of(storage, table.shape, values).stored_as(storage));
  }
  visit_element_type(storage, [&]<class T>(T) {
    std::ranges::transform(table.values, host.elements<T>().begin(),
                           [](Number value) { return static_cast<T>(value); });
  });
  return backend().upload(host);
}

Table PrimitiveSuite::get(const Array& x) {
  HostTensor host = backend().download(x);
  if (is_narrow_float(host.storage())) host = host.stored_as(DType::Float32);
  return visit_element_type(host.storage(), [&]<class T>(T) {
    return Table{host.shape(), {host.elements<T>().begin(), host.elements<T>().end()}};
  });
}

Sample PrimitiveSuite::sample(DType storage, const Shape& shape, Arrangement arrangement,
                              Range range) {
  if (!is_float(storage)) range.low = std::max(range.low, integer_min(storage));
  const auto [stored_shape, view] = arrange(shape, arrangement);
  Table stored{stored_shape, Numbers(element_count(stored_shape))};
  for (Number& value : stored.values) {
    value = range.low + static_cast<int64_t>(random_() % (range.high - range.low + 1));
  }

  const Layout layout = apply_view(Layout::dense(stored_shape), view);
  return {backend().view(put(storage, stored), view), tabulate(shape, [&](const Ints& position) {
            int64_t offset = layout.offset;
            for (size_t i = 0; i < shape.size(); ++i) offset += position[i] * layout.strides[i];
            return stored.values.at(offset);
          })};
}

testing::AssertionResult PrimitiveSuite::holds(const Array& x, DType storage, const Table& want,
                                               Tolerance tolerance) {
  if (x.storage != storage || x.shape() != want.shape) {
    return testing::AssertionFailure()
           << str("got ", x.storage, x.shape(), ", want ", storage, want.shape);
  }
  if (!x.layout.is_dense() || x.layout.offset != 0) {
    return testing::AssertionFailure() << str("the result has strides ", x.layout.strides,
                                              " and offset ", x.layout.offset, ", not dense ones");
  }
  const Table got = get(x);
  for (size_t i = 0; i < want.values.size(); ++i) {
    if (matches(got.values.at(i), want.values[i], storage, tolerance)) continue;
    return testing::AssertionFailure()
           << str(std::setprecision(20), "at ", unravel(i, want.shape), " of ", want.shape,
                  ": got ", got.values[i], ", want ", want.values[i]);
  }
  return testing::AssertionSuccess();
}

Number rounded(Number value, DType storage) {
  if (is_narrow_float(storage)) return round_to_float(static_cast<double>(value), storage);
  if (storage == DType::Float32) return static_cast<float>(value);
  return static_cast<double>(value);
}

Number wrapped(Number value, DType storage) {
  const Number modulus = std::ldexp(Number{1}, bit_width(storage));
  value = std::fmod(value, modulus);
  if (value < integer_min(storage)) return value + modulus;
  return value > integer_max(storage) ? value - modulus : value;
}

}  // namespace parity::suite
