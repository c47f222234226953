#include "model/reduce.h"

#include <onnx/onnx_pb.h>

#include <cmath>
#include <functional>
#include <set>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// The search ends once its attempts have held this many elements in all.
constexpr int64_t kMostElements = int64_t{1} << 27;

// The part's fed tensors and initializers, by name.
using Operands = std::map<std::string, HostTensor>;

Operands operands_of(const Part& part) {
  Operands operands;
  for (const auto& [name, value] : part.feeds) {
    if (value.is_tensor()) operands.emplace(name, value.tensor());
  }
  for (const onnx::TensorProto& proto : part.model.proto->graph().initializer())
    operands.emplace(proto.name(), decode_tensor(proto, part.model.folder, part.model.proto));
  std::erase_if(operands, [](const auto& entry) { return entry.second.type() == DType::String; });
  return operands;
}

void put_operands(Part& part, const Operands& operands) {
  onnx::GraphProto& graph = part.graph();
  for (auto& [name, value] : part.feeds) {
    if (operands.contains(name)) value = operands.at(name);
  }
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    const std::string name = tensor.name();
    if (!operands.contains(name)) continue;
    tensor.Clear();
    tensor.set_name(name);
    encode_tensor(operands.at(name), tensor);
  }
  for (onnx::ValueInfoProto& port : *graph.mutable_input()) {
    if (!operands.contains(port.name()) || !port.type().has_tensor_type()) continue;
    auto& shape = *port.mutable_type()->mutable_tensor_type()->mutable_shape();
    const Shape& sizes = operands.at(port.name()).shape();
    for (int axis = 0; axis < shape.dim_size(); ++axis) {
      if (shape.dim(axis).has_dim_value()) shape.mutable_dim(axis)->set_dim_value(sizes[axis]);
    }
  }
}

// Keeps `size` positions of an axis: the first ones, or the last.
struct Crop {
  int64_t size;
  bool keeps_end;
};

HostTensor cropped(const HostTensor& x, int64_t axis, Crop crop) {
  HostTensor part(x.type(), x.storage(), with_dim(x.shape(), axis, crop.size));
  const int64_t whole = x.shape()[axis];
  const int64_t step = element_count(sub_shape(x.shape(), axis + 1)) * byte_width(x.storage());
  const int64_t start = crop.keeps_end ? whole - crop.size : 0;
  for (int64_t row = 0; row < element_count(sub_shape(x.shape(), 0, axis)); ++row) {
    std::copy_n(x.bytes().begin() + (row * whole + start) * step, crop.size * step,
                part.bytes().begin() + row * crop.size * step);
  }
  return part;
}

// With ones from `begin` to `end`. Unlike zero, one is a valid divisor, scale and size.
HostTensor with_ones(const HostTensor& x, int64_t begin, int64_t end) {
  const HostTensor one = HostTensor::of(x.type(), {}, Ints{1}).stored_as(x.storage());
  HostTensor plain(x.type(), x.storage(), x.shape());
  std::ranges::copy(x.bytes(), plain.bytes().begin());
  for (int64_t i = begin; i < end; ++i)
    std::ranges::copy(one.bytes(), plain.bytes().begin() + i * std::ssize(one.bytes()));
  return plain;
}

HostTensor rounded_away_from_zero(const HostTensor& x) {
  std::vector<double> values = x.values<double>();
  for (double& value : values) value = std::copysign(std::ceil(std::abs(value)), value);
  return HostTensor::of(x.type(), x.shape(), values).stored_as(x.storage());
}

class Shrinker {
 public:
  Shrinker(Part part, const Reduction& reduction)
      : part_(std::move(part)), operands_(operands_of(part_)), reduction_(reduction) {}

  Part run() {
    while (shrink_a_shape()) {
    }
    for (const auto& [name, tensor] : Operands(operands_)) {
      if (!is_data(tensor) || simplify(name, 0, tensor.size())) continue;
      if (is_float(tensor.type())) try_value(name, rounded_away_from_zero(operands_.at(name)));
    }
    return part_;
  }

 private:
  bool is_spent() const { return attempts_ >= reduction_.most_tries || elements_ >= kMostElements; }

  // Other integers are likely to be indices, which the spec may forbid to repeat.
  bool is_data(const HostTensor& tensor) const {
    const auto& inputs = part_.model.proto->graph().node(0).input();
    if (is_float(tensor.type())) return true;
    const bool has_indices = std::ranges::any_of(
        part_.model.proto->graph().node(),
        [](const auto& node) { return traits_of(node).needs_distinct_indices; });
    return !has_indices && !inputs.empty() && operands_.contains(inputs[0]) &&
           operands_.at(inputs[0]).type() == tensor.type();
  }

  // Keeps the operands if the failure stays.
  bool attempt(Operands operands) {
    if (is_spent()) return false;
    ++attempts_;
    for (const auto& [name, tensor] : operands) elements_ += tensor.size();
    Part smaller = part_;
    const auto edit = [&](Part& edited) { put_operands(edited, operands); };
    if (!try_edit(smaller, edit, reduction_.settle) || !reduction_.fails(smaller)) return false;
    part_ = std::move(smaller);
    operands_ = std::move(operands);
    return true;
  }

  using AxisChoice = std::function<bool(const std::string& name, int64_t axis)>;

  // Crops the chosen axes among those that have this size.
  bool try_crops(int64_t size, const AxisChoice& is_chosen) {
    for (const int64_t smaller : std::set<int64_t>{1, (size + 1) / 2, size - 1}) {
      for (const bool keeps_end : {false, true}) {
        if (is_spent()) return false;
        Operands operands = operands_;
        for (auto& [name, tensor] : operands) {
          for (int64_t axis = 0; axis < std::ssize(tensor.shape()); ++axis) {
            if (tensor.shape()[axis] == size && is_chosen(name, axis))
              tensor = cropped(tensor, axis, {smaller, keeps_end});
          }
        }
        if (attempt(std::move(operands))) return true;
      }
    }
    return false;
  }

  // Axes of one size often have to match, so they shrink together before any shrinks alone.
  bool shrink_a_shape() {
    std::map<int64_t, std::vector<std::pair<std::string, int64_t>>, std::greater<>> axes_by_size;
    for (const auto& [name, tensor] : operands_) {
      for (int64_t axis = 0; axis < std::ssize(tensor.shape()); ++axis) {
        if (tensor.shape()[axis] > 1) axes_by_size[tensor.shape()[axis]].emplace_back(name, axis);
      }
    }
    for (const auto& [size, axes] : axes_by_size) {
      if (try_crops(size, [](const std::string&, int64_t) { return true; })) return true;
    }
    for (const auto& [size, axes] : axes_by_size) {
      for (const auto& only : axes) {
        const auto is_only = [&](const std::string& name, int64_t axis) {
          return only == std::pair(name, axis);
        };
        if (axes.size() > 1 && try_crops(size, is_only)) return true;
      }
    }
    return false;
  }

  bool try_value(const std::string& name, const HostTensor& value) {
    if (std::ranges::equal(value.bytes(), operands_.at(name).bytes())) return true;
    Operands operands = operands_;
    operands.at(name) = value;
    return attempt(std::move(operands));
  }

  // Sets as much of the range to one as it can. Returns whether that was all of it.
  bool simplify(const std::string& name, int64_t begin, int64_t end) {
    if (is_spent()) return false;
    if (try_value(name, with_ones(operands_.at(name), begin, end))) return true;
    if (end - begin > 1) {
      simplify(name, begin, (begin + end) / 2);
      simplify(name, (begin + end) / 2, end);
    }
    return false;
  }

  Part part_;
  Operands operands_;
  const Reduction& reduction_;
  int attempts_ = 0;
  int64_t elements_ = 0;
};

}  // namespace

Part reduce_data(Part part, const Reduction& reduction) {
  return part.size() == 0 ? part : Shrinker(std::move(part), reduction).run();
}

}  // namespace parity
