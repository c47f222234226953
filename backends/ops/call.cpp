#include "ops/call.h"

#include <algorithm>

namespace parity {

Call::Call(Workspace& workspace, int version, const Values& inputs,
           std::span<const std::string> output_names, std::span<const Attribute> attributes)
    : workspace_(&workspace),
      version_(version),
      inputs_(&inputs),
      output_names_(output_names),
      attributes_(attributes),
      was_read_(attributes.size()) {
  // Opset 1's hint that an op may overwrite an input.
  ignore("consumed_inputs");
}

bool Call::has_input(int64_t index) const {
  return index < input_count() && !(*inputs_)[index].is_nothing();
}

const Value& Call::value(int64_t index) const {
  require<Invalid>(index < input_count(), "input ", index, " is missing");
  return (*inputs_)[index];
}

std::optional<Tensor> Call::optional_input(int64_t index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

Tensors Call::inputs(int64_t first) const {
  Tensors tensors;
  for (int64_t index = first; index < input_count(); ++index) tensors.push_back(input(index));
  return tensors;
}

bool Call::wants_output(int64_t index) const {
  return index < output_count() && !output_names_[index].empty();
}

void Call::ignore(std::string_view name) {
  if (has(name)) read(name);
}

const Attribute* Call::unread_attribute() const {
  for (size_t i = 0; i < attributes_.size(); ++i) {
    if (!was_read_[i] && !attributes_[i].is_default) return &attributes_[i];
  }
  return nullptr;
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  return found == attributes_.end() ? nullptr : &*found;
}

const Attribute& Call::read(std::string_view name) {
  const Attribute* attribute = find(name);
  require<Invalid>(attribute != nullptr, "attribute ", name, " is missing");
  was_read_[attribute - attributes_.data()] = true;
  return *attribute;
}

}  // namespace parity
