#include "ops/ml/lookup.h"
#include "ops/ml/scores.h"
#include "ops/registry.h"

// Between maps and tensors.
namespace parity::ml {
namespace {

// Where a label repeats, its last column counts.
Values zip_map_op(Call& call) {
  const Tensor x = samples_of(call, call.input(0).type());
  const HostTensor labels = class_labels(call, "classlabels_int64s");
  require(labels.size() == x.dim(1), labels.size(), " labels do not fit ", x.dim(1), " columns");
  Ints columns;
  for (const int64_t column : ascending_order(labels)) {
    if (!columns.empty() && compare_keys(labels, columns.back(), labels, column) == 0)
      columns.pop_back();
    columns.push_back(column);
  }
  const HostTensor keys = elements_at(labels, columns);
  const Tensor values = take(x, int_table(call.workspace(), keys.shape(), columns), 1);
  Values maps;
  for (int64_t row = 0; row < x.dim(0); ++row)
    maps.push_back(Value::of_map(keys, pick(values, 0, row)));
  return {Value::of_sequence(std::move(maps))};
}

// The result is one row, as the models that read it need. A key outside the vocabulary is dropped.
Tensor dict_vectorizer_op(Call& call) {
  const auto& [keys, values] = call.value(0).entries();
  const HostTensor vocabulary = either_list(call, "int64_vocabulary", "string_vocabulary");
  require(vocabulary.type() == keys.type(), "a vocabulary of ", vocabulary.type(),
          " does not fit keys of ", keys.type());
  return looked_up(vocabulary.with_shape({1, vocabulary.size()}), keys, values,
                   scalar(call.workspace(), values.type(), 0));
}

// ONNX Runtime is the op's only other implementation, so numbers print as they do there.
Tensor with_six_decimals(const Tensor& x) {
  std::vector<std::string> texts;
  for (const double value : to_host(x).values<double>()) texts.push_back(std::to_string(value));
  return from_host(x.workspace(), HostTensor::of_strings(x.shape(), std::move(texts)));
}

Tensor cast_values(const Call& call, const Tensor& x, DType type) {
  if (type == DType::String && x.type() != type) return with_six_decimals(x);
  const Values inputs{x};
  const Attribute to{"to", static_cast<int64_t>(type)};
  constexpr int kCastVersion = 13;
  Call cast(call.workspace(), kCastVersion, inputs, call.output_names(), {&to, 1});
  return (*find_op("Cast"))(cast).front().tensor();
}

Tensor cast_map_op(Call& call) {
  const auto& [keys, values] = call.value(0).entries();
  require(keys.type() == DType::Int64, "its keys must be int64, not ", keys.type());
  const auto type = call.choice<DType>(
      "cast_to",
      {{"TO_FLOAT", DType::Float32}, {"TO_STRING", DType::String}, {"TO_INT64", DType::Int64}});
  const auto length = call.get<int64_t>("max_map");
  const Tensor dense = cast_values(call, values, type);
  if (call.choice<bool>("map_form", {{"DENSE", true}, {"SPARSE", false}}))
    return unsqueeze(dense, {0});

  require<Invalid>(length > 0, "max_map is ", length, ", and must be positive");
  const Tensor positions(call.workspace(), keys);
  check_range(positions, 0, length - 1, "key");
  const Tensor gap = type == DType::String
                         ? Tensor(call.workspace(), HostTensor::of_strings({}, {"0.f"}))
                         : scalar(call.workspace(), type, 0);
  return unsqueeze(scatter(ScatterOp::Set, broadcast_to(gap, {length}), positions, dense, 0), {0});
}

const OpFamily kMaps{
    {"ai.onnx.ml.ZipMap", zip_map_op, {.data = DataFlow::Moved}},
    {"ai.onnx.ml.DictVectorizer", dict_vectorizer_op, {.data = DataFlow::Moved}},
    {"ai.onnx.ml.CastMap", cast_map_op, {.data = DataFlow::Moved}},
};

}  // namespace
}  // namespace parity::ml
