#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/error.h"
#include "core/scalar.h"
#include "core/shape.h"

namespace parity {

// Row-major elements in host memory. `type` is what the model says they are, and `storage` is how
// they are held. Copies share their elements, so write only to a tensor that you have just made.
class HostTensor {
 public:
  // Zeros.
  HostTensor(DType type, DType storage, Shape shape);
  // Shares `bytes`, which hold every element.
  HostTensor(DType type, DType storage, Shape shape, std::shared_ptr<std::byte[]> bytes);

  // Stored as T.
  template <class T>
  static HostTensor of(DType type, const Shape& shape, const std::vector<T>& values) {
    HostTensor tensor(type, dtype_of<T>(), shape);
    require(tensor.size() == std::ssize(values), values.size(), " values do not fill ", shape);
    std::ranges::copy(values, tensor.elements<T>().begin());
    return tensor;
  }
  static HostTensor of_strings(const Shape& shape, std::vector<std::string> values);

  DType type() const { return type_; }
  DType storage() const { return storage_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }

  const std::shared_ptr<std::byte[]>& shared_bytes() const { return bytes_; }
  std::span<std::byte> bytes() const {
    return {bytes_.get(), static_cast<size_t>(size_ * byte_width(storage_))};
  }
  // T must be the element type of the storage.
  template <class T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(bytes_.get()), static_cast<size_t>(size_)};
  }
  const std::vector<std::string>& strings() const;

  Scalar at(int64_t position) const;
  // One element as a person reads it, for any type.
  std::string text_at(int64_t position) const;
  // Every element, converted to T.
  template <class T>
  std::vector<T> values() const {
    const HostTensor converted = stored_as(dtype_of<T>());
    const std::span<T> all = converted.elements<T>();
    return {all.begin(), all.end()};
  }

  // The same values in other storage. One that does not fit saturates.
  HostTensor stored_as(DType storage) const;
  // The largest value that `storage` has no room for.
  std::optional<Scalar> largest_misfit(DType storage) const;

  HostTensor with_type(DType type) const;
  HostTensor with_shape(Shape shape) const;

 private:
  DType type_;
  DType storage_;
  Shape shape_;
  int64_t size_;
  std::shared_ptr<std::byte[]> bytes_;
  std::shared_ptr<const std::vector<std::string>> strings_;
};

}  // namespace parity
