#include <algorithm>

#include "ops/list_attribute.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

HostTensor constant_value(Call& call) {
  for (const char* name : {"value", "sparse_value"}) {
    if (call.has(name)) return call.get<HostTensor>(name);
  }
  if (auto list = list_attribute(call, {"value_floats", "value_ints", "value_strings"}))
    return *list;
  if (auto one = single_attribute(call, {"value_float", "value_int", "value_string"})) return *one;
  fail<Invalid>("the constant has no value");
}

Tensor constant_op(Call& call) { return {call.workspace(), constant_value(call)}; }

Tensor constant_of_shape_op(Call& call) {
  const HostTensor value = call.get("value", HostTensor(DType::Float32, DType::Float32, {}));
  return broadcast_to(Tensor(call.workspace(), value.with_shape({})), read_ints(call.input(0)));
}

Tensor eye_like_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 2);
  const int64_t k = std::clamp(call.get<int64_t>("k"), -x.dim(0), x.dim(1));
  return cast(equal(diagonal_numbers(call.workspace(), x.dim(0), x.dim(1)), k),
              type_attribute(call, "dtype", x.type()));
}

// Unsigned arithmetic holds the distance between any two int64 values.
int64_t integer_range_count(int64_t start, int64_t limit, int64_t delta) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  const uint64_t distance =
      static_cast<uint64_t>(std::max(start, limit)) - static_cast<uint64_t>(std::min(start, limit));
  const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
  return saturate<int64_t>((distance - 1) / step + 1);
}

int64_t range_count(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const double step = read_float(delta);
  require(step != 0, "delta must not be 0");
  if (is_integer(start.type()))
    return integer_range_count(read_int(start), read_int(limit), read_int(delta));
  const double count = std::ceil((read_float(limit) - read_float(start)) / step);
  require(!std::isnan(count), "the number of elements is NaN");
  return saturate<int64_t>(std::max(count, 0.0));
}

Tensor range_op(Call& call) {
  const DType type = call.input(0).type();
  const DType stash = working_type({type_attribute(call, "stash_type", DType::Float32)});
  const DType wide = is_narrow_float(type) ? stash : type;
  const Tensor steps =
      ramp(call.workspace(), range_count(call.input(0), call.input(1), call.input(2)), wide);
  return convert(
      convert(scalar_input(call, 0), wide) + steps * convert(scalar_input(call, 2), wide), type);
}

Tensor one_hot_op(Call& call) {
  const int64_t depth = read_int(call.input(1));
  require(depth >= 0, "depth ", depth, " is negative");
  const Tensor values = input_of_shape(call, 2, {2});
  const int64_t rank = call.input(0).rank() + 1;
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), rank);
  Tensor indices = unsqueeze(cast(call.input(0), DType::Int64), {axis});
  element_count(with_dim(indices.shape(), axis, depth));  // Refuses a huge result before any work.
  if (call.version() >= 11) indices = where(indices < 0, indices + depth, indices);
  return where(equal(indices, positions_along(call.workspace(), rank, axis, depth)),
               pick(values, 0, 1), pick(values, 0, 0));
}

const OpFamily kGenerators{
    {"Constant", constant_op, {.data = DataFlow::Moved, .is_constant = true}},
    {"ConstantOfShape", constant_of_shape_op, {.data = DataFlow::Moved, .shaping_inputs = {0}}},
    {"EyeLike", eye_like_op, {.data = DataFlow::Moved}},
    {"Range",
     range_op,
     {.shaping_inputs = {0, 1, 2}, .length_inputs = {1}, .error_scale = ErrorScale::Accumulated}},
    {"OneHot", one_hot_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
};

}  // namespace
}  // namespace parity
