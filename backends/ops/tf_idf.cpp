#include <algorithm>
#include <map>

#include "ops/list_attribute.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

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

// `weights` follows the pool. This puts each where its n-gram is counted.
HostTensor weights_by_position(const HostTensor& weights, const Ints& positions, int64_t width) {
  require(weights.size() == std::ssize(positions), "there are ", weights.size(), " weights for ",
          positions.size(), " n-grams");
  std::map<int64_t, float> placed;
  const HostTensor result(DType::Float32, DType::Float32, {width});
  std::ranges::fill(result.elements<float>(), 0);
  for (int64_t i = 0; i < weights.size(); ++i) {
    const float weight = weights.elements<float>()[i];
    require(positions[i] >= 0, "ngram_indexes ", positions, " do not place every n-gram");
    require<Unsupported>(placed.emplace(positions[i], weight).first->second == weight,
                         "n-grams of different weights share position ", positions[i]);
    result.elements<float>()[positions[i]] = weight;
  }
  return result;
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
  const auto& positions = call.get<Ints>("ngram_indexes");
  return y * Tensor(call.workspace(), weights_by_position(*weights, positions, width));
}

const OpFamily kTfIdf{{"TfIdfVectorizer", tf_idf_vectorizer_op}};

}  // namespace
}  // namespace parity
