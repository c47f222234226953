#include "draw/nodes/values.h"

#include <cmath>

namespace parity {
namespace {

constexpr double kStep = 0.125;
constexpr double kShareOfSpecials = 0.25;

int64_t long_size(Random& random) {
  if (random.chance(0.03)) return random.pick({1023, 1025, 2049, 4097, 4097, 65537});
  return (int64_t{8} << random.between(0, 5)) + random.between(-1, 1);
}

std::vector<double> special_floats(DType type, int extras) {
  std::vector<double> specials;
  if (bit_width(type) < 16) return specials;
  if ((extras & ValueRule::kNan) != 0) specials.push_back(NAN);
  if ((extras & ValueRule::kInfinities) != 0)
    specials.insert(specials.end(), {INFINITY, -INFINITY, -0.0});
  if ((extras & ValueRule::kFar) != 0) specials.insert(specials.end(), {-200, -30, 30, 200});
  return specials;
}

HostTensor draw_floats(Random& random, DType type, const Shape& shape, const ValueRule& rule) {
  const std::vector<double> specials = special_floats(type, random.chance(0.4) ? rule.extras : 0);
  const bool is_fine = (rule.extras & ValueRule::kFine) != 0 && random.chance(0.7);
  std::vector<double> values(element_count(shape));
  for (double& value : values) {
    value = is_fine ? rule.low + (rule.high - rule.low) * random.fraction()
                    : kStep * static_cast<double>(random.between(std::lround(rule.low / kStep),
                                                                 std::lround(rule.high / kStep)));
    if (value == 0 && (rule.extras & ValueRule::kNonZero) != 0) value = rule.high;
    if (!specials.empty() && random.chance(kShareOfSpecials)) value = random.pick(specials);
  }
  return HostTensor::of(type, shape, values).stored_as(type);
}

// Each as its low 64 bits.
std::vector<uint64_t> edges_of(DType type) {
  const auto least = static_cast<uint64_t>(integer_min(type));
  const uint64_t most = integer_max(type);
  return {least, least + 1, most - 1, most, most / 2 + 1};
}

HostTensor draw_integers(Random& random, DType type, const Shape& shape, const ValueRule& rule) {
  // Most 64-bit tensors keep to 32 bits, which a backend with narrower storage must get right.
  DType span = type;
  if (bit_width(type) == 64 && random.chance(0.7))
    span = is_signed_integer(type) ? DType::Int32 : DType::UInt32;
  const bool has_edges = (rule.extras & ValueRule::kEdges) != 0 && random.chance(0.4);
  const auto most = static_cast<int64_t>(std::min<uint64_t>(integer_max(span), INT64_MAX));
  int64_t high = std::min(most, static_cast<int64_t>(std::floor(rule.high)));
  int64_t low = std::max(integer_min(span), static_cast<int64_t>(std::ceil(rule.low)));
  if ((rule.extras & ValueRule::kWide) != 0) {
    high = most / 8;
    if (low < 0) low = -high;
  }
  std::vector<uint64_t> values(element_count(shape));
  for (uint64_t& value : values) {
    value = random.between(std::min(low, high), high);
    if (value == 0 && (rule.extras & ValueRule::kNonZero) != 0) value = high;
    if (has_edges && random.chance(kShareOfSpecials)) value = random.pick(edges_of(span));
  }
  if (!is_signed_integer(type)) return HostTensor::of(type, shape, values).stored_as(type);
  return HostTensor::of(type, shape, Ints(values.begin(), values.end())).stored_as(type);
}

HostTensor draw_strings(Random& random, const Shape& shape, const ValueRule& rule) {
  const int64_t shortest = (rule.extras & ValueRule::kNonZero) != 0 ? 1 : 0;
  std::vector<std::string> values(element_count(shape));
  for (std::string& value : values) {
    for (int64_t left = random.between(shortest, 5); left > 0; --left)
      value += random.pick<const char*>({"a", "a", "B", ",", " ", "é"});
  }
  return HostTensor::of_strings(shape, std::move(values));
}

}  // namespace

HostTensor draw_tensor(Random& random, DType type, const Shape& shape, const ValueRule& rule) {
  if (type == DType::String) return draw_strings(random, shape, rule);
  if (type == DType::Bool)
    return HostTensor::of(type, shape, random.list(element_count(shape), 0, 1)).stored_as(type);
  return is_float(type) ? draw_floats(random, type, shape, rule)
                        : draw_integers(random, type, shape, rule);
}

bool ShapeRule::allows(const Shape& shape) const {
  return std::ssize(shape) >= min_rank && std::ssize(shape) <= max_rank &&
         (may_be_empty || element_count(shape) > 0);
}

int64_t draw_size(Random& random, const ShapeRule& rule) {
  if (rule.may_be_empty && random.chance(0.03)) return 0;
  if (rule.may_be_long && random.chance(0.1)) return std::min<int64_t>(long_size(random), 257);
  return random.between(1, 4);
}

Shape draw_shape(Random& random, const ShapeRule& rule) {
  const int64_t rank = random.between(rule.min_rank, rule.max_rank);
  if (rank == 0) return {};
  const bool is_long = rule.may_be_long && random.chance(0.2);
  Shape shape = random.list(rank, 1, is_long ? 2 : 4);
  const int64_t axis = random.between(0, rank - 1);
  if (is_long) shape[axis] = long_size(random);
  if (rule.may_be_empty && random.chance(0.06)) shape[axis] = 0;
  return shape;
}

Shape draw_broadcast(Random& random, const Shape& full) {
  if (random.chance(0.4)) return full;
  Shape shape = sub_shape(full, random.between(0, std::ssize(full)));
  for (int64_t& size : shape) {
    if (random.chance(0.3)) size = 1;
  }
  return shape;
}

}  // namespace parity
