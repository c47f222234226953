#include "ops/microsoft/common.h"

#include <algorithm>
#include <climits>
#include <sstream>

namespace parity::microsoft {
namespace {

std::vector<OpSignature::Port> ports_named(std::string_view names) {
  using Presence = OpSignature::Presence;
  std::vector<OpSignature::Port> ports;
  std::istringstream words{std::string(names)};
  for (std::string word; words >> word;) {
    Presence presence = word.ends_with('?') ? Presence::Optional : Presence::Required;
    if (word.ends_with("...")) presence = Presence::Variadic;
    ports.push_back({word.substr(0, word.find_first_of("?.")), presence});
  }
  return ports;
}

}  // namespace

OpSignature signature(std::string_view inputs, std::string_view outputs, Rules attributes,
                      const Rules& more_attributes) {
  attributes.insert(attributes.end(), more_attributes.begin(), more_attributes.end());
  return {ports_named(inputs), ports_named(outputs), std::move(attributes)};
}

Rules window_attributes() {
  return {{"auto_pad", "NOTSET"},
          Rule::optional<Ints>("kernel_shape"),
          Rule::optional<Ints>("strides"),
          Rule::optional<Ints>("dilations"),
          Rule::optional<Ints>("pads")};
}

Tensor standard_op(Call& call, std::string_view name, const Values& inputs) {
  return call.pass_to(*find_op(name), INT_MAX, inputs).front().tensor();
}

Values all_inputs(const Call& call) {
  Values inputs;
  for (int64_t index = 0; index < call.input_count(); ++index) inputs.push_back(call.value(index));
  return inputs;
}

void refuse_input(const Call& call, int64_t index, const char* name) {
  require<Unsupported>(!call.has_input(index), "input ", name, " is not supported");
}

void refuse_flag(Call& call, const char* name, int64_t supported) {
  require<Unsupported>(call.get(name, supported) == supported, "attribute ", name,
                       " is supported only as ", supported);
}

std::vector<Span> packed_sequences(const Call& call, int64_t index, int64_t tokens) {
  const Ints ends = read_ints(input_of_rank(call, index, 1));
  require(
      ends.size() > 1 && ends.front() == 0 && ends.back() == tokens && std::ranges::is_sorted(ends),
      "the cumulative lengths ", ends, " must rise from 0 to ", tokens);
  std::vector<Span> sequences;
  for (size_t i = 1; i < ends.size(); ++i)
    sequences.push_back({ends[i - 1], ends[i] - ends[i - 1]});
  return sequences;
}

Tensor input_of_any_shape(const Call& call, int64_t index, const std::vector<Shape>& shapes) {
  const Tensor& x = call.input(index);
  if (std::ranges::count(shapes, x.shape()) > 0) return x;
  std::string choices;
  for (const Shape& shape : shapes) choices += str(choices.empty() ? "" : " or ", shape);
  fail("input ", index, " must have shape ", choices, ", not ", x.shape());
}

const Tensor& input_of_tokens(const Call& call, int64_t index) {
  return input_of_rank(call, index, call.input(index).rank() == 2 ? 2 : 3);
}

Tensor plus_bias(const Call& call, int64_t index, const Tensor& x) {
  if (!call.has_input(index)) return x;
  return x + convert(input_of_shape(call, index, {x.dim(-1)}), x.type());
}

}  // namespace parity::microsoft
