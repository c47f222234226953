#include "ops/list_attribute.h"
#include "ops/ml/lookup.h"
#include "ops/numeric.h"
#include "ops/registry.h"

// From categories to numbers, and back.
namespace parity::ml {
namespace {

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

Tensor encoded(Call& call, const Mapping& mapping) {
  const Tensor& x = call.input(0);
  const auto& [keys, values] = mapping;
  require(keys.type() == x.type(), "keys of ", keys.type(), " do not fit input of ", x.type());
  require(keys.size() == values.size(), keys.size(), " keys do not fit ", values.size(), " values");
  return looked_up(to_host(x), keys, Tensor(call.workspace(), values),
                   default_label(call, values.type()));
}

Tensor label_encoder_op(Call& call) { return encoded(call, label_mapping(call)); }

Tensor category_mapper_op(Call& call) {
  const auto texts = list_attribute(call, {"", "", "cats_strings"});
  const auto numbers = list_attribute(call, {"", "cats_int64s", ""});
  require<Invalid>(texts && numbers, "it needs both cats_strings and cats_int64s");
  return encoded(call, call.input(0).type() == DType::String ? Mapping{*texts, *numbers}
                                                             : Mapping{*numbers, *texts});
}

Tensor one_hot_encoder_op(Call& call) {
  const Tensor x = unsqueeze(call.input(0), {-1});
  const Tensor categories(call.workspace(), either_list(call, "cats_int64s", "cats_strings"));
  require((x.type() == DType::String) == (categories.type() == DType::String), "categories of ",
          categories.type(), " do not fit input of ", x.type());
  Tensor is_hot = equal(convert(x, categories.type()), categories);
  if (is_float(x.type())) is_hot = is_hot & is_finite(x);
  require(call.flag("zeros") || !any(logical_not(max(is_hot, {-1}))),
          "the input holds an unknown category, and zeros is 0");
  return cast(is_hot, DType::Float32);
}

const OpFamily kEncoders{
    {"ai.onnx.ml.LabelEncoder", label_encoder_op},
    {"ai.onnx.ml.CategoryMapper", category_mapper_op},
    {"ai.onnx.ml.OneHotEncoder", one_hot_encoder_op},
};

}  // namespace
}  // namespace parity::ml
