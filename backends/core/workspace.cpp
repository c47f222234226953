#include "core/workspace.h"

namespace parity {

Workspace::Workspace(Primitives& primitives, Precision precision)
    : primitives_(&primitives), precision_(precision) {
  require<Unsupported>(precision == Precision::Declared ||
                           primitives.storage_types().of(DType::Float64) == DType::Float64,
                       "this backend has no f64 storage");
  intern("");
}

DType Workspace::storage(DType type) const {
  if (precision_ == Precision::Float64 && is_float(type)) return DType::Float64;
  const DType own = primitives_->storage_types().of(type == DType::String ? DType::Int64 : type);
  return widens_ && is_narrow_float(own) ? DType::Float32 : own;
}

bool Workspace::needs_rounding(DType type) const {
  if (is_float(type) && precision_ == Precision::Float64) return false;
  return (is_float(type) || is_integer(type)) && bit_width(type) < bit_width(storage(type));
}

Array Workspace::upload(const HostTensor& host) {
  if (host.size() == 0) return {nullptr, storage(host.type()), Layout::dense(host.shape())};
  if (host.type() != DType::String) {
    return primitives_->upload(host.stored_as(storage(host.type())));
  }
  Ints positions;
  for (const std::string& text : host.strings()) positions.push_back(intern(text));
  return upload(HostTensor::of(DType::Int64, host.shape(), positions));
}

HostTensor Workspace::download(const Array& x, DType type) {
  const HostTensor stored =
      x.buffer ? primitives_->download(x) : HostTensor(x.storage, x.storage, x.shape());
  if (type != DType::String) return stored.with_type(type);
  std::vector<std::string> texts;
  for (const int64_t position : stored.values<int64_t>()) texts.push_back(strings_.at(position));
  return HostTensor::of_strings(stored.shape(), std::move(texts));
}

int64_t Workspace::intern(const std::string& text) {
  const auto [entry, is_new] = string_positions_.try_emplace(text, std::ssize(strings_));
  if (is_new) strings_.push_back(text);
  return entry->second;
}

}  // namespace parity
