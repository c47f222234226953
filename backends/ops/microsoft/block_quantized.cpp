#include "core/packed_product.h"
#include "ops/microsoft/packed.h"

namespace parity::microsoft {
namespace {

int64_t bits_attribute(Call& call) {
  const auto bits = call.get<int64_t>("bits");
  require<Unsupported>(bits >= 2 && bits <= 8, "bits ", bits, " is out of range [2, 8]");
  return bits;
}

// Input 0, whose rows must have `depth` elements, times a matrix.
Tensor rows_times(const Call& call, int64_t depth, const Tensor& matrix) {
  const Tensor& a = input_of_min_rank(call, 0, 1);
  require(a.dim(-1) == depth, "input ", a.shape(), " must have rows of ", depth, " elements");
  return reshape(matmul(merge_axes(a, 0, a.rank() - 1), matrix),
                 with_dim(a.shape(), -1, matrix.dim(1)));
}

// [N, K]. Early files hold the scales and the zero points as flat lists.
Tensor n_bit_weights(Call& call, int64_t rows, int64_t depth) {
  const int64_t bits = bits_attribute(call);
  const int64_t block = positive_attribute(call, "block_size");
  if (call.input(1).size() == 0)
    return zeros(call.workspace(), {rows, depth}, call.input(0).type());
  const int64_t blocks = ceil_div(depth, block);
  const int64_t bytes = exact_share(element_count({block, bits}), 8, "bits of a block");
  const Tensor codes =
      unpack_bits(merge_axes(input_of_shape(call, 1, {rows, blocks, bytes}), 1, 3), bits, depth);
  const Tensor scales = reshape(call.input(2), {rows, blocks});
  const Tensor zero_points = block_zero_points(call.optional_input(3), scales, bits);
  if (!call.has_input(4)) return dequantize_blocks(codes, scales, zero_points, block);

  const Tensor groups =
      slice(input_of_any_shape(call, 4, {{depth}, {blocks * block}}), 0, {0, depth});
  check_range(groups, 0, blocks - 1, "g_idx");
  const Tensor indices = cast(groups, DType::Int64);
  return dequantize_blocks(codes, take(scales, indices, 1), take(zero_points, indices, 1), 1);
}

// The usual form: 4 bits, whole blocks, f32, and weights that lie on the host as their file has
// them.
std::optional<PackedMatrix> packed_weights(Call& call, int64_t rows, int64_t depth) {
  const int64_t block = positive_attribute(call, "block_size");
  if (bits_attribute(call) != 4 || block % 32 != 0 || depth % block != 0 || call.has_input(4))
    return std::nullopt;
  const int64_t blocks = depth / block;
  const auto held = [&](int64_t index, DType type,
                        const Shape& shape) -> std::optional<HostTensor> {
    const HostTensor* host = call.has_input(index) ? call.input(index).host_copy() : nullptr;
    const bool fits = host != nullptr && host->type() == type && host->storage() == type &&
                      host->size() == element_count(shape);
    return fits ? std::optional(*host) : std::nullopt;
  };
  const Shape shape{rows, blocks, block / 2};
  const auto codes = call.input(1).shape() == shape ? held(1, DType::UInt8, shape) : std::nullopt;
  const auto scales = held(2, DType::Float32, {rows, blocks});
  const auto zero_points = held(3, DType::UInt8, {rows, ceil_div(blocks, 2)});
  if (!codes || !scales || zero_points.has_value() != call.has_input(3)) return std::nullopt;
  return PackedMatrix{rows, depth, block, *codes, *scales, zero_points};
}

std::optional<Tensor> product_without_unpacking(Call& call, int64_t rows, int64_t depth) {
  Workspace& workspace = call.workspace();
  const Tensor& a = input_of_min_rank(call, 0, 1);
  if (dynamic_cast<PackedProducts*>(&workspace.primitives()) == nullptr ||
      a.type() != DType::Float32 || workspace.storage(a.type()) != a.type() || a.dim(-1) != depth ||
      a.size() == 0) {
    return std::nullopt;
  }
  const std::optional<PackedMatrix> weights = packed_weights(call, rows, depth);
  if (!weights) return std::nullopt;
  const Array y = dynamic_cast<PackedProducts&>(workspace.kernels())
                      .multiply_packed(merge_axes(a, 0, a.rank() - 1).array(), *weights);
  return reshape(Tensor(workspace, a.type(), y), with_dim(a.shape(), -1, rows));
}

std::optional<Tensor> unpacked_in_one_step(Call& call, int64_t rows, int64_t depth) {
  Workspace& workspace = call.workspace();
  if (dynamic_cast<PackedWeights*>(&workspace.primitives()) == nullptr) return std::nullopt;
  const std::optional<PackedMatrix> weights = packed_weights(call, rows, depth);
  if (!weights || rows == 0) return std::nullopt;
  return Tensor(workspace, DType::Float32,
                dynamic_cast<PackedWeights&>(workspace.kernels()).unpack(*weights))
      .stored_as(workspace.storage(DType::Float32));
}

Tensor mat_mul_n_bits_op(Call& call) {
  call.ignore("accuracy_level");  // It allows less accuracy, and never asks for it.
  refuse_flag(call, "weight_prepacked");
  const int64_t depth = positive_attribute(call, "K");
  const int64_t rows = positive_attribute(call, "N");
  if (const auto y = product_without_unpacking(call, rows, depth)) return plus_bias(call, 5, *y);
  const std::optional<Tensor> unpacked = unpacked_in_one_step(call, rows, depth);
  const Tensor weights = unpacked ? *unpacked : n_bit_weights(call, rows, depth);
  return plus_bias(call, 5, rows_times(call, depth, swap_axes(weights, 0, 1)));
}

std::optional<CoarseFactor> factor_at_accuracy_level(Call& call) {
  switch (call.get<int64_t>("accuracy_level")) {
    case 2:
      return CoarseFactor{DType::Float16};
    case 3:
      return CoarseFactor{DType::BFloat16};
    case 4:
      return CoarseFactor{DType::Int8, positive_attribute(call, "block_size")};
    default:
      return std::nullopt;
  }
}

// Scales and zero points come in rows, or as one flat list.
Tensor checked_n_bits_op(Call& call) {
  const int64_t rows = positive_attribute(call, "N");
  for (const int64_t index : {2, 3}) {
    if (!call.has_input(index) || call.input(index).size() == 0) continue;
    const int64_t count = call.input(index).size();
    input_of_any_shape(call, index, {{rows, count / rows}, {count}});
  }
  return mat_mul_n_bits_op(call);
}

// The value of each code: a float of 4 bits, or a quantile of the normal distribution.
std::vector<double> bnb4_values(int64_t quant_type) {
  require(quant_type == 0 || quant_type == 1, "quant_type must be 0 or 1, not ", quant_type);
  if (quant_type == 1) {
    return {-1,
            -0.6961928010,
            -0.5250730515,
            -0.3949174881,
            -0.2844413817,
            -0.1847734302,
            -0.0910500363,
            0,
            0.0795802996,
            0.1609302014,
            0.2461123019,
            0.3379152417,
            0.4407098293,
            0.5626170039,
            0.7229568362,
            1};
  }
  std::vector<double> values;
  for (const double sign : {1, -1}) {
    for (const double size : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0})
      values.push_back(sign * size / 12);
  }
  return values;
}

// The blocks run across the rows, and the high half of a byte comes first.
Tensor mat_mul_bnb4_op(Call& call) {
  call.ignore("training_mode");  // The product is the same.
  const Shape shape{positive_attribute(call, "N"), positive_attribute(call, "K")};
  const int64_t count = element_count(shape);
  const Tensor halves = unpack_bits(reshape(call.input(1), {ceil_div(count, 2), 1}), 4, 2);
  const Tensor codes = slice(flatten(flip(halves, 1)), 0, {0, count});
  const Tensor table = float_table(call.workspace(), {16}, DType::Float32,
                                   bnb4_values(call.get<int64_t>("quant_type")));
  const Tensor scales = flatten(call.input(2));
  const Tensor weights =
      reshape(dequantize_blocks(take(table, cast(codes, DType::Int64), 0), scales,
                                full_like(scales, 0), positive_attribute(call, "block_size")),
              shape);
  return call.flag("transB") ? rows_times(call, shape[1], swap_axes(weights, 0, 1))
                             : rows_times(call, shape[0], weights);
}

// Only the rows that are gathered are dequantised. An index out of range gives zeros.
Tensor gather_block_quantized_op(Call& call) {
  const Tensor& data = call.input(0);
  const int64_t rank = data.rank();
  const int64_t axis = normalize_axis(call.get<int64_t>("gather_axis"), rank);
  const int64_t block_axis = normalize_axis(call.get<int64_t>("quantize_axis"), rank);
  const int64_t bits = bits_attribute(call);
  const bool is_packed = data.type() == DType::UInt8;
  require(!is_packed || bits == 8 || axis != rank - 1, "cannot gather along the packed axis");
  Shape shape = data.shape();
  if (is_packed) shape.back() = shape.back() * 8 / bits;
  int64_t block = call.get<int64_t>("block_size");
  require(block >= 0, "block_size ", block, " is negative");
  if (block == 0) block = std::max<int64_t>(shape[block_axis], 1);
  const Shape per_block = with_dim(shape, block_axis, ceil_div(shape[block_axis], block));

  const Tensor given = flatten(cast(call.input(1), DType::Int64));
  const Tensor is_inside = (given >= -shape[axis]) & (given < shape[axis]);
  const Tensor indices = where(is_inside, where(given < 0, given + shape[axis], given), 0);
  const auto gathered = [&](const Tensor& x, const Tensor& positions, int64_t count) {
    const Tensor part = take(x, positions, axis);
    return x.type() == DType::UInt8 && bits < 8 ? unpack_bits(part, bits, count) : part;
  };
  const Tensor codes = gathered(data, indices, shape.back());
  const auto parameter = [&](const Tensor& x) {
    return gathered(x, axis == block_axis ? indices / block : indices, per_block.back());
  };
  // Only floats may share a scale along the other axes.
  const Shape scale_shape = is_float(data.type()) ? with_dim(input_of_rank(call, 2, rank).shape(),
                                                             block_axis, per_block[block_axis])
                                                  : per_block;
  const Tensor scales = parameter(broadcast_to(input_of_shape(call, 2, scale_shape), per_block));
  const Shape zero_shape =
      is_packed ? with_dim(per_block, -1, ceil_div(per_block.back() * bits, 8)) : per_block;
  const Tensor zero_points = call.has_input(3) ? parameter(input_of_shape(call, 3, zero_shape))
                                               : full_like(scales, is_packed ? 1 << (bits - 1) : 0);
  const auto blocks_last = [&](const Tensor& x) { return swap_axes(x, block_axis, -1); };
  const Tensor y =
      blocks_last(dequantize_blocks(blocks_last(codes), blocks_last(scales),
                                    blocks_last(zero_points), axis == block_axis ? 1 : block));
  return split_axis(where(align_at(is_inside, axis, rank), y, 0), axis, call.input(1).shape());
}

Rules blocked_matrix_attributes() {
  return {Rule::required<int64_t>("K"), Rule::required<int64_t>("N"),
          Rule::required<int64_t>("block_size")};
}

OpSignature n_bits_signature() {
  return signature("A B scales zero_points? g_idx? bias?", "Y", blocked_matrix_attributes(),
                   {{"bits", 4}, {"accuracy_level", 0}, {"weight_prepacked", 0}});
}

OpSignature bnb4_signature() {
  return signature("A B absmax", "Y", blocked_matrix_attributes(),
                   {Rule::required<int64_t>("quant_type"), {"transB", 1}, {"training_mode", 0}});
}

OpSignature gather_signature() {
  return signature("data indices scales zero_points?", "output",
                   {{"gather_axis", 0}, {"quantize_axis", 1}, {"block_size", 128}, {"bits", 4}});
}

const OpFamily kBlockQuantized{
    {"com.microsoft.MatMulNBits",
     checked_n_bits_op,
     {.error_scale = ErrorScale::Steps,
      .coarse_factor = factor_at_accuracy_level,
      .unpacks_weights = true,
      .signature = n_bits_signature}},
    {"com.microsoft.MatMulBnb4", mat_mul_bnb4_op, fused(bnb4_signature)},
    {"com.microsoft.GatherBlockQuantized",
     gather_block_quantized_op,
     {.index_inputs = {1}, .signature = gather_signature}},
};

}  // namespace
}  // namespace parity::microsoft
