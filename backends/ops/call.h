#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "core/tensor.h"
#include "ops/attribute.h"

namespace parity {

// One execution of a node, as its op sees it.
//
// Attributes include the schema's defaults. One that the model sets and the op never reads makes
// the node unsupported, so read each one even where the others make it irrelevant.
class Call {
 public:
  // `version` is that of the op's schema in the model's opset. An omitted input is nothing.
  Call(Workspace& workspace, int version, const Values& inputs,
       std::span<const std::string> output_names, std::span<const Attribute> attributes);

  Workspace& workspace() const { return *workspace_; }
  int version() const { return version_; }

  int64_t input_count() const { return std::ssize(*inputs_); }
  bool has_input(int64_t index) const;
  const Value& value(int64_t index) const;
  const Tensor& input(int64_t index) const { return value(index).tensor(); }
  std::optional<Tensor> optional_input(int64_t index) const;
  Tensors inputs(int64_t first = 0) const;

  int64_t output_count() const { return std::ssize(output_names_); }
  bool wants_output(int64_t index) const;
  std::span<const std::string> output_names() const { return output_names_; }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  // T is one of Attribute::Content's types. Throws Invalid when it is absent or of another type.
  template <class T>
  const T& get(std::string_view name) {
    const T* content = std::get_if<T>(&read(name).content);
    require<Invalid>(content != nullptr, "attribute ", name, " has the wrong type");
    return *content;
  }
  template <class T>
  T get(std::string_view name, const T& fallback) {
    return has(name) ? get<T>(name) : fallback;
  }
  // False when absent.
  bool flag(std::string_view name) { return get<int64_t>(name, 0) != 0; }
  // A string attribute that names one of `choices`.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const auto& text = get<std::string>(name);
    for (const auto& [label, value] : choices) {
      if (label == text) return value;
    }
    fail(name, " cannot be \"", text, "\"");
  }
  // For an attribute that cannot change the result. Say why where you call it.
  void ignore(std::string_view name);

  // Runs another op, in its `version`, with this node's attributes and outputs on other inputs.
  template <class Op>
  Values pass_to(const Op& op, int version, const Values& inputs) {
    Call inner = *this;
    inner.version_ = version;
    inner.inputs_ = &inputs;
    Values outputs = op(inner);
    was_read_ = inner.was_read_;
    return outputs;
  }

  // Null when the op has read all that the model set.
  const Attribute* unread_attribute() const;

 private:
  const Attribute* find(std::string_view name) const;
  const Attribute& read(std::string_view name);

  Workspace* workspace_;
  int version_;
  const Values* inputs_;
  std::span<const std::string> output_names_;
  std::span<const Attribute> attributes_;
  std::vector<bool> was_read_;
};

}  // namespace parity
