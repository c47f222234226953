#include "core/host_tensor.h"

#include <cstring>
#include <iomanip>

#include "core/float_table.h"
#include "core/pages.h"

namespace parity {
namespace {

// Its elements are still to be written.
HostTensor blank_like(const HostTensor& source, DType storage) {
  return {source.type(), storage, source.shape(), new_block(source.size() * byte_width(storage))};
}

template <class Wide>
HostTensor decoded(const HostTensor& narrow) {
  HostTensor result = blank_like(narrow, dtype_of<Wide>());
  if (const auto table = table_of_values(narrow.storage()); !table.empty()) {
    std::ranges::transform(narrow.elements<uint16_t>(), result.elements<Wide>().begin(),
                           [&](uint16_t bits) { return table[bits]; });
    return result;
  }
  visit_element_type(narrow.storage(), [&]<class Bits>(Bits) {
    std::ranges::transform(narrow.elements<Bits>(), result.elements<Wide>().begin(),
                           [&](Bits bits) { return decode_float(bits, narrow.storage()); });
  });
  return result;
}

HostTensor encoded(const HostTensor& doubles, DType storage) {
  HostTensor result = blank_like(doubles, storage);
  visit_element_type(storage, [&]<class Bits>(Bits) {
    std::ranges::transform(doubles.elements<double>(), result.elements<Bits>().begin(),
                           [&](double value) { return encode_float(value, storage); });
  });
  return result;
}

HostTensor converted(const HostTensor& source, DType storage) {
  HostTensor result = blank_like(source, storage);
  visit_element_type(storage, [&]<class To>(To) {
    const std::span<To> out = result.elements<To>();
    visit_element_type(source.storage(), [&]<class From>(From) {
      const std::span<From> in = source.elements<From>();
      for (size_t i = 0; i < in.size(); ++i) out[i] = saturate<To>(in[i]);
    });
    if constexpr (sizeof(To) == 1) {
      // Bools and sub-byte integers use only part of their byte's range.
      const auto low = static_cast<To>(integer_min(storage));
      const auto high = static_cast<To>(integer_max(storage));
      for (To& value : out) value = std::clamp(value, low, high);
    }
  });
  return result;
}

}  // namespace

HostTensor::HostTensor(DType type, DType storage, Shape shape)
    : HostTensor(type, storage, std::move(shape), nullptr) {
  bytes_ = new_block(size_ * byte_width(storage));
  std::memset(bytes_.get(), 0, size_ * byte_width(storage));
}

HostTensor::HostTensor(DType type, DType storage, Shape shape, std::shared_ptr<std::byte[]> bytes)
    : type_(type),
      storage_(storage),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      bytes_(std::move(bytes)) {}

HostTensor HostTensor::of_strings(const Shape& shape, std::vector<std::string> values) {
  HostTensor tensor(DType::String, DType::String, shape);
  require(tensor.size() == std::ssize(values), values.size(), " strings do not fill ", shape);
  tensor.strings_ = std::make_shared<const std::vector<std::string>>(std::move(values));
  return tensor;
}

const std::vector<std::string>& HostTensor::strings() const {
  require(strings_ != nullptr, "expected strings, got ", type_);
  return *strings_;
}

Scalar HostTensor::at(int64_t position) const {
  require(storage_ != DType::String, "expected numbers, got strings");
  return visit_element_type(storage_, [&]<class T>(T) -> Scalar {
    const T element = elements<T>()[position];
    return is_narrow_float(storage_) ? Scalar(decode_float(element, storage_)) : Scalar(element);
  });
}

std::string HostTensor::text_at(int64_t position) const {
  if (storage_ == DType::String) return str(std::quoted(strings()[position]));
  return at(position).to_string(storage_);
}

HostTensor HostTensor::stored_as(DType storage) const {
  if (storage == storage_) return *this;
  require(storage != DType::String && storage_ != DType::String, "cannot hold ", type_, " as ",
          storage);
  if (is_narrow_float(storage_)) {
    return storage == DType::Float64 ? decoded<double>(*this)
                                     : decoded<float>(*this).stored_as(storage);
  }
  if (is_narrow_float(storage)) return encoded(stored_as(DType::Float64), storage);
  return converted(*this, storage);
}

std::optional<Scalar> HostTensor::largest_misfit(DType storage) const {
  std::optional<Scalar> largest;
  if (storage == storage_ || storage_ == DType::String) return largest;
  for (int64_t i = 0; i < size_; ++i) {
    const Scalar value = at(i);
    if (value.fits(storage)) continue;
    if (!largest || std::abs(value.as<double>()) > std::abs(largest->as<double>())) largest = value;
  }
  return largest;
}

HostTensor HostTensor::with_type(DType type) const {
  HostTensor result = *this;
  result.type_ = type;
  return result;
}

HostTensor HostTensor::with_shape(Shape shape) const {
  require(element_count(shape) == size_, "cannot reshape ", shape_, " to ", shape);
  HostTensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

}  // namespace parity
