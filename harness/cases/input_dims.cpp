#include "cases/input_dims.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "cases/input_ranges.h"
#include "cases/signature.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

using Info = onnx::ValueInfoProto;

const auto& dims_of(const Info& port) { return port.type().tensor_type().shape().dim(); }
bool is_fixed(const onnx::TensorShapeProto::Dimension& dim) {
  return dim.has_dim_value() && dim.dim_value() >= 0;
}
bool is_sum(const std::string& name) { return name.find('+') != std::string::npos; }
bool mentions(const std::string& name, const char* word) {
  return name.find(word) != std::string::npos;
}
bool has_dim(const Info& port, const std::string& name) {
  return std::ranges::any_of(dims_of(port),
                             [&](const auto& dim) { return dim.dim_param() == name; });
}
int64_t default_size(int axis, int rank) {
  return axis == 0 && rank > 1 ? kDefaultBatch : kDefaultSize;
}

std::vector<std::string> terms_of(std::string_view sum) {
  static const RE2 term(R"(([^+\s](?:[^+]*[^+\s])?))");
  std::vector<std::string> terms;
  for (std::string found; RE2::FindAndConsume(&sum, term, &found);) terms.push_back(found);
  return terms;
}

std::optional<int64_t> number_in(const std::string& term) {
  int32_t number = 0;
  return RE2::FullMatch(term, R"((\d+))", &number) ? std::optional<int64_t>(number) : std::nullopt;
}

// A term may be short for a dimension, as `past` is for `past_length`.
std::optional<int64_t> size_of_sum(const std::string& sum, const Dims& dims) {
  int64_t total = 0;
  for (const std::string& term : terms_of(sum)) {
    const auto named = std::ranges::find_if(
        dims, [&](const auto& dim) { return dim.first.starts_with(term) && !is_sum(dim.first); });
    const auto size = named != dims.end() ? named->second : number_in(term);
    if (!size || __builtin_add_overflow(total, *size, &total)) return std::nullopt;
  }
  return total;
}

// The names of the one axis along which an input comes back longer, as a cache does.
std::optional<std::pair<std::string, std::string>> growth(const Info& input, const Info& output) {
  const auto& before = dims_of(input);
  const auto& after = dims_of(output);
  if (before.size() < 3 || before.size() != after.size()) return std::nullopt;
  std::vector<int> changed;
  for (int axis = 0; axis < before.size(); ++axis) {
    if (before[axis].dim_param() != after[axis].dim_param() ||
        before[axis].dim_value() != after[axis].dim_value())
      changed.push_back(axis);
  }
  if (changed.size() != 1 || before[changed[0]].dim_param().empty() ||
      after[changed[0]].dim_param().empty())
    return std::nullopt;
  return {{before[changed[0]].dim_param(), after[changed[0]].dim_param()}};
}

class CacheFinder {
 public:
  explicit CacheFinder(const onnx::GraphProto& graph)
      : graph_(graph), inputs_(required_inputs(graph)) {}

  std::optional<KvCache> find() {
    find_past();
    if (cache_.past.empty()) return std::nullopt;
    std::erase_if(inputs_, [&](const Info* input) {
      return dims_of(*input).size() < 2 || has_dim(*input, cache_.past);
    });
    for (const Info* input : inputs_) {
      const std::string& last = dims_of(*input).rbegin()->dim_param();
      if (!last.empty() && (last == grown_ || is_sum(last) || mentions(last, "total")))
        cache_.total = last;
    }
    find_tokens();
    if (cache_.tokens != nullptr && cache_.total.empty()) find_unnamed_total();
    return cache_.tokens != nullptr && !cache_.total.empty() ? std::optional(cache_) : std::nullopt;
  }

 private:
  void find_past() {
    for (const Info* input : inputs_) {
      for (const Info& output : graph_.output()) {
        const auto names = growth(*input, output);
        if (!names) continue;
        std::tie(cache_.past, grown_) = *names;
        return;
      }
    }
    for (const Info* input : inputs_) {
      for (const auto& dim : dims_of(*input)) {
        if (mentions(dim.dim_param(), "past") && !is_sum(dim.dim_param()))
          cache_.past = dim.dim_param();
      }
    }
  }

  // The first input that indexes a table, or else the first.
  void find_tokens() {
    for (const Info* input : inputs_ | std::views::reverse) {
      if (!cache_.total.empty() && has_dim(*input, cache_.total)) continue;
      if (cache_.tokens == nullptr || is_index(graph_, *input) || !is_index(graph_, *cache_.tokens))
        cache_.tokens = input;
    }
  }

  // A mask with a length of its own. Beside an encoder's states, that is the encoder's length.
  void find_unnamed_total() {
    const std::string& step = dims_of(*cache_.tokens)[1].dim_param();
    std::set<std::string> others;
    for (const Info* input : inputs_) {
      const std::string& length = dims_of(*input)[1].dim_param();
      if (dims_of(*input).size() > 2 && input != cache_.tokens) return;
      if (!length.empty() && length != step) others.insert(length);
    }
    if (others.size() == 1) cache_.total = *others.begin();
  }

  const onnx::GraphProto& graph_;
  std::vector<const Info*> inputs_;
  KvCache cache_;
  std::string grown_;
};

// Exporters call the total `past + 1` whatever the number of new tokens, so it is worked out here.
void settle_cache(const KvCache& cache, Dims& dims) {
  const auto& step = dims_of(*cache.tokens)[1];
  const int64_t usual =
      is_sum(cache.total) ? number_in(terms_of(cache.total + "+0")[1]).value_or(0) : 0;
  int64_t tokens = is_fixed(step) ? step.dim_value() : kDefaultSize;
  if (!step.dim_param().empty()) {
    const bool follows = dims.contains(cache.total) && dims.contains(cache.past);
    if (usual > 0) tokens = usual;
    if (follows) tokens = std::max<int64_t>(dims[cache.total] - dims[cache.past], 1);
    tokens = dims.try_emplace(step.dim_param(), tokens).first->second;
  }
  if (dims.contains(cache.total))
    dims.try_emplace(cache.past, std::max<int64_t>(dims[cache.total] - tokens, 0));
  const int64_t past = dims.try_emplace(cache.past, kDefaultSize).first->second;
  dims.try_emplace(cache.total, element_count({past}) + element_count({tokens}));
}

// Weights fix the channels of a convolution's input, and the columns of a product's.
void settle_by_weights(const onnx::GraphProto& graph, const Info& input, Dims& dims) {
  const int rank = dims_of(input).size();
  std::set<std::string> copies{input.name()};
  for (const auto& node : graph.node()) {
    if (node.input_size() == 0 || !copies.contains(node.input(0))) continue;
    const std::string& op = node.op_type();
    if (op == "Cast" || op == "Identity") copies.insert(node.output().begin(), node.output().end());
    if (node.input_size() < 2 || rank < 2) continue;
    const auto weight =
        std::ranges::find(graph.initializer(), node.input(1), &onnx::TensorProto::name);
    if (weight == graph.initializer().end()) continue;
    if (op.ends_with("Conv") && weight->dims_size() == rank) {
      const auto* groups = find_attribute(node, "group");
      dims.try_emplace(dims_of(input)[1].dim_param(),
                       element_count({weight->dims(1), groups != nullptr ? groups->i() : 1}));
    }
    if (op == "MatMul" && weight->dims_size() == 2)
      dims.try_emplace(dims_of(input)[rank - 1].dim_param(), weight->dims(0));
  }
}

}  // namespace

std::optional<KvCache> find_kv_cache(const onnx::GraphProto& graph) {
  return CacheFinder(graph).find();
}

Dims settle_dims(const onnx::GraphProto& graph, Dims given) {
  Dims dims = std::move(given);
  std::vector<const Info*> inputs = required_inputs(graph);
  std::erase_if(inputs,
                [](const Info* input) { return std::ranges::all_of(dims_of(*input), is_fixed); });
  if (inputs.empty()) return dims;
  if (const auto cache = find_kv_cache(graph)) settle_cache(*cache, dims);
  for (const Info* input : inputs) settle_by_weights(graph, *input, dims);
  dims.erase("");
  // A list of lengths does not show that its one axis is the batch.
  std::ranges::stable_partition(inputs,
                                [](const Info* input) { return dims_of(*input).size() > 1; });
  for (const bool takes_sums : {false, true}) {
    for (const Info* input : inputs) {
      for (int axis = 0; const auto& dim : dims_of(*input)) {
        const int64_t usual = default_size(axis++, dims_of(*input).size());
        const std::string& name = dim.dim_param();
        if (name.empty() || is_sum(name) != takes_sums) continue;
        dims.try_emplace(name, takes_sums ? size_of_sum(name, dims).value_or(usual) : usual);
      }
    }
  }
  return dims;
}

Dims dims_set_by_weights(const onnx::GraphProto& graph) {
  Dims dims;
  for (const Info* input : required_inputs(graph)) settle_by_weights(graph, *input, dims);
  dims.erase("");
  return dims;
}

std::set<std::string> dependent_dims(const onnx::GraphProto& graph) {
  std::set<std::string> names;
  if (const auto cache = find_kv_cache(graph)) names.insert(cache->total);
  for (const Info* input : required_inputs(graph)) {
    for (const auto& dim : dims_of(*input)) {
      if (is_sum(dim.dim_param())) names.insert(dim.dim_param());
    }
  }
  return names;
}

std::string dim_name(const onnx::TensorShapeProto& shape, int axis) {
  const auto& dim = shape.dim(axis);
  if (is_fixed(dim)) return "";
  if (!dim.dim_param().empty()) return dim.dim_param();
  return shape.dim_size() == 1 ? "(length)" : axis == 0 ? kUnnamedBatch : str("(axis ", axis, ")");
}

Shape input_shape(const onnx::TensorShapeProto& declared, const Dims& dims) {
  Shape shape;
  for (int axis = 0; axis < declared.dim_size(); ++axis) {
    const auto& dim = declared.dim(axis);
    const auto named = dims.find(dim_name(declared, axis));
    const int64_t usual = default_size(axis, declared.dim_size());
    shape.push_back(is_fixed(dim) ? dim.dim_value() : named != dims.end() ? named->second : usual);
  }
  return shape;
}

Shape input_shape(const Info& input, const Dims& dims) {
  return input_shape(input.type().tensor_type().shape(), dims);
}

}  // namespace parity
