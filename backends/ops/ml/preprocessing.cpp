#include "ops/list_attribute.h"
#include "ops/ml/scores.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// Choosing, filling and scaling the numeric features of a classical model.
namespace parity::ml {
namespace {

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

// A list with one entry for each feature, or one for all, in the type of `x`.
Tensor per_feature(const Tensor& x, const HostTensor& list, const char* name) {
  require(list.size() == 1 || (x.rank() > 0 && list.size() == x.dim(-1)), name, " has ",
          list.size(), " entries, which do not fit input of shape ", x.shape());
  const Tensor values(x.workspace(), list.size() == 1 ? list.with_shape({}) : list);
  return convert(values, x.type());
}

Tensor scaler_op(Call& call) {
  Tensor y = convert(call.input(0), working_type({call.input(0).type()}));
  if (const auto offset = list_attribute(call, {"offset", "", ""}))
    y = y - per_feature(y, *offset, "offset");
  if (const auto scale = list_attribute(call, {"scale", "", ""}))
    y = y * per_feature(y, *scale, "scale");
  return convert(y, DType::Float32);
}

Tensor normalizer_op(Call& call) {
  const Tensor x = samples_of(call);
  const auto p = call.choice<int>("norm", {{"MAX", 0}, {"L1", 1}, {"L2", 2}});
  return reshape(x / one_if_zero(p == 0 ? max(x, {1}) : lp_norm(x, p, {1})), call.input(0).shape());
}

Tensor imputer_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto real = call.get<double>("replaced_value_float");
  const auto whole = call.get<int64_t>("replaced_value_int64");
  const auto reals = list_attribute(call, {"imputed_value_floats", "", ""});
  const auto wholes = list_attribute(call, {"", "imputed_value_int64s", ""});
  const bool is_real = is_float(x.type());
  const std::optional<HostTensor>& imputed = is_real ? reals : wholes;
  require(imputed.has_value(), "no attribute gives imputed values of ", x.type());
  const Tensor is_missing =
      is_real && std::isnan(real) ? is_nan(x) : equal(x, is_real ? Scalar(real) : Scalar(whole));
  return where(is_missing, per_feature(x, *imputed, "the list of imputed values"), x);
}

// Each input is cut, or extended with zeros, to its size in the list.
Tensor feature_vectorizer_op(Call& call) {
  const auto& sizes = call.get<Ints>("inputdimensions");
  require<Invalid>(std::ssize(sizes) == call.input_count(), "inputdimensions ", sizes,
                   " does not fit ", call.input_count(), " inputs");
  Tensors parts;
  for (int64_t i = 0; i < call.input_count(); ++i) {
    require<Invalid>(sizes[i] >= 0, "inputdimensions ", sizes, " holds a negative size");
    const Tensor& x = input_of_min_rank(call, i, 1);
    const Tensor rows = x.rank() == 1 ? unsqueeze(x, {0}) : merge_axes(x, 1, x.rank());
    parts.push_back(fit_axis(convert(rows, DType::Float32), 1, sizes[i]));
  }
  return concat(parts, 1);
}

const OpFamily kPreprocessing{
    {"ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor_op},
    {"ai.onnx.ml.Binarizer", binarizer_op},
    {"ai.onnx.ml.Scaler", scaler_op},
    {"ai.onnx.ml.Normalizer", normalizer_op},
    {"ai.onnx.ml.Imputer", imputer_op, {.data = DataFlow::Moved}},
    {"ai.onnx.ml.FeatureVectorizer", feature_vectorizer_op},
};

}  // namespace
}  // namespace parity::ml
