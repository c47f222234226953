#include <algorithm>
#include <map>
#include <unordered_map>

#include "ops/list_attribute.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// Turning raw inputs into the features of a classical model.
namespace parity {
namespace {

using Keys = std::vector<std::string>;

// Each n-gram of the pool, with its position in the result.
std::map<Keys, int64_t> ngram_pool(Call& call) {
  const std::optional<HostTensor> list = list_attribute(call, {"", "pool_int64s", "pool_strings"});
  require(list && (list->type() == DType::String) == (call.input(0).type() == DType::String),
          "there is no pool for input of type ", call.input(0).type());
  const Keys pool = lookup_keys(*list);
  const auto& positions = call.get<Ints>("ngram_indexes");
  const Ints bounds = join({call.get<Ints>("ngram_counts"), {std::ssize(pool)}});
  require(std::ranges::is_sorted(bounds) && bounds.front() >= 0, "ngram_counts ",
          call.get<Ints>("ngram_counts"), " do not fit a pool of ", pool.size());

  std::map<Keys, int64_t> ngrams;
  auto position = positions.begin();
  for (int64_t length = 1; length < std::ssize(bounds); ++length) {
    const int64_t count = exact_share(bounds[length] - bounds[length - 1], length, "pool items");
    for (int64_t i = 0; i < count; ++i, ++position) {
      require(position != positions.end() && *position >= 0, "ngram_indexes ", positions,
              " do not place every n-gram");
      const auto first = pool.begin() + bounds[length - 1] + i * length;
      ngrams[Keys(first, first + length)] = *position;
    }
  }
  return ngrams;
}

struct NgramLimits {
  int64_t shortest;
  int64_t longest;
  int64_t most_skips;
};

void count_ngrams(std::span<const std::string> row, const std::map<Keys, int64_t>& pool,
                  const NgramLimits& limits, std::span<float> counts) {
  const int64_t size = std::ssize(row);
  for (int64_t skips = 0; skips <= std::min(limits.most_skips, size); ++skips) {
    // A single item has no gaps, so it counts once, whatever the skips.
    const int64_t shortest = skips > 0 ? std::max<int64_t>(limits.shortest, 2) : limits.shortest;
    for (int64_t start = 0; start < size; ++start) {
      Keys ngram;
      for (int64_t i = start; i < size && std::ssize(ngram) < limits.longest; i += skips + 1) {
        ngram.push_back(row[i]);
        const auto found = pool.find(ngram);
        if (std::ssize(ngram) >= shortest && found != pool.end()) ++counts[found->second];
      }
    }
  }
}

enum class Weighting : uint8_t { Tf, Idf, TfIdf };

Tensor tf_idf_vectorizer_op(Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() == 1 || x.rank() == 2, "shape ", x.shape(), " is neither [C] nor [N, C]");
  const auto mode = call.choice<Weighting>(
      "mode", {{"TF", Weighting::Tf}, {"IDF", Weighting::Idf}, {"TFIDF", Weighting::TfIdf}});
  const NgramLimits limits{positive_attribute(call, "min_gram_length"),
                           positive_attribute(call, "max_gram_length"),
                           call.get<int64_t>("max_skip_count")};
  require(limits.most_skips >= 0, "max_skip_count ", limits.most_skips, " is negative");
  const std::map<Keys, int64_t> pool = ngram_pool(call);
  const int64_t width =
      element_count({std::ranges::max(join({call.get<Ints>("ngram_indexes"), {0}}))}) + 1;

  const Keys items = lookup_keys(to_host(x));
  const HostTensor counts(DType::Float32, DType::Float32, with_dim(x.shape(), -1, width));
  for (int64_t row = 0; row * width < counts.size(); ++row) {
    count_ngrams(std::span(items).subspan(row * x.dim(-1), x.dim(-1)), pool, limits,
                 counts.elements<float>().subspan(row * width));
  }
  Tensor y = from_host(call.workspace(), counts);
  if (mode == Weighting::Idf) y = minimum(y, 1);
  const std::optional<HostTensor> weights = list_attribute(call, {"weights", "", ""});
  if (mode == Weighting::Tf || !weights) return y;
  return y * fit_axis(Tensor(call.workspace(), *weights), 0, width, 1);
}

struct Mapping {
  HostTensor keys;
  HostTensor values;
};

HostTensor label_list(Call& call, const std::string& prefix) {
  if (call.has(prefix + "_tensor")) return call.get<HostTensor>(prefix + "_tensor");
  const auto list =
      list_attribute(call, {prefix + "_floats", prefix + "_int64s", prefix + "_strings"});
  require<Invalid>(list.has_value(), "no attribute gives the ", prefix);
  return *list;
}

// Version 1 maps between strings and their positions in a list, whichever way the input says.
Mapping label_mapping(Call& call) {
  if (call.version() > 1) return {label_list(call, "keys"), label_list(call, "values")};
  const HostTensor classes = label_list(call, "classes");
  const HostTensor numbers =
      HostTensor::of(DType::Int64, classes.shape(), axis_range(0, classes.size()));
  return call.input(0).type() == DType::String ? Mapping{classes, numbers}
                                               : Mapping{numbers, classes};
}

Tensor default_label(Call& call, DType type) {
  const auto text = call.get<std::string>("default_string");
  const auto whole = call.get<int64_t>("default_int64");
  const double real = call.get("default_float", -0.0);
  if (call.has("default_tensor")) return {call.workspace(), call.get<HostTensor>("default_tensor")};
  if (type == DType::String) return {call.workspace(), HostTensor::of_strings({}, {text})};
  return scalar(call.workspace(), type, is_float(type) ? Scalar(real) : Scalar(whole));
}

Tensor label_encoder_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto [keys, values] = label_mapping(call);
  require(keys.type() == x.type(), "keys of ", keys.type(), " do not fit input of ", x.type());
  require(keys.size() == values.size(), keys.size(), " keys do not fit ", values.size(), " values");
  std::unordered_map<std::string, int64_t> position_of;
  int64_t next = 0;
  for (const std::string& key : lookup_keys(keys)) position_of[key] = next++;

  Ints positions;
  for (const std::string& key : lookup_keys(to_host(x))) {
    const auto found = position_of.find(key);
    positions.push_back(found == position_of.end() ? values.size() : found->second);
  }
  const Tensor labels = concat(
      {flatten(Tensor(call.workspace(), values)), reshape(default_label(call, values.type()), {1})},
      0);
  return take(labels,
              from_host(call.workspace(), HostTensor::of(DType::Int64, x.shape(), positions)), 0);
}

// A vector counts as one row.
Tensor array_feature_extractor_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 1);
  check_range(call.input(1), 0, x.dim(-1) - 1, "index");
  return take(x.rank() == 1 ? unsqueeze(x, {0}) : x, flatten(call.input(1)), -1);
}

Tensor binarizer_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto threshold = call.get<double>("threshold");
  return cast(x > (is_float(x.type()) ? threshold : std::floor(threshold)), x.type());
}

const OpFamily kFeatures{
    {"TfIdfVectorizer", tf_idf_vectorizer_op},
    {"ai.onnx.ml.LabelEncoder", label_encoder_op},
    {"ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor_op},
    {"ai.onnx.ml.Binarizer", binarizer_op},
};

}  // namespace
}  // namespace parity
