#include "commands/compare/encoding.h"

#include <onnx/defs/schema.h>

#include <cmath>

#include "model/cut.h"

namespace parity::conversion {
namespace {

using Formals = std::vector<onnx::OpSchema::FormalParameter>;

// The position of the scale that is named after the op's output, as y_scale is after y.
std::optional<size_t> scale_position(const onnx::OpSchema& schema, const Formals& formals) {
  const auto lowered = [](std::string name) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    return name;
  };
  const std::string wanted = lowered(schema.outputs().front().GetName()) + "_scale";
  for (size_t i = 0; i < formals.size(); ++i) {
    if (lowered(formals[i].GetName()) == wanted) return i;
  }
  return std::nullopt;
}

std::vector<double> numbers_at(const Values& values, size_t position) {
  if (position >= values.size() || !values[position].is_tensor()) return {};
  return snapshot(values[position]).tensor().values<double>();
}

int64_t integer_attribute(const Node& node, const char* name, int64_t fallback) {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  return found != node.attributes.end() ? std::get<int64_t>(found->content) : fallback;
}

// `holder` has the scale at `position`, and then the zero point.
std::optional<Encoding> encoding_at(const Node& node, const Tensor& codes, const Values& holder,
                                    size_t position) {
  if (!is_integer(codes.type()) || integer_attribute(node, "block_size", 0) != 0)
    return std::nullopt;
  Encoding encoding{codes.type(), numbers_at(holder, position), numbers_at(holder, position + 1)};
  if (encoding.scales.empty()) return std::nullopt;
  encoding.zeros.resize(encoding.scales.size());
  if (encoding.scales.size() == 1) return encoding;
  if (!is_converter(node)) return std::nullopt;
  const int64_t axis = normalize_axis(integer_attribute(node, "axis", 1), codes.rank());
  for (int64_t later = axis + 1; later < codes.rank(); ++later)
    encoding.stride *= std::max<int64_t>(codes.dim(later), 1);
  return encoding;
}

}  // namespace

HostTensor Encoding::decoded(const HostTensor& codes) const {
  std::vector<float> values = codes.values<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t own = i / stride % scales.size();
    values[i] = static_cast<float>((values[i] - zeros[own]) * scales[own]);
  }
  return HostTensor::of(DType::Float32, codes.shape(), values);
}

HostTensor Encoding::encoded(const HostTensor& reals) const {
  const std::vector<float> values = reals.values<float>();
  Ints codes(values.size());
  const auto lowest = static_cast<double>(integer_min(type));
  const auto highest = static_cast<double>(integer_max(type));
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t own = i / stride % scales.size();
    const double code = std::nearbyint(values[i] / static_cast<float>(scales[own])) + zeros[own];
    codes[i] = static_cast<int64_t>(std::isnan(code) ? 0 : std::clamp(code, lowest, highest));
  }
  return HostTensor::of(type, reals.shape(), codes);
}

std::pair<double, double> Encoding::range_at(int64_t position) const {
  const size_t own = position / stride % scales.size();
  return std::minmax({(static_cast<double>(integer_min(type)) - zeros[own]) * scales[own],
                      (static_cast<double>(integer_max(type)) - zeros[own]) * scales[own]});
}

std::optional<Encoding> encoding_made_by(const Node& node, const Values& inputs,
                                         const Values& outputs) {
  if (node.schema == nullptr || outputs.empty() || !outputs[0].is_tensor()) return std::nullopt;
  const Tensor& codes = outputs[0].tensor();
  if (bit_width(codes.type()) > 16) return std::nullopt;
  const auto among_inputs = scale_position(*node.schema, node.schema->inputs());
  const auto position =
      among_inputs ? among_inputs : scale_position(*node.schema, node.schema->outputs());
  if (!position) return std::nullopt;
  return encoding_at(node, codes, among_inputs ? inputs : outputs, *position);
}

std::optional<Encoding> encoding_read_by(const Node& node, const Values& inputs) {
  if (!node.ref.op.ends_with("DequantizeLinear")) return std::nullopt;
  return encoding_at(node, inputs[0].tensor(), inputs, 1);
}

bool is_quantized_op(const Node& node, const Values& outputs) {
  const auto is_coarse = [](const Value& value) {
    return value.is_tensor() && is_float(value.tensor().type()) &&
           bit_width(value.tensor().type()) < 16;
  };
  const auto has_zero_point = [](const Formals& formals) {
    return std::ranges::any_of(formals, [](const auto& formal) {
      return formal.GetName().find("zero_point") != std::string::npos;
    });
  };
  return std::ranges::any_of(outputs, is_coarse) ||
         (node.schema != nullptr &&
          (has_zero_point(node.schema->inputs()) || has_zero_point(node.schema->outputs())));
}

bool is_converter(const Node& node) {
  const std::string& op = node.ref.op;
  return op == "Cast" || op == "CastLike" || op == "Identity" || op.ends_with("QuantizeLinear") ||
         op.ends_with("DequantizeLinear");
}

}  // namespace parity::conversion
