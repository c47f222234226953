#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/host_tensor.h"

namespace parity {

// What flows along a graph's edge: a tensor, a sequence, or nothing.
// An optional is its content, or nothing when it is empty.
template <class T>
class BasicValue {
 public:
  using Sequence = std::vector<BasicValue>;

  BasicValue() = default;
  BasicValue(T tensor) : content_(std::move(tensor)) {}
  static BasicValue of_sequence(Sequence items) {
    BasicValue value;
    value.content_ = std::move(items);
    return value;
  }

  bool is_nothing() const { return std::holds_alternative<std::monostate>(content_); }
  bool is_tensor() const { return std::holds_alternative<T>(content_); }
  bool is_sequence() const { return std::holds_alternative<Sequence>(content_); }
  const char* kind() const {
    if (is_nothing()) return "nothing";
    return is_tensor() ? "a tensor" : "a sequence";
  }

  const T& tensor() const {
    require(is_tensor(), "expected a tensor, got ", kind());
    return std::get<T>(content_);
  }
  const Sequence& sequence() const {
    require(is_sequence(), "expected a sequence, got ", kind());
    return std::get<Sequence>(content_);
  }

  // The same structure, with `convert` applied to each tensor.
  template <class Convert, class U = std::invoke_result_t<Convert, const T&>>
  BasicValue<U> map(const Convert& convert) const {
    if (is_nothing()) return {};
    if (is_tensor()) return convert(tensor());
    std::vector<BasicValue<U>> items;
    items.reserve(sequence().size());
    for (const BasicValue& item : sequence()) items.push_back(item.map(convert));
    return BasicValue<U>::of_sequence(std::move(items));
  }

  template <class Visit>
  void for_each_tensor(const Visit& visit) const {
    if (is_tensor()) visit(tensor());
    if (!is_sequence()) return;
    for (const BasicValue& item : sequence()) item.for_each_tensor(visit);
  }

 private:
  std::variant<std::monostate, T, Sequence> content_;
};

using HostValue = BasicValue<HostTensor>;

}  // namespace parity
