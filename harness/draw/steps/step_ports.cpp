#include "draw/steps/step_ports.h"

#include <re2/re2.h>

#include "graph/proto_names.h"

namespace parity {
namespace {

using Info = onnx::ValueInfoProto;

// Token types have a shorter table than positions do.
constexpr int64_t kMostTokenTypes = 16;
// The tokens of a model whose steps are no ids only choose its features.
constexpr int64_t kKindsOfFeatures = 1 << 20;

struct Operand {
  std::string_view op;
  int index;
};

const std::vector<std::pair<Operand, StepRole>> kCounters{
    {{"GroupQueryAttention", 5}, StepRole::LastToken},
    {{"GroupQueryAttention", 6}, StepRole::TotalLength},
    {{"TensorScatter", 2}, StepRole::PastLength},
};
const std::vector<Operand> kTablesOfPositions{{"GroupQueryAttention", 7}, {"RotaryEmbedding", 2}};

bool is_operand(const onnx::NodeProto& node, const Operand& operand, const std::string& name) {
  return node.op_type() == operand.op && operand.index < node.input_size() &&
         node.input(operand.index) == name;
}

bool speaks_of(const std::string& name, const char* words) {
  return RE2::PartialMatch(name, str("(?i)", words));
}

class RoleFinder {
 public:
  RoleFinder(const Case& test, Explorer& explorer, const std::vector<StateLink>& links)
      : graph_(test.model.proto->graph()), explorer_(explorer) {
    ports_.counts_tokens = explorer.plain().probe.counts_tokens;
    for (const auto& [name, value] : test.data_sets.front().inputs) {
      StepInput& input = ports_.inputs.emplace_back(StepInput{name, value.tensor()});
      const auto link = std::ranges::find(links, name, &StateLink::input);
      if (link != links.end())
        std::tie(input.role, input.output) = std::pair(StepRole::State, link->output);
    }
    is_quantized_by_input_ = std::ranges::any_of(graph_.node(), [](const onnx::NodeProto& node) {
      return node.op_type().starts_with("DynamicQuantize");
    });
  }

  StepPorts run() && {
    find_stream();
    find_batch();
    for (StepInput& input : ports_.inputs) {
      if (input.role == StepRole::State) input.total_axis = growing_axis(input);
    }
    if (stream_ != nullptr && (stream_->role == StepRole::Ids || ports_.has_growing_state()))
      find_step();
    for (StepInput& input : ports_.inputs) {
      if (input.role == StepRole::Context) input.role = role_of(input);
      place_axes(input);
    }
    if (!ports_.has(StepRole::Ids)) ports_.vocabulary = kKindsOfFeatures;
    find_logits();
    find_positions();
    ports_.suits_one_pass = !ports_.fixed_tokens && !is_quantized_by_input_ &&
                            std::ranges::all_of(ports_.inputs, is_understood);
    return std::move(ports_);
  }

 private:
  static int64_t rank_of(const StepInput& input) { return std::ssize(input.first.shape()); }

  static Names dim_names(const Info& port, int64_t rank) {
    const auto& declared = port.type().tensor_type().shape();
    Names names(rank);
    for (int axis = 0; rank == declared.dim_size() && axis < rank; ++axis)
      names[axis] = dim_name(declared, axis);
    return names;
  }
  Names dim_names(const StepInput& input) const {
    return dim_names(*std::ranges::find(graph_.input(), input.name, &Info::name), rank_of(input));
  }
  std::optional<int64_t> axis_named(const StepInput& input, const std::string& name) const {
    const Names names = dim_names(input);
    const int64_t axis = std::ranges::find(names, name) - names.begin();
    return !name.empty() && axis < rank_of(input) ? std::optional(axis) : std::nullopt;
  }

  InputUse use_of(const StepInput& input) const {
    return explorer_.uses().contains(input.name) ? explorer_.uses().at(input.name) : InputUse();
  }
  bool is_mask(const StepInput& input) const {
    return use_of(input).is_mask || speaks_of(input.name, "mask");
  }

  // The input that brings each step's new data.
  void find_stream() {
    const auto first_that = [&](const std::function<bool(const StepInput&)>& holds) {
      for (StepInput& input : ports_.inputs) {
        if (stream_ == nullptr && input.role == StepRole::Context && !is_mask(input) &&
            holds(input))
          stream_ = &input;
      }
    };
    first_that([&](const StepInput& input) {
      return is_integer(input.first.type()) && rank_of(input) <= 2 && rank_of(input) > 0 &&
             !speaks_of(input.name, "pos|type|len|ind") &&
             (use_of(input).rows || speaks_of(input.name, "ids|token"));
    });
    if (stream_ != nullptr) {
      stream_->role = StepRole::Ids;
      ports_.vocabulary = use_of(*stream_).rows.value_or(0);
    }
    for (const int64_t least_rank : {2, 0}) {
      first_that([&](const StepInput& input) {
        return is_float(input.first.type()) && rank_of(input) >= least_rank;
      });
    }
  }

  void find_batch() {
    if (stream_ == nullptr) return;
    const auto is_in_all_state = [&](const FreeDim& dim) {
      return std::ranges::all_of(ports_.inputs, [&](const StepInput& input) {
        return input.role != StepRole::State || axis_named(input, dim.name);
      });
    };
    for (const FreeDim& dim : explorer_.dims()) {
      const std::optional<int64_t> axis = axis_named(*stream_, dim.name);
      if (batch_.empty() && axis && (*axis == 0 || stream_->role != StepRole::Ids) &&
          is_in_all_state(dim))
        batch_ = dim.name;
    }
    if (batch_.empty()) ports_.fixed_rows = rank_of(*stream_) > 1 ? stream_->first.shape()[0] : 1;
  }

  std::optional<int64_t> growing_axis(const StepInput& input) {
    const auto output = std::ranges::find(graph_.output(), input.output, &Info::name);
    const Names before = dim_names(input);
    const Names after = dim_names(*output, rank_of(input));
    const std::optional<HostValues>& outputs = explorer_.plain().probe.outputs;
    const HostValue* seen = outputs ? &outputs->at(output - graph_.output().begin()) : nullptr;
    const Shape& shape = input.first.shape();
    const Shape grown = seen != nullptr && seen->is_tensor() ? seen->tensor().shape() : shape;
    const auto is_free = [&](int64_t axis) {
      return !before[axis].empty() && before[axis] != batch_;
    };
    const auto take = [&](int64_t axis) {
      if (!after[axis].starts_with('(') && after[axis] != before[axis]) totals_.insert(after[axis]);
      return std::optional(axis);
    };
    for (int64_t axis = 0; grown.size() == shape.size() && axis < rank_of(input); ++axis) {
      if (is_free(axis) && grown[axis] > shape[axis]) return take(axis);
    }
    for (int64_t axis = 1; axis < rank_of(input); ++axis) {
      // A merged decoder passes over its cache, and a shared cache keeps its size.
      if (is_free(axis) && !speaks_of(input.name + before[axis], "encoder|cross") &&
          (speaks_of(before[axis], "past") ||
           (ports_.counts_tokens && rank_of(input) == 4 && axis == 2)))
        return take(axis);
    }
    return std::nullopt;
  }

  void find_step() {
    const Names names = dim_names(*stream_);
    ports_.fixed_tokens = 1;
    if (rank_of(*stream_) < 2) return;
    int64_t axis = 1;
    while (axis < rank_of(*stream_) && (names[axis].empty() || names[axis] == batch_)) ++axis;
    if (axis < rank_of(*stream_)) {
      step_ = names[axis];
      ports_.fixed_tokens.reset();
    } else {
      // Attention's own layout has the heads before the tokens.
      axis = rank_of(*stream_) == 4 ? 2 : 1;
      ports_.fixed_tokens = stream_->first.shape()[axis];
    }
    stream_->step_axis = axis;
  }

  // As an encoder's mask does.
  bool counts_context(const StepInput& mask) const {
    const std::string length = dim_names(mask).back();
    const auto has_length = [&](const StepInput& other) {
      return rank_of(other) > 2 && !other.total_axis && !is_mask(other) &&
             axis_named(other, length);
    };
    return speaks_of(mask.name, "encoder") ||
           (length != step_ && !length.starts_with('(') && !totals_.contains(length) &&
            std::ranges::any_of(ports_.inputs, has_length));
  }

  bool follows_tokens(const StepInput& input) const {
    if (!step_.empty())
      return axis_named(input, step_) || (!is_float(input.first.type()) && rank_of(input) > 1 &&
                                          dim_names(input).back().starts_with('('));
    return stream_ != nullptr && stream_->step_axis && rank_of(input) > 0 &&
           (is_float(input.first.type())
                ? rank_of(input) == rank_of(*stream_) &&
                      input.first.shape()[*stream_->step_axis] == ports_.fixed_tokens
                : input.first.shape().back() == ports_.fixed_tokens);
  }

  std::optional<StepRole> role_of_counter(const StepInput& input) const {
    for (const onnx::NodeProto& node : graph_.node()) {
      for (const auto& [operand, role] : kCounters) {
        if (is_operand(node, operand, input.name)) return role;
      }
      if (node.domain().empty() && is_operand(node, {"Attention", 6}, input.name))
        return StepRole::RowLength;
    }
    return std::nullopt;
  }

  StepRole role_of(const StepInput& input) const {
    const DType type = input.first.type();
    if (&input == stream_) return StepRole::Features;
    if (type == DType::Bool && input.first.size() == 1 && rank_of(input) < 2)
      return speaks_of(input.name, "cache|past") ? StepRole::HasPast : StepRole::Context;
    if (stream_ == nullptr || (!stream_->step_axis && stream_->role != StepRole::Ids))
      return is_float(type) && rank_of(input) > 1 ? StepRole::Features : StepRole::Context;
    if (const auto counter = role_of_counter(input)) return *counter;
    const bool spans_total = rank_of(input) > 1 && totals_.contains(dim_names(input).back());
    if (rank_of(input) > 1 && (spans_total || is_mask(input)) && !counts_context(input))
      return rank_of(input) == 2 ? StepRole::Mask : StepRole::Bias;
    if (is_float(type)) return follows_tokens(input) ? StepRole::Features : StepRole::Context;
    if (is_mask(input) || !is_integer(type)) return StepRole::Context;
    const bool is_position = speaks_of(input.name, "pos");
    if (follows_tokens(input) && (rank_of(input) > 1 || is_position)) {
      return is_position || use_of(input).rows.value_or(INT64_MAX) > kMostTokenTypes
                 ? StepRole::Positions
                 : StepRole::TokenTypes;
    }
    return speaks_of(input.name, "pos|past|offset|step") ? StepRole::PastLength : StepRole::Context;
  }

  void place_axes(StepInput& input) const {
    using enum StepRole;
    const int64_t last = rank_of(input) - 1;
    input.batch_axis = axis_named(input, batch_);
    const bool is_by_row = input.role != State && input.role != Context && last >= 0 &&
                           (last > 0 || (input.role != Positions && input.role != Features));
    const bool has_rows =
        is_by_row && (ports_.fixed_rows ? input.first.shape()[0] == ports_.fixed_rows
                                        : dim_names(input)[0].starts_with('('));
    if (!input.batch_axis && has_rows) input.batch_axis = 0;
    if (input.role == Positions || input.role == TokenTypes) input.step_axis = last;
    if (input.role == Bias) input.step_axis = axis_named(input, step_);
    if (input.role == Features && &input != stream_ && stream_->step_axis)
      input.step_axis = step_.empty() ? stream_->step_axis : axis_named(input, step_);
    if ((input.role != Mask && input.role != Bias) || dim_names(input).back().empty()) return;
    const bool covers_step = !ports_.has_growing_state() && dim_names(input).back() == step_;
    (covers_step ? input.step_axis : input.total_axis) = last;
  }

  void find_logits() {
    const std::optional<HostValues>& outputs = explorer_.plain().probe.outputs;
    for (int i = 0; ports_.has(StepRole::Ids) && i < graph_.output_size(); ++i) {
      const Info& output = graph_.output(i);
      const auto& declared = output.type().tensor_type().shape().dim();
      int64_t width = declared.empty() ? 0 : declared.rbegin()->dim_value();
      if (outputs && outputs->at(i).is_tensor() && !outputs->at(i).tensor().shape().empty())
        width =
            is_float(outputs->at(i).tensor().type()) ? outputs->at(i).tensor().shape().back() : 0;
      // A table is often padded to a round size.
      const bool has_vocabulary =
          width > 1 && (speaks_of(output.name(), "logit") ||
                        (2 * width > ports_.vocabulary && width < 2 * ports_.vocabulary));
      if (!has_vocabulary ||
          std::ranges::count(ports_.inputs, output.name(), &StepInput::output) > 0)
        continue;
      ports_.logits = output.name();
      ports_.vocabulary = ports_.vocabulary > 0 ? std::min(ports_.vocabulary, width) : width;
      break;
    }
    ports_.vocabulary = std::max<int64_t>(ports_.vocabulary, 2);
  }

  void find_positions() {
    const auto limit = [&](int64_t rows) {
      ports_.positions = std::min(ports_.positions.value_or(rows), rows);
    };
    for (const StepInput& input : ports_.inputs) {
      if (input.role == StepRole::Positions && use_of(input).rows) limit(*use_of(input).rows);
    }
    std::set<std::string> tables;
    for (const onnx::NodeProto& node : graph_.node()) {
      for (const auto& [op, index] : kTablesOfPositions) {
        if (node.op_type() == op && index < node.input_size()) tables.insert(node.input(index));
      }
    }
    for (const onnx::TensorProto& weight : graph_.initializer()) {
      if (weight.dims_size() == 2 && tables.contains(weight.name())) limit(weight.dims(0));
    }
  }

  // A mask of fixed width, or a number of unknown meaning, may follow some other convention.
  static bool is_understood(const StepInput& input) {
    if (input.role == StepRole::Mask) return input.total_axis || input.step_axis;
    return input.role != StepRole::Bias &&
           (input.role != StepRole::Context || is_float(input.first.type()) || rank_of(input) > 1);
  }

  const onnx::GraphProto& graph_;
  Explorer& explorer_;
  StepPorts ports_{.fixed_tokens = 1};
  StepInput* stream_ = nullptr;
  std::string batch_;
  std::string step_;
  std::set<std::string> totals_;  // The names of the lengths that state grows to.
  bool is_quantized_by_input_;    // Its scales then follow all the tokens of a run.
};

}  // namespace

bool StepPorts::has(StepRole role) const {
  return std::ranges::count(inputs, role, &StepInput::role) > 0;
}

bool StepPorts::has_growing_state() const {
  return std::ranges::any_of(inputs, [](const StepInput& input) {
    return input.role == StepRole::State && input.total_axis;
  });
}

bool StepPorts::takes_padding() const {
  const auto tells_rows_apart = [](const StepInput& input) {
    return input.batch_axis && (input.role == StepRole::LastToken ||
                                (input.role == StepRole::Mask && input.total_axis));
  };
  return !fixed_tokens && std::ranges::any_of(inputs, tells_rows_apart);
}

std::optional<StepPorts> find_step_ports(const Case& test, Explorer& explorer) {
  const auto links = find_state_links(test.model.proto->graph(), explorer.choices().steps);
  const auto is_number = [](const Feed& feed) {
    return feed.value.is_tensor() && feed.value.tensor().type() != DType::String;
  };
  if (links.empty() || !std::ranges::all_of(test.data_sets.front().inputs, is_number))
    return std::nullopt;
  return RoleFinder(test, explorer, links).run();
}

}  // namespace parity
