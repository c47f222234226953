#include "cases/classical_inputs.h"

#include <algorithm>
#include <random>

#include "cases/feature_trace.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

constexpr int64_t kClassicalBatch = 256;
// One value in so many is an unknown category, is missing, or lies exactly on a split.
constexpr size_t kRarity = 16;
constexpr size_t kLongestSentence = 12;

// Uses the generator's bits alone, because the standard distributions differ between libraries.
class Dice {
 public:
  explicit Dice(uint64_t seed) : bits_(seed) {}

  size_t below(size_t count) { return bits_() % count; }
  bool is_rare() { return below(kRarity) == 0; }
  template <class T>
  const T& one_of(const std::vector<T>& items) {
    return items[below(items.size())];
  }
  // Away from both ends, where rounding could cross them.
  double between(double low, double high) {
    return low + (0.1 + 0.8 * std::ldexp(static_cast<double>(bits_() >> 11), -53)) * (high - low);
  }

 private:
  std::mt19937_64 bits_;
};

// How far values go past the outermost landmarks.
double margin_of(const Feature& feature) {
  const std::vector<double>& marks = feature.landmarks;
  if (marks.empty() || marks.front() == marks.back()) return feature.spread;
  return (marks.back() - marks.front()) / 4;
}

// Trees repeat their splits, and a value between two that nearly meet would be a matter of
// rounding.
void keep_distinct(std::vector<double>& marks) {
  std::ranges::sort(marks);
  if (marks.empty()) return;
  const double range = marks.back() - marks.front();
  const auto nearly_meet = [&](double low, double high) {
    return std::abs(high - low) <= 1e-5 * std::max({range, std::abs(low), std::abs(high)});
  };
  marks.erase(std::ranges::unique(marks, nearly_meet).begin(), marks.end());
}

double number_between(double low, double high, const Feature& feature, Dice& dice) {
  const auto margin = [&](double end) {
    return std::max(margin_of(feature), std::abs(end) / 1024);
  };
  if (std::isinf(low)) return dice.between(high - margin(high), high);
  return dice.between(low, std::isinf(high) ? low + margin(low) : high);
}

double draw_number(const Feature& feature, double plain, Dice& dice) {
  if (!feature.categories.empty() && (feature.refuses_unknown || !dice.is_rare()))
    return dice.one_of(feature.categories);
  if (feature.missing && (!std::isnan(*feature.missing) || !feature.spreads_nan) && dice.is_rare())
    return *feature.missing;
  const std::vector<double>& marks = feature.landmarks;
  if (!marks.empty()) {
    const size_t gap = dice.below(marks.size() + 1);
    return number_between(gap > 0 ? marks[gap - 1] : -HUGE_VAL,
                          gap < marks.size() ? marks[gap] : HUGE_VAL, feature, dice);
  }
  const bool is_scaled = feature.centre != 0 || feature.spread != 1;
  return is_scaled ? feature.centre + dice.between(-2, 2) * feature.spread : plain;
}

std::string draw_text(const Feature& feature, const std::string& plain, Dice& dice) {
  if (feature.words.empty() || (!feature.refuses_unknown && dice.is_rare())) return plain;
  // The words of an n-gram follow one another in the list.
  size_t word = dice.below(feature.words.size());
  std::string text = feature.words[word];
  for (size_t more = feature.is_sentence ? dice.below(kLongestSentence) : 0; more > 0; --more) {
    word =
        dice.below(2) == 0 ? dice.below(feature.words.size()) : (word + 1) % feature.words.size();
    text += " " + feature.words[word];
  }
  return text;
}

// One input as rows of features.
struct FeatureTable {
  std::vector<Feature> features;
  DType type = DType::Float32;
  std::vector<double> numbers;
  std::vector<std::string> texts;

  size_t rows() const { return std::max(numbers.size(), texts.size()) / features.size(); }

  void draw(const HostTensor& plain, Dice& dice) {
    type = plain.type();
    if (type == DType::String) {
      texts = plain.strings();
    } else {
      numbers = plain.values<double>();
    }
    for (size_t i = 0; i < texts.size(); ++i)
      texts[i] = draw_text(features[i % features.size()], texts[i], dice);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const double number = draw_number(features[i % features.size()], numbers[i], dice);
      numbers[i] = is_float(type) ? number : std::round(number);
    }
  }

  HostTensor tensor(const Shape& shape) const {
    return type == DType::String ? HostTensor::of_strings(shape, texts)
                                 : HostTensor::of(type, shape, numbers).stored_as(type);
  }
};

// Where a feature must lie for a sample to take some path.
struct Interval {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  std::optional<double> tie;  // A split that the path takes with this very value.

  // As on the way to a leaf that nothing can reach.
  bool is_empty() const { return low > high || (low == high && !tie); }

  double value(const Feature& feature, bool is_whole, Dice& dice) const {
    if (low >= high) return low;
    if (tie && (tie == low || tie == high) && dice.is_rare() &&
        (!is_whole || *tie == std::round(*tie)))
      return *tie;
    const double number = number_between(low, high, feature, dice);
    if (!is_whole) return number;
    const double least = tie == low ? std::ceil(low) : std::floor(low) + 1;
    const double most = tie == high ? std::floor(high) : std::ceil(high) - 1;
    return std::min(std::max(std::round(number), least), std::max(most, least));
  }
};
using Path = std::map<const Feature*, Interval>;

// The ways from the roots of a forest to its leaves.
class LeafPaths {
 public:
  explicit LeafPaths(TracedForest traced)
      : forest_(std::move(traced.forest)),
        columns_(std::move(traced.columns)),
        parents_(forest_.nodes.size(), -1) {
    for (int64_t i = 0; i < std::ssize(parents_); ++i) {
      const ml::TreeNode& node = forest_.nodes[i];
      if (node.test == ml::Test::Leaf) {
        leaves_.push_back(i);
      } else {
        parents_[node.if_true] = parents_[node.if_false] = i;
      }
    }
  }

  size_t count() const { return leaves_.size(); }
  Path to(size_t leaf, Dice& dice) const {
    Path path;
    for (int64_t node = leaves_[leaf]; parents_[node] >= 0; node = parents_[node])
      narrow(path, parents_[node], node, dice);
    return path;
  }

 private:
  void narrow(Path& path, int64_t parent, int64_t child, Dice& dice) const {
    const ml::TreeNode& node = forest_.nodes[parent];
    if (node.feature >= std::ssize(columns_) || columns_[node.feature].feature == nullptr) return;
    const Column& column = columns_[node.feature];
    const auto leads_on = [&](ml::Outcome outcome) {
      return (node.is_true_for(outcome) ? node.if_true : node.if_false) == child;
    };
    bool may_be_less = leads_on(ml::Outcome::Less);
    bool may_be_greater = leads_on(ml::Outcome::Greater);
    if (column.scale < 0) std::swap(may_be_less, may_be_greater);
    const bool has_members = node.test == ml::Test::Member && !forest_.members.at(parent).empty();
    const double split =
        column.in_input_units(has_members ? dice.one_of(forest_.members.at(parent)) : node.split);
    if ((may_be_less && may_be_greater) || !(std::abs(split) < kLargestLandmark)) return;
    Interval& interval = path[column.feature];
    if (!may_be_less) interval.low = std::max(interval.low, split);
    if (!may_be_greater) interval.high = std::min(interval.high, split);
    // Arithmetic or narrower storage on the way would turn a tie into a matter of rounding.
    const bool is_exact =
        column.scale == 1 && column.offset == 0 && static_cast<float>(split) == split;
    if (is_exact && !interval.tie && leads_on(ml::Outcome::Equal)) interval.tie = split;
  }

  ml::Forest forest_;
  Columns columns_;
  Ints parents_;
  Ints leaves_;
};

const onnx::NodeProto* reader_of(const onnx::GraphProto& graph, const std::string& name) {
  const auto reads = [&](const auto& node) {
    return node.input_size() == 1 && node.input(0) == name;
  };
  const auto reader = std::ranges::find_if(graph.node(), reads);
  return reader == graph.node().end() ? nullptr : &*reader;
}

// The keys that a map's reader knows, in its order. Empty where it does not say.
std::optional<HostTensor> keys_read_from(const onnx::GraphProto& graph, const std::string& name,
                                         const HostTensor& plain) {
  const onnx::NodeProto* reader = reader_of(graph, name);
  if (reader == nullptr) return std::nullopt;
  if (plain.type() == DType::String) {
    const auto* words = find_attribute(*reader, "string_vocabulary");
    if (words == nullptr || words->strings().empty()) return std::nullopt;
    return HostTensor::of_strings({words->strings_size()},
                                  {words->strings().begin(), words->strings().end()});
  }
  Ints numbers;
  if (const auto* own = find_attribute(*reader, "int64_vocabulary"))
    numbers.assign(own->ints().begin(), own->ints().end());
  if (const auto* form = find_attribute(*reader, "map_form");
      form != nullptr && form->s() == "SPARSE") {
    const auto* length = find_attribute(*reader, "max_map");
    numbers =
        axis_range(0, std::clamp<int64_t>(length != nullptr ? length->i() : 1, 0, plain.size()));
  }
  if (numbers.empty()) return std::nullopt;
  return HostTensor::of(DType::Int64, {std::ssize(numbers)}, numbers);
}

// A map is one row, with a value for every key that its reader knows.
HostTensor row_for_keys(const HostTensor& plain, int64_t count) {
  Ints positions = axis_range(0, count);
  for (int64_t& position : positions) position %= plain.size();
  return elements_at(plain, positions).with_shape({1, count});
}

// Leaves out the keys that repeat.
HostValue map_of_row(const HostTensor& keys, const HostTensor& row, bool has_gaps, Dice& dice) {
  Ints kept;
  for (const int64_t position : ascending_order(keys)) {
    if (kept.empty() ||
        (compare_keys(keys, kept.back(), keys, position) != 0 && !(has_gaps && dice.below(4) == 0)))
      kept.push_back(position);
  }
  return HostValue::of_map(elements_at(keys, kept), elements_at(row, kept));
}

class Aimer {
 public:
  Aimer(const Model& model, const std::set<std::string>& drawn, const Feeds& feeds) {
    const onnx::GraphProto& graph = model.proto->graph();
    std::map<std::string, Columns> inputs;
    for (const auto& [name, value] : feeds) {
      if (auto keys =
              value.is_map() ? keys_read_from(graph, name, value.entries().keys) : std::nullopt)
        keys_.emplace(name, std::move(*keys));
      const int64_t width = width_of(graph, name, value);
      inputs[name].resize(width);
      if (width == 0 || !drawn.contains(name)) continue;
      std::vector<Feature>& features = tables_[name].features;
      features.resize(width);
      for (int64_t i = 0; i < width; ++i) {
        inputs[name][i].feature = &features[i];
      }
    }
    for (TracedForest& forest : trace_features(model, std::move(inputs))) {
      leaf_count_ += forests_.emplace_back(std::move(forest)).count();
    }
    for (auto& [name, table] : tables_) {
      for (Feature& feature : table.features) keep_distinct(feature.landmarks);
    }
  }

  // With `has_gaps`, maps lack some keys, and a missing value may turn a row off its path.
  void aim(Feeds& feeds, bool has_gaps, Dice& dice) {
    size_t rows = 0;
    for (const auto& [name, value] : feeds) {
      if (!tables_.contains(name)) continue;
      FeatureTable& table = tables_.at(name);
      table.draw(value.is_map() ? row_for_keys(value.entries().values, keys_.at(name).size())
                                : value.tensor(),
                 dice);
      rows = std::max(rows, table.rows());
    }
    // Evenly spaced, the rows reach every leaf unless there are more leaves than rows.
    const size_t first = leaf_count_ > 0 ? dice.below(leaf_count_) : 0;
    Ints order = axis_range(0, static_cast<int64_t>(rows));
    for (size_t i = 0; i < rows && leaf_count_ > 0; ++i) {
      std::swap(order[i], order[i + dice.below(rows - i)]);
      send_to_leaf(order[i], (first + i * leaf_count_ / rows) % leaf_count_, has_gaps, dice);
    }
    for (auto& [name, value] : feeds) {
      if (!tables_.contains(name)) continue;
      const FeatureTable& table = tables_.at(name);
      value = value.is_map()
                  ? map_of_row(keys_.at(name), table.tensor(keys_.at(name).shape()), has_gaps, dice)
                  : table.tensor(value.tensor().shape());
    }
  }

 private:
  // A vector is one sample if the model fixes its length, and otherwise one feature.
  int64_t width_of(const onnx::GraphProto& graph, const std::string& name,
                   const HostValue& value) const {
    if (keys_.contains(name)) return keys_.at(name).size();
    if (!value.is_tensor() || value.tensor().size() == 0) return 0;
    const Shape& shape = value.tensor().shape();
    const auto& dims = std::ranges::find(graph.input(), name, &onnx::ValueInfoProto::name)
                           ->type()
                           .tensor_type()
                           .shape()
                           .dim();
    const bool is_one_sample = shape.empty() || (dims.size() == 1 && dims[0].has_dim_value());
    return is_one_sample ? value.tensor().size() : value.tensor().size() / shape.front();
  }

  void send_to_leaf(size_t row, size_t leaf, bool has_gaps, Dice& dice) {
    auto forest = forests_.begin();
    for (; leaf >= forest->count(); ++forest) leaf -= forest->count();
    // In the order of the inputs, since that of addresses would not repeat.
    const Path path = forest->to(leaf, dice);
    for (auto& [name, table] : tables_) {
      if (table.numbers.empty() || row >= table.rows()) continue;
      const Feature* const first = table.features.data();
      const auto end = path.lower_bound(first + table.features.size());
      for (auto step = path.lower_bound(first); step != end; ++step) {
        const auto& [feature, interval] = *step;
        double& number = table.numbers[row * table.features.size() + (feature - first)];
        const bool is_missing = std::isnan(number) || number == feature->missing;
        if (feature->refuses_unknown || (has_gaps && is_missing) || interval.is_empty()) continue;
        number = interval.value(*feature, !is_float(table.type), dice);
      }
    }
  }

  std::map<std::string, FeatureTable> tables_;
  std::map<std::string, HostTensor> keys_;  // Of the inputs that are maps.
  std::vector<LeafPaths> forests_;
  size_t leaf_count_ = 0;
};

bool is_classical(const onnx::GraphProto& graph) {
  return std::ranges::any_of(graph.node(), [](const onnx::NodeProto& node) {
    return node.domain() == "ai.onnx.ml" || qualified_op(node) == "TfIdfVectorizer";
  });
}

}  // namespace

void settle_classical_batch(const onnx::GraphProto& graph, const Feeds& given, Dims& dims) {
  if (!is_classical(graph)) return;
  int64_t rows = kClassicalBatch;
  std::set<std::string> names{kUnnamedBatch};
  for (const auto& input : graph.input()) {
    const auto& declared = input.type().tensor_type().shape().dim();
    if (declared.size() < 2 || (declared[0].has_dim_value() && declared[0].dim_value() >= 0))
      continue;
    const std::string& name = declared[0].dim_param();
    if (!name.empty()) names.insert(name);
    const auto feed = std::ranges::find(given, input.name(), &Feed::name);
    if (dims.contains(name)) rows = dims.at(name);
    if (feed != given.end()) rows = feed->value.tensor().shape().at(0);
  }
  for (const std::string& name : names) dims.try_emplace(name, rows);
}

void aim_at_classical_ops(const Model& model, const InputChoices& choices,
                          std::vector<DataSet>& data_sets) {
  if (!is_classical(model.proto->graph())) return;
  std::set<std::string> drawn;
  for (const std::string& name : data_sets.front().seeded_inputs) {
    const auto draws_it = [&](const DataSet& data) {
      return std::ranges::count(data.seeded_inputs, name) > 0;
    };
    if (!choices.inputs.contains(name) && std::ranges::all_of(data_sets, draws_it))
      drawn.insert(name);
  }
  if (drawn.empty()) return;
  Aimer aimer(model, drawn, data_sets.front().inputs);
  Dice dice(1);
  for (DataSet& data : data_sets) aimer.aim(data.inputs, &data != data_sets.data(), dice);
}

}  // namespace parity
