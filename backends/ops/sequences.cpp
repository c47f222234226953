#include "core/math.h"
#include "ops/registry.h"

namespace parity {
namespace {

// Input `index` as a position from 0 to `last`. A negative one counts back from the sequence's end.
int64_t position_input(const Call& call, int64_t index, int64_t last) {
  const int64_t length = std::ssize(call.value(0).sequence());
  const int64_t position = call.has_input(index) ? read_int(call.input(index)) : last;
  require(position >= -length && position <= last, "position ", position,
          " is out of range for a sequence of ", length);
  return position < 0 ? position + length : position;
}

Values sequence_empty_op(Call& call) {
  call.ignore("dtype");  // A sequence has no type apart from that of its items.
  return {Value::of_sequence({})};
}

Values sequence_construct_op(Call& call) {
  const Tensors items = call.inputs();
  return {Value::of_sequence({items.begin(), items.end()})};
}

Values sequence_insert_op(Call& call) {
  Values items = call.value(0).sequence();
  const Tensor& item = call.input(1);
  if (!items.empty()) {
    const DType type = items.front().tensor().type();
    require(item.type() == type, "cannot insert ", item.type(), " into a sequence of ", type);
  }
  items.insert(items.begin() + position_input(call, 2, std::ssize(items)), item);
  return {Value::of_sequence(std::move(items))};
}

Values sequence_erase_op(Call& call) {
  Values items = call.value(0).sequence();
  items.erase(items.begin() + position_input(call, 1, std::ssize(items) - 1));
  return {Value::of_sequence(std::move(items))};
}

Values sequence_at_op(Call& call) {
  const Values& items = call.value(0).sequence();
  return {items[position_input(call, 1, std::ssize(items) - 1)]};
}

Tensor sequence_length_op(Call& call) {
  return int_table(call.workspace(), {}, {std::ssize(call.value(0).sequence())});
}

Tensor concat_from_sequence_op(Call& call) {
  Tensors parts;
  for (const Value& item : call.value(0).sequence()) parts.push_back(item.tensor());
  const auto axis = call.get<int64_t>("axis");
  return call.flag("new_axis") ? stack(parts, axis) : concat(parts, axis);
}

Values optional_op(Call& call) {
  call.ignore("type");  // An empty optional has no content to take a type.
  return {call.has_input(0) ? call.value(0) : Value()};
}

Tensor optional_has_element_op(Call& call) {
  return scalar(call.workspace(), DType::Bool, call.has_input(0));
}

Values optional_get_element_op(Call& call) {
  require(call.has_input(0), "the optional is empty");
  return {call.value(0)};
}

const OpFamily kSequences{
    {"SequenceEmpty", sequence_empty_op, {.data = DataFlow::Moved}},
    {"SequenceConstruct", sequence_construct_op, {.data = DataFlow::Moved}},
    {"SequenceInsert", sequence_insert_op, {.data = DataFlow::Moved}},
    {"SequenceErase", sequence_erase_op, {.data = DataFlow::Moved}},
    {"SequenceAt", sequence_at_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
    {"SequenceLength", sequence_length_op, {.data = DataFlow::Moved}},
    {"ConcatFromSequence", concat_from_sequence_op, {.data = DataFlow::Moved}},
    {"Optional", optional_op, {.data = DataFlow::Moved}},
    {"OptionalHasElement", optional_has_element_op, {.data = DataFlow::Moved}},
    {"OptionalGetElement", optional_get_element_op, {.data = DataFlow::Moved}},
};

}  // namespace
}  // namespace parity
