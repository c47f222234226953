#include <numeric>

#include "ops/ml/scores.h"
#include "ops/numeric.h"
#include "ops/registry.h"

// Support vector machines, laid out as LIBSVM trains them.
namespace parity::ml {
namespace {

// Expanding the square into a matrix product would lose the distances of near points.
Tensor squared_distances(const Tensor& x, const Tensor& vectors) {
  constexpr int64_t kElementsAtOnce = int64_t{1} << 22;
  const int64_t rows = std::max<int64_t>(kElementsAtOnce / std::max<int64_t>(vectors.size(), 1), 1);
  Ints sizes(x.dim(0) / rows, rows);
  sizes.push_back(x.dim(0) % rows);
  Tensors parts;
  for (const Tensor& part : split(x, 0, sizes))
    parts.push_back(squeeze(sum(square(unsqueeze(part, {1}) - vectors), {2}), {2}));
  return concat(parts, 0);
}

class Kernel {
 public:
  explicit Kernel(Call& call)
      : kind_(call.choice<Kind>("kernel_type", {{"LINEAR", Kind::Linear},
                                                {"POLY", Kind::Polynomial},
                                                {"RBF", Kind::Radial},
                                                {"SIGMOID", Kind::Sigmoid}})),
        parameters_(call.get("kernel_params", std::vector<double>())) {
    if (parameters_.empty()) parameters_.resize(3);
    require<Invalid>(parameters_.size() == 3, "kernel_params has ", parameters_.size(),
                     " entries, not 3");
  }

  // [samples, vectors]
  Tensor between(const Tensor& x, const Tensor& vectors) const {
    const double gamma = parameters_[0];
    if (kind_ == Kind::Radial) return exp(-gamma * squared_distances(x, vectors));
    Tensor products = matmul(x, swap_axes(vectors, 0, 1));
    if (kind_ == Kind::Linear) return products;
    const Tensor shifted = gamma * products + parameters_[1];
    return kind_ == Kind::Sigmoid ? tanh(shifted) : pow(shifted, parameters_[2]);
  }

 private:
  enum class Kind : uint8_t { Linear, Polynomial, Radial, Sigmoid };

  Kind kind_;
  std::vector<double> parameters_;  // gamma, coef0 and degree.
};

double first_rho(Call& call) {
  const auto& rho = call.get<std::vector<double>>("rho");
  require<Invalid>(!rho.empty(), "rho is empty");
  return rho.front();
}

// With no support vectors, the coefficients weigh the features themselves.
Tensor scores_without_vectors(Call& call, const Tensor& x, int64_t count) {
  for (const char* unused : {"support_vectors", "prob_a", "prob_b"}) call.ignore(unused);
  return matmul(x, swap_axes(row_for_each(call, "coefficients", count, x), 0, 1)) + first_rho(call);
}

Tensor svm_regressor_op(Call& call) {
  const Tensor x = samples_of(call);
  const Kernel kernel(call);
  const auto count = call.get<int64_t>("n_supports");
  Tensor y = count == 0 ? scores_without_vectors(call, x, 1)
                        : matmul(kernel.between(x, row_for_each(call, "support_vectors", count, x)),
                                 floats_of_shape(call, "coefficients", {count, 1})) +
                              first_rho(call);
  if (call.flag("one_class")) y = where(y > 0, 1, full_like(y, -1));
  return transformed(y, post_transform_of(call));
}

// There is one classifier for each two classes, in the order (0, 1), (0, 2), ..., (1, 2), ...
class ClassPairs {
 public:
  ClassPairs(Workspace& workspace, int64_t classes) : workspace_(workspace), classes_(classes) {}

  int64_t classes() const { return classes_; }
  int64_t count() const { return classes_ * (classes_ - 1) / 2; }
  template <class Function>
  Tensor table_of(const Function& function) const {
    Ints values;
    for (int64_t i = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j) values.push_back(function(i, j));
    }
    return int_table(workspace_, {count()}, values);
  }

 private:
  Workspace& workspace_;
  int64_t classes_;
};

// [samples, pairs], above zero for the first class of the pair. Each support vector belongs to one
// class, and has a coefficient against each of the others.
Tensor pair_decisions(Call& call, const Tensor& kernels, const Ints& counts,
                      const ClassPairs& pairs) {
  const int64_t others = pairs.classes() - 1;
  const Tensors coefficients = split(
      swap_axes(floats_of_shape(call, "coefficients", {others, kernels.dim(1)}), 0, 1), 0, counts);
  Tensors shares = split(kernels, 1, counts);
  for (size_t i = 0; i < shares.size(); ++i) shares[i] = matmul(shares[i], coefficients[i]);
  const Tensor all = concat(shares, 1);
  return take(all, pairs.table_of([&](int64_t i, int64_t j) { return i * others + j - 1; }), 1) +
         take(all, pairs.table_of([&](int64_t i, int64_t j) { return j * others + i; }), 1) +
         floats_of_shape(call, "rho", {pairs.count()});
}

Tensor votes_for_classes(const Tensor& decisions, const ClassPairs& pairs) {
  const Tensor winners = where(decisions > 0, pairs.table_of([](int64_t i, int64_t) { return i; }),
                               pairs.table_of([](int64_t, int64_t j) { return j; }));
  return scatter(ScatterOp::Add,
                 zeros(decisions.workspace(), {decisions.dim(0), pairs.classes()}, DType::Int64),
                 winners, full_like(winners, 1), 1);
}

// [samples, i, j]: the chance of class i against class j, by Platt's sigmoid. The diagonal is 0.
Tensor pair_chances(Call& call, const Tensor& decisions, const ClassPairs& pairs) {
  constexpr float kLeastChance = 1e-7F;
  const Tensor first =
      clamp(sigmoid(-(decisions * floats_of_shape(call, "prob_a", {pairs.count()}) +
                      floats_of_shape(call, "prob_b", {pairs.count()}))),
            kLeastChance, 1 - kLeastChance);
  const int64_t k = pairs.classes();
  const Tensor places = concat({pairs.table_of([&](int64_t i, int64_t j) { return i * k + j; }),
                                pairs.table_of([&](int64_t i, int64_t j) { return j * k + i; })},
                               0);
  const Tensor none = zeros(call.workspace(), {first.dim(0), k * k}, first.type());
  return split_axis(scatter(ScatterOp::Set, none, places, concat({first, 1 - first}, 1), 1), 1,
                    {k, k});
}

// The second method of Wu, Lin and Weng (2004): the p that sums to 1 and minimises p'Qp. Runtimes
// stop where LIBSVM does, well short of the minimum, so each sample stops there too.
Tensor coupled_probabilities(const Tensor& chances) {
  const int64_t k = chances.dim(1);
  const Tensor is_diagonal = equal(diagonal_numbers(chances.workspace(), k, k), 0);
  const Tensor q =
      where(is_diagonal, sum(square(chances), {1}), -(chances * swap_axes(chances, 1, 2)));
  const auto row_of_q = [&](int64_t t) { return pick(q, 1, t); };
  const auto column = [](const Tensor& x, int64_t t) { return unsqueeze(pick(x, 1, t), {1}); };

  Tensor p = full(q.workspace(), {q.dim(0), k}, q.type(), 1.0 / static_cast<double>(k));
  Tensor goes_on = full(q.workspace(), {q.dim(0), 1}, DType::Bool, 1);
  for (int64_t sweep = 0; sweep < std::max<int64_t>(100, k); ++sweep) {
    Tensor slope = squeeze(sum(q * unsqueeze(p, {1}), {2}), {2});
    Tensor level = sum(p * slope, {1});
    goes_on = goes_on & (max(abs(slope - level), {1}) >= 0.005 / static_cast<double>(k));
    if (!any(goes_on)) break;
    Tensor next = p;
    for (int64_t t = 0; t < k; ++t) {
      const Tensor curvature = column(row_of_q(t), t);
      const Tensor step = (level - column(slope, t)) / curvature;
      const Tensor total = 1 + step;
      level = (level + step * (step * curvature + 2 * column(slope, t))) / square(total);
      slope = (slope + step * row_of_q(t)) / total;
      next = where(pick(is_diagonal, 0, t), next + step, next) / total;
    }
    p = where(goes_on, next, p);
  }
  // A sample that is not a number stops at once, and must not look like an even chance.
  return where(squeeze(max(is_nan(q), {2}), {2}), NAN, p);
}

Values svm_classifier_op(Call& call) {
  const Tensor x = samples_of(call);
  const HostTensor labels = class_labels(call, "classlabels_ints");
  const Kernel kernel(call);
  const Transform transform = post_transform_of(call);
  const Ints counts = call.get("vectors_per_class", Ints());
  for (const int64_t count : counts)
    require<Invalid>(count >= 0 && count <= kMaxElements, "vectors_per_class holds ", count);
  const int64_t vectors = std::reduce(counts.begin(), counts.end());
  if (vectors == 0) {
    const Tensor scores = scores_without_vectors(call, x, labels.size());
    return {top_labels(scores, labels), transformed(scores, transform)};
  }

  require<Invalid>(std::ssize(counts) == labels.size() && labels.size() > 1, "vectors_per_class ",
                   counts, " does not fit ", labels.size(), " labels, or there is only one");
  const ClassPairs pairs(call.workspace(), labels.size());
  const Tensor decisions = pair_decisions(
      call, kernel.between(x, row_for_each(call, "support_vectors", vectors, x)), counts, pairs);
  const size_t calibrations = call.get("prob_a", std::vector<double>()).size() +
                              call.get("prob_b", std::vector<double>()).size();
  Tensor scores = decisions;
  if (calibrations > 0) {
    scores = coupled_probabilities(pair_chances(call, decisions, pairs));
  } else if (labels.size() == 2) {
    scores = with_opposite(decisions, false);
  }
  return {top_labels(votes_for_classes(decisions, pairs), labels), transformed(scores, transform)};
}

const OpFamily kSupportVectors{
    {"ai.onnx.ml.SVMRegressor", svm_regressor_op},
    {"ai.onnx.ml.SVMClassifier", svm_classifier_op},
};

}  // namespace
}  // namespace parity::ml
