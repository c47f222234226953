#include "cases/right_answers.h"

#include <algorithm>
#include <cmath>

#include "compare/compare.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// A sound Dropout drops a count this unlikely once in a billion runs.
constexpr double kLeastChance = 1e-9;

// One of a node's outputs, where the graph returns it with one form on both sides.
struct Returned {
  const HostTensor& got;
  HostValue& want;
};

class Answers {
 public:
  Answers(const onnx::GraphProto& graph, const std::vector<HostValue>& got,
          std::vector<HostValue>& want)
      : graph_(graph), got_(got), want_(want) {}

  std::optional<Returned> find(const onnx::NodeProto& node, int output) const {
    if (output >= node.output_size()) return std::nullopt;
    const auto port =
        std::ranges::find(graph_.output(), node.output(output), &onnx::ValueInfoProto::name);
    const auto i = static_cast<size_t>(port - graph_.output().begin());
    if (i >= got_.size() || !got_[i].is_tensor() || !has_same_form(got_[i], want_[i]))
      return std::nullopt;
    return Returned{got_[i].tensor(), want_[i]};
  }

 private:
  const onnx::GraphProto& graph_;
  const std::vector<HostValue>& got_;
  std::vector<HostValue>& want_;
};

int64_t int_attribute(const onnx::NodeProto& node, const std::string& name, int64_t fallback) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->i() : fallback;
}

// The positions of a tensor's elements, with each line along the axis in ascending order.
Ints sorted_positions(const HostTensor& x, int64_t axis) {
  const std::vector<double> values = x.values<double>();
  const int64_t length = x.shape()[axis];
  const int64_t step = element_count(sub_shape(x.shape(), axis + 1));
  Ints positions;
  for (int64_t line = 0; line < x.size() / length; ++line) {
    const int64_t first = line / step * step * length + line % step;
    for (int64_t i = 0; i < length; ++i) positions.push_back(first + i * step);
    std::stable_sort(positions.end() - length, positions.end(), [&](int64_t a, int64_t b) {
      return std::isnan(values[b]) ? !std::isnan(values[a]) : values[a] < values[b];
    });
  }
  return positions;
}

// Puts the expected values and indices in the backend's order, and keeps each pair together.
void follow_order(const onnx::NodeProto& top_k, const Answers& answers) {
  const std::optional<Returned> values = answers.find(top_k, 0);
  const std::optional<Returned> indices = answers.find(top_k, 1);
  const std::optional<Returned>& key = indices ? indices : values;
  if (!key || key->got.size() == 0 || key->got.shape().empty()) return;
  const int64_t axis =
      normalize_axis(int_attribute(top_k, "axis", -1), std::ssize(key->got.shape()));
  const Ints to = sorted_positions(key->got, axis);
  const Ints from = sorted_positions(key->want.tensor(), axis);
  for (const std::optional<Returned>& output : {values, indices}) {
    if (!output || output->got.shape() != key->got.shape()) continue;
    const HostTensor& old = output->want.tensor();
    HostTensor moved(old.type(), old.storage(), old.shape());
    const int64_t width = byte_width(old.storage());
    for (size_t i = 0; i < to.size(); ++i)
      std::copy_n(old.bytes().begin() + from[i] * width, width,
                  moved.bytes().begin() + to[i] * width);
    output->want = moved;
  }
}

// A graph input or an initializer. Any other value would have to come from our own backends.
std::optional<HostTensor> given_value(const Model& model, const Feeds& feeds,
                                      const std::string& name) {
  if (const auto fed = std::ranges::find(feeds, name, &Feed::name); fed != feeds.end())
    return fed->value.is_tensor() ? std::optional(fed->value.tensor()) : std::nullopt;
  const auto& weights = model.proto->graph().initializer();
  const auto weight = std::ranges::find(weights, name, &onnx::TensorProto::name);
  if (weight == weights.end()) return std::nullopt;
  return decode_tensor(*weight, model.folder, model.proto);
}

struct Dropping {
  HostTensor x;
  double ratio;
};

// Empty unless the node is a seeded Dropout in training, whose inputs are all given.
std::optional<Dropping> dropping_of(const Model& model, const Feeds& feeds,
                                    const onnx::NodeProto& node) {
  if (qualified_op(node) != "Dropout" || node.input_size() != 3 ||
      find_attribute(node, "seed") == nullptr)
    return std::nullopt;
  const auto x = given_value(model, feeds, node.input(0));
  const auto ratio = node.input(1).empty() ? HostTensor::of<float>(DType::Float32, {}, {0.5})
                                           : given_value(model, feeds, node.input(1));
  const auto trains = given_value(model, feeds, node.input(2));
  if (!x || !ratio || !trains || ratio->size() != 1 || trains->size() != 1 ||
      trains->at(0).as<int64_t>() == 0)
    return std::nullopt;
  const auto share = ratio->at(0).as<double>();
  return share > 0 && share < 1 ? std::optional(Dropping{*x, share}) : std::nullopt;
}

// By Chernoff's bound on the binomial distribution.
bool is_likely(double dropped, double count, double ratio) {
  const auto part = [&](double seen, double share) {
    return seen > 0 ? seen * std::log(seen / (count * share)) : 0;
  };
  return std::exp(-part(dropped, ratio) - part(count - dropped, 1 - ratio)) >= kLeastChance;
}

// Expects the elements that the backend kept, if it kept a likely share of them.
void follow_mask(const onnx::NodeProto& dropout, const Dropping& dropping, const Answers& answers) {
  const std::optional<Returned> y = answers.find(dropout, 0);
  const std::optional<Returned> mask = answers.find(dropout, 1);
  const std::optional<Returned>& shown = mask ? mask : y;
  if (!shown || shown->got.shape() != dropping.x.shape()) return;
  std::vector<double> values = dropping.x.values<double>();
  std::vector<uint8_t> is_kept(values.size());
  double count = 0;
  double dropped = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    is_kept[i] = shown->got.at(i).as<double>() != 0 ? 1 : 0;
    // Without the mask, nothing shows whether a zero was dropped.
    const bool shows = mask || values[i] != 0;
    count += shows ? 1 : 0;
    dropped += shows && is_kept[i] == 0 ? 1 : 0;
    values[i] = is_kept[i] != 0 ? values[i] / (1 - dropping.ratio) : 0;
  }
  if (!is_likely(dropped, count, dropping.ratio)) return;
  const DType type = dropping.x.type();
  if (y) y->want = HostTensor::of(type, dropping.x.shape(), values).stored_as(type);
  if (mask)
    mask->want = HostTensor::of(DType::Bool, dropping.x.shape(), is_kept).stored_as(DType::Bool);
}

}  // namespace

std::vector<HostValue> nearest_right_answer(const Model& model, const Feeds& feeds,
                                            const std::vector<HostValue>& got,
                                            std::vector<HostValue> want) {
  if (got.size() != want.size()) return want;
  const Answers answers(model.proto->graph(), got, want);
  for (const onnx::NodeProto& node : model.proto->graph().node()) {
    if (qualified_op(node) == "TopK" && int_attribute(node, "sorted", 1) == 0)
      follow_order(node, answers);
    if (const auto dropping = dropping_of(model, feeds, node))
      follow_mask(node, *dropping, answers);
  }
  return want;
}

bool is_judged_by_its_definition(const Model& model, const Feeds& feeds,
                                 const std::string& output) {
  return std::ranges::any_of(model.proto->graph().node(), [&](const onnx::NodeProto& node) {
    return std::ranges::count(node.output(), output) > 0 && dropping_of(model, feeds, node);
  });
}

}  // namespace parity
