#include "primitive_suite/table.h"

namespace parity::suite {
namespace {

int64_t flat_position(const Ints& position, const Shape& shape) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + position[axis];
  return flat;
}

}  // namespace

Number& Table::operator[](const Ints& position) {
  return values.at(flat_position(position, shape));
}

Number Table::operator[](const Ints& position) const {
  return values.at(flat_position(position, shape));
}

Numbers Table::line(Ints position, int64_t axis) const {
  Numbers elements;
  for (position[axis] = 0; position[axis] < shape[axis]; ++position[axis]) {
    elements.push_back((*this)[position]);
  }
  return elements;
}

Table tabulate(const Shape& shape, const std::function<Number(const Ints&)>& element) {
  Table table{shape, Numbers(element_count(shape))};
  for (size_t i = 0; i < table.values.size(); ++i) table.values[i] = element(unravel(i, shape));
  return table;
}

Table vector_of(Numbers values) { return {{std::ssize(values)}, std::move(values)}; }

}  // namespace parity::suite
