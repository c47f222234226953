#include "cases/seeded_inputs.h"

#include <algorithm>
#include <random>

#include <numeric>
#include "cases/classical_inputs.h"
#include "cases/given_data.h"
#include "cases/input_roles.h"
#include "cases/map_proto.h"
#include "cases/resized_input.h"
#include "cases/signature.h"
#include "core/suggestion.h"
#include "graph/declared_kind.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// A file's shape fixes the dimensions that it shares with other inputs.
void bind_dims(const onnx::TypeProto& type, const HostValue& value, Dims& dims) {
  const auto& declared = type.tensor_type().shape().dim();
  if (!value.is_tensor() || std::ssize(value.tensor().shape()) != declared.size()) return;
  for (int axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis].dim_param().empty()) continue;
    const int64_t size = value.tensor().shape()[axis];
    const int64_t bound = dims.try_emplace(declared[axis].dim_param(), size).first->second;
    require(bound == size, "its dimension ", declared[axis].dim_param(), " is ", size,
            ", and elsewhere ", bound);
  }
}

Shape shape_of(const onnx::TypeProto::Tensor& type, Dims& dims) {
  const Shape shape = input_shape(type.shape(), dims);
  for (int axis = 0; const auto& dim : type.shape().dim()) {
    if (!dim.dim_param().empty()) dims.try_emplace(dim.dim_param(), shape[axis]);
    ++axis;
  }
  return shape;
}

// Uses the generator's bits alone, because the standard distributions differ between libraries.
HostTensor draw(DType type, const Shape& shape, const std::optional<Range>& range,
                std::mt19937_64& random) {
  std::vector<double> values(element_count(shape));
  const int64_t row = shape.empty() ? 1 : shape.back();
  for (size_t i = 0; i < values.size(); ++i) {
    const double unit = static_cast<double>(random() >> 11) * 0x1p-53;
    if (!range) {
      // Zeros and ones, valid as ids and as a mask. No row of a mask is empty.
      values[i] = i % row == 0 || unit < 0.75 ? 1 : 0;
    } else if (is_float(type)) {
      values[i] = range->low + unit * (range->high - range->low);
    } else {
      values[i] =
          std::min(range->low + std::floor(unit * (range->high - range->low + 1)), range->high);
    }
  }
  if (type != DType::String) return HostTensor::of(type, shape, values).stored_as(type);
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const double value : values) words.push_back(str(value));
  return HostTensor::of_strings(shape, std::move(words));
}

HostTensor draw(const onnx::TypeProto::Tensor& tensor, const std::optional<Range>& range,
                Dims& dims, std::mt19937_64& random) {
  require<Unsupported>(tensor.has_shape(),
                       "it declares no tensor shape: give it a file with --input");
  const DType element = dtype_from_onnx(tensor.elem_type());
  if (range && element != DType::String) {
    require<UsageError>(Scalar(range->low).fits(element) && Scalar(range->high).fits(element),
                        range->low, "..", range->high, " does not fit ", element);
  }
  return draw(element, shape_of(tensor, dims), range ? range : usual_range(element), random);
}

HostValue draw(const onnx::TypeProto& type, const std::optional<Range>& range, Dims& dims,
               std::mt19937_64& random) {
  switch (declared_kind(type)) {
    case DeclaredKind::Optional:
      return draw(type.optional_type().elem_type(), range, dims, random);
    case DeclaredKind::Sequence: {
      const auto& item = type.sequence_type().elem_type();
      return HostValue::of_sequence(
          {draw(item, range, dims, random), draw(item, range, dims, random)});
    }
    case DeclaredKind::Map: {
      onnx::TypeProto::Tensor values = type.map_type().value_type().tensor_type();
      values.mutable_shape()->clear_dim();
      values.mutable_shape()->add_dim()->set_dim_value(kDefaultSize);
      return numbered_map(type.map_type().key_type(), draw(values, range, dims, random));
    }
    case DeclaredKind::Tensor:
    case DeclaredKind::Undeclared:
    case DeclaredKind::Unsupported:
      return draw(type.tensor_type(), range, dims, random);
  }
  unknown_kind();
}

Dims dims_for(const onnx::GraphProto& graph, const DataSet& given, Dims dims) {
  for (const auto& input : graph.input()) {
    const auto feed = std::ranges::find(given.inputs, input.name(), &Feed::name);
    try {
      if (feed != given.inputs.end()) bind_dims(input.type(), feed->value, dims);
    } catch (const Error& error) {
      fail<UsageError>("--input ", given.name, given.name.empty() ? "" : ": ", input.name(), ": ",
                       error.what());
    }
  }
  settle_classical_batch(graph, given.inputs, dims);
  return settle_dims(graph, std::move(dims));
}

// The last row comes first, and each step then lands far from those before it.
HostTensor lookups(const HostTensor& like, const InputUse& use, int64_t first) {
  constexpr double kGoldenShare = 0.618034;
  const int64_t rows = use.rows.value();
  auto stride = static_cast<int64_t>(kGoldenShare * static_cast<double>(rows));
  while (std::gcd(stride, rows) != 1) ++stride;
  Ints ids(like.size());
  for (int64_t i = 0; i < like.size(); ++i) {
    const int64_t step = first + i - std::ssize(use.first_rows);
    ids[i] = step < 0 ? use.first_rows[first + i] : (rows - 1 + step % rows * stride) % rows;
  }
  return HostTensor::of(like.type(), like.shape(), ids).stored_as(like.type());
}

HostTensor with_missing_values(const HostTensor& x, std::mt19937_64& random) {
  constexpr uint64_t kOneIn = 5;
  if (!is_float(x.type())) return x;
  std::vector<double> values = x.values<double>();
  for (double& value : values) value = random() % kOneIn == 0 ? NAN : value;
  return HostTensor::of(x.type(), x.shape(), values).stored_as(x.type());
}

// Draws the inputs of one data set.
class SetDrawer {
 public:
  SetDrawer(const onnx::GraphProto& graph, const InputChoices& choices, const InputUses& uses,
            Dims dims, uint64_t seed)
      : graph_(graph),
        uses_(uses),
        ranges_(given_ranges(graph, choices)),
        dims_(std::move(dims)),
        seed_(seed),
        random_(seed) {}

  // Adds the inputs that `data` lacks.
  DataSet complete(DataSet data) {
    const auto required = required_inputs(graph_);
    for (const auto& input : graph_.input()) {
      const std::string& name = input.name();
      if (std::ranges::count(data.inputs, name, &Feed::name) > 0) continue;
      if (!ranges_.contains(name) && std::ranges::count(required, &input) == 0) continue;
      require<UsageError>(data.given_outputs.empty(), "--input gives expected outputs",
                          data.name.empty() ? "" : " for ", data.name,
                          ", and no tensor for input \"", name, "\"");
      try {
        data.inputs.push_back({name, seeded(input, {})});
        data.seeded_inputs.push_back(name);
      } catch (const Unsupported& error) {
        fail<Unsupported>("input \"", name, "\": ", error.what());
      } catch (const UsageError& error) {
        fail<UsageError>("input \"", name, "\": ", error.what());
      }
    }
    if (data.name.empty() || !data.seeded_inputs.empty())
      data.name += str(data.name.empty() ? "" : ", ", "seed ", seed_);
    data.padding = roles_.padding_of(data.inputs);
    return data;
  }

  // `before` has the sizes in `origin`.
  DataSet vary(const DataSet& origin, const Dims& before, const Recipe& recipe) {
    DataSet data{.seeded_inputs = origin.seeded_inputs};
    for (const auto& [name, value] : origin.inputs) {
      const auto& input = *std::ranges::find(graph_.input(), name, &onnx::ValueInfoProto::name);
      data.inputs.push_back({name, std::ranges::count(origin.seeded_inputs, name) > 0
                                       ? seeded(input, recipe)
                                       : resized(input, value, before, recipe.padding)});
    }
    data.padding = roles_.padding_of(data.inputs);
    return data;
  }

  // After all else, since a classical model's values replace those that were drawn.
  void spoil(DataSet& data, const Recipe& recipe) {
    for (auto& [name, value] : data.inputs) {
      if (std::ranges::count(data.seeded_inputs, name) == 0 || ranges_.contains(name)) continue;
      const auto& input = *std::ranges::find(graph_.input(), name, &onnx::ValueInfoProto::name);
      if (recipe.ranges.contains(name))
        value = draw(input.type(), recipe.ranges.at(name), dims_, random_);
      if (recipe.has_missing_values && !roles_.is_mask(input))
        value = value.map([&](const HostTensor& x) { return with_missing_values(x, random_); });
    }
  }

 private:
  HostValue seeded(const onnx::ValueInfoProto& input, const Recipe& recipe) {
    const std::string& name = input.name();
    if (ranges_.contains(name)) return draw(input.type(), ranges_.at(name), dims_, random_);
    std::optional<Range> range = plain_range(graph_, input, uses_);
    if (seed_ % 2 == 0 && roles_.is_switch(input)) range = {0, 0};
    if (roles_.is_scale(input)) range = usual_range(DType::Float32, true);
    HostValue drawn = draw(input.type(), range, dims_, random_);
    if (const auto value = roles_.value_for(input, recipe.padding)) return *value;
    const bool looks_up = recipe.first_lookup && uses_.contains(name) && uses_.at(name).rows;
    return looks_up ? lookups(drawn.tensor(), uses_.at(name), *recipe.first_lookup) : drawn;
  }

  HostValue resized(const onnx::ValueInfoProto& input, const HostValue& value, const Dims& before,
                    PaddingSide padding) const {
    const auto& declared = input.type().tensor_type().shape();
    if (!value.is_tensor() || std::ssize(value.tensor().shape()) != declared.dim_size())
      return value;
    Shape shape = value.tensor().shape();
    bool has_changed = false;
    for (const auto& [name, size] : before)
      has_changed |= dims_.contains(name) && dims_.at(name) != size;
    for (int axis = 0; axis < declared.dim_size(); ++axis) {
      const auto size = dims_.find(dim_name(declared, axis));
      if (size != dims_.end() && before.at(size->first) == shape[axis]) shape[axis] = size->second;
    }
    if (has_changed || padding != PaddingSide::None) {
      const auto own = roles_.value_for(input, padding);
      if (own && own->shape() == shape) return *own;
    }
    const bool is_lookup = uses_.contains(input.name()) && uses_.at(input.name()).rows;
    return resized_input(
        value.tensor(), shape,
        is_lookup || (shape.size() > 1 && !dim_name(declared, declared.dim_size() - 1).empty()));
  }

  const onnx::GraphProto& graph_;
  const InputUses& uses_;
  std::map<std::string, Range> ranges_;
  Dims dims_;
  InputRoles roles_{graph_, dims_, uses_};
  uint64_t seed_;
  std::mt19937_64 random_;
};

// Every mix of the sizes while those are few, and otherwise each size in some mix. The first mix is
// that of the first sizes.
std::vector<Dims> mixes_of_sizes(const onnx::GraphProto& graph, const InputChoices& choices) {
  constexpr size_t kMostMixes = 16;
  std::map<std::string, Ints> sizes;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    for (const auto& dim : input.type().tensor_type().shape().dim()) {
      const std::string& name = dim.dim_param();
      if (choices.more_sizes.contains(name))
        sizes[name] = join({{choices.dims.at(name)}, choices.more_sizes.at(name)});
    }
  }
  size_t all = 1;
  size_t longest = 1;
  for (const auto& [name, own] : sizes) {
    all = std::min(all * own.size(), kMostMixes + 1);
    longest = std::max(longest, own.size());
  }
  std::vector<Dims> mixes(all <= kMostMixes ? all : longest);
  for (size_t i = 0; i < mixes.size(); ++i) {
    size_t rest = i;
    for (const auto& [name, own] : sizes) {
      mixes[i][name] = own[rest % own.size()];
      if (all <= kMostMixes) rest /= own.size();
    }
  }
  return mixes;
}

// The choices, with the size that a given tensor has wherever that is one of several.
Dims first_sizes(const onnx::GraphProto& graph, const DataSet& given, const InputChoices& choices) {
  Dims dims = choices.dims;
  for (const auto& [name, size] : choices.more_sizes.empty() ? Dims() : dims_in(graph, given)) {
    if (choices.more_sizes.contains(name) &&
        std::ranges::count(choices.more_sizes.at(name), size) > 0)
      dims[name] = size;
  }
  return dims;
}

}  // namespace

std::optional<Range> plain_range(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input,
                                 const InputUses& uses) {
  const int type = input.type().tensor_type().elem_type();
  if (type == 0) return std::nullopt;
  const auto use = uses.find(input.name());
  if (use != uses.end() && use->second.rows)
    return Range{0, static_cast<double>(*use->second.rows - 1)};
  return usual_range(dtype_from_onnx(type), must_be_positive(graph, input));
}

Dims dims_in(const onnx::GraphProto& graph, const DataSet& data) {
  Dims dims;
  for (const auto& input : graph.input()) {
    const auto feed = std::ranges::find(data.inputs, input.name(), &Feed::name);
    if (feed == data.inputs.end() || !feed->value.is_tensor()) continue;
    const auto& declared = input.type().tensor_type().shape();
    const Shape& shape = feed->value.tensor().shape();
    for (int axis = 0; std::ssize(shape) == declared.dim_size() && axis < declared.dim_size();
         ++axis)
      dims.try_emplace(dim_name(declared, axis), shape[axis]);
  }
  dims.erase("");
  return dims;
}

DataSet varied_data_set(const Model& model, const InputChoices& choices, const InputUses& uses,
                        const DataSet& origin, const Recipe& recipe) {
  const onnx::GraphProto& graph = model.proto->graph();
  const Dims before = dims_in(graph, origin);
  Dims dims = before;
  for (const std::string& name :
       recipe.dims.empty() ? std::set<std::string>() : dependent_dims(graph))
    dims.erase(name);
  for (const auto& [name, size] : recipe.dims) dims[name] = size;
  SetDrawer drawer(graph, choices, uses, settle_dims(graph, dims), recipe.seed);
  std::vector<DataSet> sets{drawer.vary(origin, before, recipe)};
  aim_at_classical_ops(model, choices, sets);
  drawer.spoil(sets.front(), recipe);
  return sets.front();
}

std::vector<DataSet> seeded_data_sets(const Model& model, const InputChoices& choices,
                                      const InputUses& uses) {
  const onnx::GraphProto& graph = model.proto->graph();
  const std::vector<DataSet> given = given_data_sets(graph, choices);
  std::vector<DataSet> data_sets;
  const auto add = [&](const DataSet& data) {
    const Dims dims = dims_for(graph, data, first_sizes(graph, data, choices));
    data_sets.push_back(SetDrawer(graph, choices, uses, dims, data_sets.size() + 1).complete(data));
  };
  std::ranges::for_each(given, add);
  if (given.size() == 1 && !data_sets.front().seeded_inputs.empty()) add(given.front());
  aim_at_classical_ops(model, choices, data_sets);

  for (const Dims& mix : mixes_of_sizes(graph, choices)) {
    const auto has_it = [&](const DataSet& data) {
      return std::ranges::includes(dims_in(graph, data), mix);
    };
    if (mix.empty() || std::ranges::any_of(data_sets, has_it)) continue;
    data_sets.push_back(varied_data_set(model, choices, uses, data_sets.front(), {mix}));
    std::vector<std::string> sizes;
    for (const auto& [name, size] : mix) sizes.push_back(str(name, '=', size));
    data_sets.back().name = joined(sizes, " ");
  }
  return data_sets;
}

void check_choices(const std::vector<Model>& models, const InputChoices& choices) {
  check_given_names(models, choices);
  std::set<std::string> dims;
  for (const Model& model : models) {
    for (const auto& input : model.proto->graph().input()) {
      for (const auto& dim : input.type().tensor_type().shape().dim()) dims.insert(dim.dim_param());
    }
  }
  dims.erase("");
  for (const auto& [name, size] : choices.dims)
    require<UsageError>(dims.contains(name), "--dim ", name, ": no bare model has that name",
                        did_you_mean(name, {dims.begin(), dims.end()}, "."), " ", listing(dims));
  for (const Model& model : models) seeded_data_sets(model, choices);
}

}  // namespace parity
