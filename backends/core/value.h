#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/map_keys.h"

namespace parity {

// What flows along a graph's edge. An optional is its content, or nothing when it is empty.
//
// Code that treats the kinds differently switches on this, with no default. A new kind then fails
// to compile wherever it is not handled.
enum class ValueKind : uint8_t { Nothing, Tensor, Sequence, Map };

// Goes after such a switch.
[[noreturn]] inline void unknown_kind() { fail("unknown kind of value"); }

template <class T>
class BasicValue {
 public:
  using Sequence = std::vector<BasicValue>;
  // Two vectors of one length. The keys ascend, so that equal maps are equal position by position.
  // They are part of the value's structure, as a sequence's length is, and not one of its tensors.
  struct Map {
    HostTensor keys;
    T values;
  };

  BasicValue() = default;
  BasicValue(T tensor) : content_(std::move(tensor)) {}
  static BasicValue of_sequence(Sequence items) {
    BasicValue value;
    value.content_ = std::move(items);
    return value;
  }
  static BasicValue of_map(HostTensor ascending_keys, T values) {
    BasicValue value;
    value.content_ = std::make_shared<const Map>(Map{std::move(ascending_keys), std::move(values)});
    return value;
  }

  ValueKind which() const { return static_cast<ValueKind>(content_.index()); }
  bool is_nothing() const { return which() == ValueKind::Nothing; }
  bool is_tensor() const { return which() == ValueKind::Tensor; }
  bool is_sequence() const { return which() == ValueKind::Sequence; }
  bool is_map() const { return which() == ValueKind::Map; }
  // For messages.
  const char* kind() const {
    switch (which()) {
      case ValueKind::Nothing:
        return "nothing";
      case ValueKind::Tensor:
        return "a tensor";
      case ValueKind::Sequence:
        return "a sequence";
      case ValueKind::Map:
        return "a map";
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
  const Map& entries() const {
    require(is_map(), "expected a map, got ", kind());
    return *std::get<std::shared_ptr<const Map>>(content_);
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
      case ValueKind::Map:
        return BasicValue<U>::of_map(entries().keys, convert(entries().values));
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
        break;
      case ValueKind::Map:
        visit(entries().values);
    }
  }

  // In the tensors' own types, whatever their storage.
  int64_t declared_bytes() const {
    int64_t bytes = 0;
    for_each_tensor([&](const T& x) { bytes += x.size() * byte_width(x.type()); });
    return bytes;
  }

 private:
  // In the order of ValueKind.
  std::variant<std::monostate, T, Sequence, std::shared_ptr<const Map>> content_;
};

using HostValue = BasicValue<HostTensor>;

// From entries in any order. A key that repeats stays, for whoever judges the map to see.
HostValue host_map(const HostTensor& keys, const HostTensor& values);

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
    case ValueKind::Map:
      return are_same_keys(a.entries().keys, b.entries().keys) &&
             holds(a.entries().values, b.entries().values);
  }
  unknown_kind();
}

}  // namespace parity
