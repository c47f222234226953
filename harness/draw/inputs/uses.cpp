#include "draw/inputs/uses.h"

#include <cstring>
#include <numeric>

#include "judge/elements/closeness.h"

namespace parity {
namespace {

// Exporters hide a score by adding -10,000 or less to it.
constexpr double kHighestHiddenScore = -1000;
constexpr int64_t kMostRows = INT32_MAX;
// Larger integers are data, such as quantised weights.
constexpr int64_t kMostWatchedElements = 1 << 20;
constexpr size_t kMostDifferentRows = 4;

using Operand = std::pair<const Node*, size_t>;

HostTensor filled_like(const HostTensor& x, double value) {
  return HostTensor::of(x.type(), x.shape(), std::vector<double>(x.size(), value))
      .stored_as(x.type());
}

bool is_attention(const Node& node, const Values& inputs) {
  if (node.ref.op.ends_with("Attention")) return true;
  return node.ref.op.ends_with("Softmax") && inputs[0].is_tensor() && inputs[0].tensor().rank() > 2;
}

// The operands that could show a use, on each node's first run.
class OperandLog : public Observer {
 public:
  void before_node(const Site& site, const Values& inputs) override {
    const Node& node = site.node;
    if (!seen_.insert(&node).second) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].is_tensor()) continue;
      const Tensor& x = inputs[i].tensor();
      const bool may_tell =
          !is_float(x.type()) || is_attention(node, inputs) || is_gate(node, inputs, i);
      if (may_tell && x.type() != DType::String && x.size() > 0 &&
          (x.size() <= kMostWatchedElements || is_float(x.type())))
        see(site, inputs, i, snapshot(x).tensor());
    }
  }

  std::map<Operand, HostTensor> operands;

 protected:
  // Whether the operand is spread over rows of floats, which it can switch off.
  static bool is_gate(const Node& node, const Values& inputs, size_t i) {
    if (node.ref.op != "Mul" && (node.ref.op != "Where" || i > 0)) return false;
    return inputs[i].tensor().rank() > 1 && std::ranges::any_of(inputs, [&](const Value& other) {
             return other.is_tensor() && is_float(other.tensor().type()) &&
                    other.tensor().rank() > 2 && other.tensor().size() > inputs[i].tensor().size();
           });
  }

  virtual void see(const Site& site, const Values& /*inputs*/, size_t i, const HostTensor& x) {
    operands.emplace(Operand{&site.node, i}, x);
  }

 private:
  std::unordered_set<const Node*> seen_;
};

// Holds a run with one input zero against the run with it one.
class UseFinder final : public OperandLog {
 public:
  UseFinder(const Walker& walker, const OperandLog& with_ones, const HostTensor& input)
      : walker_(walker), with_ones_(with_ones), input_(input) {}

  InputUse use;
  std::optional<HostTensor> table;

 private:
  void see(const Site& site, const Values& inputs, size_t i, const HostTensor& at_zero) override {
    const Node& node = site.node;
    const auto found = with_ones_.operands.find({&node, i});
    if (found == with_ones_.operands.end()) return;
    if (found->second.shape() != at_zero.shape()) {
      use.decides_shapes = true;
      return;
    }
    const auto zero_bytes = at_zero.bytes();
    if (at_zero.storage() == found->second.storage() &&
        std::memcmp(zero_bytes.data(), found->second.bytes().data(), zero_bytes.size()) == 0)
      return;
    bool has_changed = false;
    bool moves_by_one = true;
    bool is_switched_off = true;
    bool hides_scores = false;
    for_each_pair(at_zero, found->second, [&](int64_t /*position*/, double zero, double one) {
      has_changed |= zero != one;
      moves_by_one &= one - zero == 1;
      is_switched_off &= zero * one == 0 && zero + one == 1;
      hides_scores |= zero <= kHighestHiddenScore && one > kHighestHiddenScore;
    });
    if (!has_changed) return;
    const bool is_number = is_float(at_zero.type());
    if (node.traits().shaping_inputs.contains(static_cast<int>(i))) {
      use.decides_shapes = true;
    } else if (is_attention(node, inputs)) {
      use.hides_tokens |= is_number ? hides_scores : i > 0;
    } else if (is_integer(at_zero.type()) && moves_by_one && may_look_up(node, inputs, i)) {
      find_rows(site, inputs, i, at_zero);
    }
    use.is_mask |= use.hides_tokens || (is_switched_off && is_gate(node, inputs, i));
  }

  bool may_look_up(const Node& node, const Values& inputs, size_t i) const {
    const auto is_table = [&](const Value& other) {
      return &other != &inputs[i] && other.is_tensor() && other.tensor().rank() > 0 &&
             (is_float(other.tensor().type()) || (node.traits().data == DataFlow::Moved && i > 0));
    };
    return is_integer(input_.type()) && node.op != nullptr &&
           (node.traits().index_inputs.contains(static_cast<int>(i)) ||
            std::ranges::any_of(inputs, is_table));
  }

  // The node alone, with ever larger indices. A table's own sizes are the likeliest ends.
  void find_rows(const Site& site, const Values& inputs, size_t i, const HostTensor& at_zero) {
    const Node& node = site.node;
    std::vector<CutInput> operands;
    std::vector<Shape> shapes{{static_cast<int64_t>(i)}};
    for (const auto& input : inputs) {
      if (input.is_tensor()) shapes.push_back(input.tensor().shape());
    }
    if (!tried_.emplace(node.ref.op, shapes).second) return;
    for (const std::string& name : names_read_by(*node.proto)) {
      if (!name.empty()) operands.push_back({name, snapshot(site.frame.find(name))});
    }
    Part alone = walker_.cut_out({&node}, operands, {});
    alone.expose(node.outputs[0]);
    Walker walker(alone);
    const Ints offsets = at_zero.values<int64_t>();
    const int64_t offset = std::ranges::max(offsets);
    const auto takes = [&](int64_t index) {
      Ints moved = offsets;
      for (int64_t& own : moved) own += index;
      std::ranges::find(alone.feeds, node.inputs[i], &Feed::name)->value =
          HostTensor::of(at_zero.type(), at_zero.shape(), moved).stored_as(at_zero.type());
      try {
        walker.walk(alone.feeds);
        return true;
      } catch (const Error&) {
        return false;
      }
    };
    int64_t taken = 0;
    auto refused = static_cast<int64_t>(std::min<uint64_t>(integer_max(input_.type()), kMostRows));
    if (!takes(0)) return;
    if (takes(refused)) {
      if (node.traits().index_inputs.contains(static_cast<int>(i)) &&
          bit_width(input_.type()) <= 16)
        use.rows = std::min(use.rows.value_or(INT64_MAX), refused + 1);
      return;
    }
    const auto narrow = [&](int64_t index) {
      if (taken < index && index < refused) (takes(index) ? taken : refused) = index;
    };
    for (const CutInput& operand : operands) {
      if (!operand.value.is_tensor() || operand.value.tensor().shape().empty()) continue;
      narrow(operand.value.tensor().shape()[0] - offset - 1);
      narrow(operand.value.tensor().shape()[0] - offset);
    }
    while (refused - taken > 1) narrow(std::midpoint(taken, refused));
    if (use.rows && *use.rows <= refused) return;
    use.rows = refused;
    table.reset();
    for (const CutInput& operand : operands) {
      const bool is_table = operand.value.is_tensor() && operand.name != node.inputs[i] &&
                            operand.value.tensor().shape().size() == 2 &&
                            operand.value.tensor().shape()[0] == refused;
      if (is_table && !table) table = operand.value.tensor();
    }
  }

  const Walker& walker_;
  const OperandLog& with_ones_;
  const HostTensor& input_;
  std::set<std::pair<std::string, std::vector<Shape>>> tried_;
};

}  // namespace

MeasuredUses measure_uses(Prober& prober, const Feeds& feeds, const Names& inputs) {
  MeasuredUses measured;
  if (inputs.empty()) return measured;
  Feeds ones = feeds;
  for (Feed& feed : ones) {
    if (std::ranges::count(inputs, feed.name) > 0) feed.value = filled_like(feed.value.tensor(), 1);
  }
  OperandLog with_ones;
  prober.watch(ones, with_ones);
  for (const std::string& name : inputs) {
    Feeds changed = ones;
    HostValue& value = std::ranges::find(changed, name, &Feed::name)->value;
    const HostTensor zeros = filled_like(value.tensor(), 0);
    value = zeros;
    UseFinder finder(prober.walker(), with_ones, zeros);
    prober.watch(changed, finder);
    InputUse& use = measured.uses[name] = finder.use;
    // Some models make their mask from the ids, by comparing them with that of padding.
    if (use.rows || zeros.shape().size() < 2) use.is_mask = use.hides_tokens = false;
    if (finder.table) measured.tables.emplace(name, *finder.table);
  }
  return measured;
}

Ints most_different_rows(const HostTensor& a, const HostTensor& b) {
  if (a.shape() != b.shape() || a.size() == 0 || a.type() == DType::String ||
      b.type() == DType::String)
    return {};
  const auto count = static_cast<double>(a.size());
  double sum_a = 0;
  double sum_b = 0;
  double squares = 0;
  double products = 0;
  for_each_pair(a, b, [&](int64_t /*position*/, double x, double y) {
    sum_a += x;
    sum_b += y;
    squares += x * x;
    products += x * y;
  });
  const double slope = (products - sum_a * sum_b / count) / (squares - sum_a * sum_a / count);
  const double offset = (sum_b - slope * sum_a) / count;
  if (!std::isfinite(slope)) return {};
  const int64_t width = a.shape()[1];
  std::vector<double> gaps(a.shape()[0]);
  for_each_pair(a, b, [&](int64_t position, double x, double y) {
    gaps[position / width] += (y - slope * x - offset) * (y - slope * x - offset);
  });
  Ints rows = axis_range(0, std::ssize(gaps));
  const auto end = rows.begin() + std::min<int64_t>(kMostDifferentRows, std::ssize(rows));
  std::ranges::partial_sort(rows, end, std::greater(),
                            [&](int64_t row) { return std::pair(gaps[row], row); });
  return {rows.begin(), end};
}

}  // namespace parity
