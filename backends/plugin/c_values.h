#pragma once

#include <onnx_parity_plugin.h>

#include <list>
#include <string>
#include <vector>

#include "core/value.h"

// Values as they cross the plugin interface, in either direction.
namespace parity {

// A copy of a value, with each tensor as its storage type.
class CValue {
 public:
  explicit CValue(const HostValue& value);
  CValue(const CValue&) = delete;
  CValue& operator=(const CValue&) = delete;

  const OnnxParityValue* get() const { return &value_; }
  // Whether someone has changed its bytes since it was made.
  bool was_written() const;

 private:
  void hold(const HostTensor& tensor);
  void hold_items(int32_t kind, const HostValue::Sequence& items);

  OnnxParityValue value_{.struct_size = sizeof(OnnxParityValue), .kind = ONNX_PARITY_NOTHING};
  Shape shape_;
  std::string data_;
  size_t digest_ = 0;  // Of `data_`.
  std::vector<size_t> string_sizes_;
  std::list<CValue> items_;
  std::vector<const OnnxParityValue*> item_pointers_;
};

// Copies a value. Throws Error for one that contradicts itself.
HostValue from_c_value(const OnnxParityValue* value);
// Throws Error for a number that names no type which a tensor can hold here.
DType from_c_type(int32_t number);

}  // namespace parity
