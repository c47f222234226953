#include "judge/right_answers.h"

#include <algorithm>
#include <cmath>

#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"
#include "judge/attention_padding.h"
#include "judge/elements/compare.h"
#include "judge/int_attribute.h"
#include "judge/judge.h"
#include "judge/numbers.h"
#include "model/cut.h"

namespace parity {
namespace {

// One of a node's outputs, where the graph returns it with one form on both sides.
struct Returned {
  const HostTensor& got;
  HostValue& want;
  size_t position;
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
    return Returned{got_[i].tensor(), want_[i], i};
  }

 private:
  const onnx::GraphProto& graph_;
  const std::vector<HostValue>& got_;
  std::vector<HostValue>& want_;
};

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

// Empty unless the node is a Dropout in training, whose inputs are all given.
std::optional<Dropping> dropping_of(const Model& model, const Feeds& feeds,
                                    const onnx::NodeProto& node) {
  if (qualified_op(node) != "Dropout" || node.input_size() != 3) return std::nullopt;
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

bool is_seeded(const onnx::NodeProto& node) { return find_attribute(node, "seed") != nullptr; }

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

// A float that no integer of the type can hold has no defined result.
void follow_overflow(const Part& part, const onnx::NodeProto& cast, const Answers& answers) {
  const std::optional<Returned> y = answers.find(cast, 0);
  const auto x = y ? given_value(part.model, part.feeds, cast.input(0)) : std::nullopt;
  if (!x || !is_float(x->type()) || !is_integer(y->got.type())) return;
  const std::vector<double> values = x->values<double>();
  const auto low = static_cast<double>(integer_min(y->got.type()));
  const auto high = static_cast<double>(integer_max(y->got.type()));
  const auto overflows = [&](int64_t i) { return !(values[i] >= low && values[i] < high + 1); };
  y->want = with_elements_of(y->got, y->want.tensor(), overflows);
}

void flag_padding(const Part& part, const onnx::NodeProto& attention, const Answers& answers,
                  std::vector<std::vector<bool>>& at_padding) {
  const AttentionPadding padding(attention, [&](int input) {
    return input < attention.input_size()
               ? given_value(part.model, part.feeds, attention.input(input))
               : std::nullopt;
  });
  for (int output = 0; output < attention.output_size(); ++output) {
    const std::optional<Returned> y = answers.find(attention, output);
    if (!y || y->got.type() == DType::String) continue;
    const auto is_open = padding.open_elements(output, y->got.shape());
    std::vector<bool>& flags = at_padding[y->position];
    for (int64_t i = 0; is_open && i < y->got.size(); ++i) {
      if (!is_open(i)) continue;
      flags.resize(y->got.size());
      flags[i] = true;
    }
  }
}

// A coordinate that lies on a tie falls to either side, by how the backend rounds its scale.
void follow_ties(const Part& part, const onnx::NodeProto& resize, const Answers& answers) {
  const onnx::AttributeProto* mode = find_attribute(resize, "mode");
  const std::optional<Returned> y = answers.find(resize, 0);
  if (!y || (mode != nullptr && mode->s() != "nearest") || y->got.type() == DType::String ||
      !given_value(part.model, part.feeds, resize.input(0)) || are_identical({y->got}, {y->want}))
    return;
  const Part alone = leading_to(part, {{resize.output(0), y->want}});
  InterpretedBackend cpu(make_cpu_primitives(), make_cpu_primitives());
  const std::unique_ptr<Interpreter> interpreter = cpu.interpret(alone.model);
  bool is_one_answer = false;
  std::optional<HostValue> own;
  for (const Division division : {Division::Exact, Division::ByRoundedRatio,
                                  Division::TimesRoundedInverse, Division::TimesInverseOfRounded}) {
    interpreter->workspace().division = division;
    const HostValues other = interpreter->run(alone.feeds).values;
    is_one_answer |= are_identical(other, {y->want});
    if (are_identical(other, {y->got})) own = other[0];
  }
  if (is_one_answer && own) y->want = *own;
}

}  // namespace

RightAnswer nearest_right_answer(const Part& part, const HostValues& got, HostValues want,
                                 const Padding* of_mask, bool must_be_finite) {
  const Answers answers(part.graph(), got, want);
  for (const onnx::NodeProto& node : part.graph().node()) {
    if (has_open_order(node)) follow_order(node, answers);
    if (const auto dropping =
            is_seeded(node) ? dropping_of(part.model, part.feeds, node) : std::nullopt)
      follow_mask(node, *dropping, answers);
    try {
      if (node.op_type() == "Resize" || node.op_type() == "Upsample")
        follow_ties(part, node, answers);
    } catch (const Error&) {
      continue;  // `cpu` cannot run it, so the one answer that is known stands.
    }
  }
  std::vector<std::vector<bool>> at_padding(want.size());
  for (int i = 0; of_mask != nullptr && i < std::ssize(want); ++i)
    at_padding[i] = of_mask->elements_at_padding(part.graph().output(i).name(), got[i], want[i],
                                                 must_be_finite);
  for (const onnx::NodeProto& node : part.graph().node()) {
    if (AttentionPadding::covers(node)) flag_padding(part, node, answers, at_padding);
  }
  for (size_t i = 0; i < want.size(); ++i) want[i] = left_open(got[i], want[i], at_padding[i]);
  return {std::move(want), std::move(at_padding)};
}

HostValues leaving_open(const Part& part, const HostValues& got, HostValues want,
                        std::vector<OutputRule>& rules) {
  const Answers answers(part.graph(), got, want);
  for (const onnx::NodeProto& node : part.graph().node()) {
    if (node.op_type() == "Cast" || node.op_type() == "CastLike")
      follow_overflow(part, node, answers);
    const auto dropping = dropping_of(part.model, part.feeds, node);
    if (!dropping) continue;
    follow_mask(node, *dropping, answers);
    for (OutputRule& rule : rules) {
      if (std::ranges::count(node.output(), rule.name) > 0) rule = {rule.name};
    }
  }
  return want;
}

bool has_open_order(const onnx::NodeProto& node) {
  return qualified_op(node) == "TopK" && int_attribute(node, "sorted", 1) == 0;
}

bool counts_tokens(const onnx::NodeProto& node) {
  const std::string op = qualified_op(node);
  return op == "com.microsoft.GroupQueryAttention" || op == "com.microsoft.SparseAttention";
}

std::vector<size_t> outputs_in_open_order(const onnx::GraphProto& graph) {
  std::set<std::string> open;
  std::set<std::string> later;
  for (const onnx::NodeProto& node : graph.node()) {
    const auto is_open = [&](const std::string& name) {
      return !name.empty() && open.contains(name);
    };
    const bool follows = !open.empty() && std::ranges::any_of(names_read_by(node), is_open);
    if (follows) later.insert(node.output().begin(), node.output().end());
    if (follows || has_open_order(node)) open.insert(node.output().begin(), node.output().end());
  }
  std::vector<size_t> positions;
  for (int i = 0; i < graph.output_size(); ++i) {
    if (later.contains(graph.output(i).name())) positions.push_back(i);
  }
  return positions;
}

HostValue in_order(const HostValue& value) {
  return value.map([](const HostTensor& x) {
    if (x.type() == DType::String) {
      std::vector<std::string> strings = x.strings();
      std::ranges::sort(strings);
      return HostTensor::of_strings({x.size()}, strings);
    }
    std::vector<double> numbers = x.values<double>();
    std::ranges::sort(numbers,
                      [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
    return HostTensor::of(x.type(), {x.size()}, numbers).stored_as(x.type());
  });
}

bool is_judged_by_its_definition(const Model& model, const Feeds& feeds,
                                 const std::string& output) {
  return std::ranges::any_of(model.proto->graph().node(), [&](const onnx::NodeProto& node) {
    return std::ranges::count(node.output(), output) > 0 && is_seeded(node) &&
           dropping_of(model, feeds, node);
  });
}

}  // namespace parity
