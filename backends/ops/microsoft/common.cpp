#include "ops/microsoft/common.h"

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

void refuse_flag(Call& call, const char* name) {
  require<Unsupported>(!call.flag(name), "attribute ", name, " is supported only as 0");
}

Tensor plus_bias(const Call& call, int64_t index, const Tensor& x) {
  if (!call.has_input(index)) return x;
  return x + convert(input_of_shape(call, index, {x.dim(-1)}), x.type());
}

}  // namespace parity::microsoft
