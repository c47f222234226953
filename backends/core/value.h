#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/host_tensor.h"

namespace parity {

// What flows along a graph's edge. An optional is its content, or nothing when it is empty.
//
// Code that treats the kinds differently switches on this, with no default. A new kind then fails
// to compile wherever it is not handled.
enum class ValueKind : uint8_t { Nothing, Tensor, Sequence };

// Goes after such a switch.
[[noreturn]] inline void unknown_kind() { fail("unknown kind of value"); }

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

  ValueKind which() const { return static_cast<ValueKind>(content_.index()); }
  bool is_nothing() const { return which() == ValueKind::Nothing; }
  bool is_tensor() const { return which() == ValueKind::Tensor; }
  bool is_sequence() const { return which() == ValueKind::Sequence; }
  // For messages.
  const char* kind() const {
    switch (which()) {
      case ValueKind::Nothing:
        return "nothing";
      case ValueKind::Tensor:
        return "a tensor";
      case ValueKind::Sequence:
        return "a sequence";
    }
    unknown_kind();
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
    switch (which()) {
      case ValueKind::Nothing:
        return {};
      case ValueKind::Tensor:
        return convert(tensor());
      case ValueKind::Sequence: {
        std::vector<BasicValue<U>> items;
        items.reserve(sequence().size());
        for (const BasicValue& item : sequence()) items.push_back(item.map(convert));
        return BasicValue<U>::of_sequence(std::move(items));
      }
    }
    unknown_kind();
  }

  template <class Visit>
  void for_each_tensor(const Visit& visit) const {
    switch (which()) {
      case ValueKind::Nothing:
        break;
      case ValueKind::Tensor:
        visit(tensor());
        break;
      case ValueKind::Sequence:
        for (const BasicValue& item : sequence()) item.for_each_tensor(visit);
    }
  }

 private:
  std::variant<std::monostate, T, Sequence> content_;  // In the order of ValueKind.
};

using HostValue = BasicValue<HostTensor>;

// Whether the values have one structure, and `holds` is true of each pair of tensors in them.
template <class Predicate>
bool all_tensor_pairs(const HostValue& a, const HostValue& b, const Predicate& holds) {
  if (a.which() != b.which()) return false;
  switch (a.which()) {
    case ValueKind::Nothing:
      return true;
    case ValueKind::Tensor:
      return holds(a.tensor(), b.tensor());
    case ValueKind::Sequence:
      return std::ranges::equal(a.sequence(), b.sequence(), [&](const auto& x, const auto& y) {
        return all_tensor_pairs(x, y, holds);
      });
  }
  unknown_kind();
}

}  // namespace parity
