#include <cmath>

#include "draw/graphs/mutations.h"
#include "draw/graphs/patterns.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

std::string pick_numbers(const Part& draft, Names names, Random& random) {
  std::erase_if(
      names, [&](const std::string& name) { return draft.tensor(name).type() == DType::String; });
  return pick_one(random, names);
}

HostTensor clamped_to(DType type, const Shape& shape, Floats values) {
  for (double& value : values) {
    if (!is_float(type)) {
      value = std::clamp(std::round(value), static_cast<double>(integer_min(type)),
                         static_cast<double>(integer_max(type)));
    }
  }
  return tensor_of(type, shape, values);
}

// Its elements over and over, as far as the shape goes.
HostTensor repeated(const HostTensor& x, const Shape& shape) {
  require<Unfit>(x.size() > 0 && x.type() != DType::String, "there are no numbers to repeat");
  const Floats own = x.values<double>();
  Floats values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = own[i % own.size()];
  return tensor_of(x.type(), shape, values);
}

HostTensor with_other_values(const HostTensor& x, Random& random) {
  Floats values = x.values<double>();
  require<Unfit>(!values.empty(), "there is no value to change");
  const double step = is_float(x.type()) ? 0.5 : 1;
  const double other = random.pick({0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 3.0, 4.0, -2.0, step});
  const std::function<double(double)> changes[]{
      [&](double) { return other; },      [&](double) { return other; },
      [](double v) { return -v; },        [](double v) { return 2 * v; },
      [&](double v) { return v + step; }, [&](double v) { return v - step; }};
  const auto& change = changes[random.between(0, std::ssize(changes) - 1)];
  const auto any_place = [&] { return random.between(0, std::ssize(values) - 1); };
  if (values.size() > 1 && random.chance(0.15)) {
    const int64_t first = any_place();
    std::swap(values[first], values[any_place()]);
  } else if (random.chance(is_float(x.type()) ? 0.3 : 0.8)) {
    double& value = values[any_place()];
    value = change(value);
  } else {
    std::ranges::transform(values, values.begin(), change);
  }
  HostTensor changed = clamped_to(x.type(), x.shape(), values);
  require<Unfit>(changed.values<double>() != x.values<double>(), "nothing changed");
  return changed;
}

void change_constant(Part& draft, Random& random) {
  const std::string name = pick_numbers(draft, draft.constant_names(), random);
  draft.set_constant(name, with_other_values(draft.tensor(name), random));
}

// A constant of another rank or shape may broadcast the result, or meet another of its axes.
void change_broadcast(Part& draft, Random& random) {
  const std::string name = pick_numbers(
      draft, random.chance(0.7) ? draft.constant_names() : draft.source_names(), random);
  const HostTensor x = draft.tensor(name);
  const Shape other = draft.tensor(pick_one(random, draft.computed_names(draft.size()))).shape();
  Shape shape = x.shape();
  switch (random.between(0, 5)) {
    case 0:
      shape.insert(shape.begin(), 1);
      break;
    case 1:
      shape.insert(shape.begin(), std::max(other.size() + 1, shape.size()) - shape.size(), 1);
      break;
    case 2:
      shape.push_back(1);
      break;
    case 3:
      shape = Shape(random.between(0, std::ssize(other)), 1);
      break;
    case 4:
      shape = join({{2}, Shape(other.size(), 1)});
      break;
    default:
      shape = draw_broadcast(random, other);
  }
  require<Unfit>(shape != x.shape(), "nothing changed");
  const HostTensor spread = repeated(x, shape);
  const bool varies = spread.size() > x.size() && random.chance();
  draft.set_source(name, varies ? with_other_values(spread, random) : spread);
}

// Axes of one size often have to match, so they change together as a rule.
void change_size(Part& draft, Random& random) {
  const std::string chosen = pick_one(random, draft.fed_names());
  const int64_t size = pick_one(random, draft.tensor(chosen).shape());
  const int64_t other = random.pick<int64_t>({0, 1, 1, 1, 2, 3, 4, 8, 16, size + 1});
  const bool is_alone = random.chance(0.3);
  require<Unfit>(size != other, "nothing changed");
  for (const std::string& name : is_alone ? Names{chosen} : draft.source_names()) {
    const HostTensor x = draft.tensor(name);
    Shape shape = x.shape();
    const bool is_list = x.type() == DType::Int64 && shape.size() == 1 && !draft.is_fed(name);
    std::ranges::replace(shape, size, other);
    if (shape != x.shape() && !is_list) draft.set_source(name, repeated(x, shape));
  }
}

void change_rank(Part& draft, Random& random) {
  const size_t rank = draft.tensor(pick_one(random, draft.fed_names())).shape().size();
  const bool grows = rank == 0 || random.chance();
  const int64_t size = random.between(1, 3);
  for (const std::string& name : draft.fed_names()) {
    const HostTensor x = draft.tensor(name);
    if (x.shape().size() != rank) continue;
    draft.set_fed(name, repeated(x, grows ? join({{size}, x.shape()}) : sub_shape(x.shape(), 1)));
  }
}

DType neighbour_of(DType type, Random& random) {
  using enum DType;
  if (is_float(type))
    return random.pick({Float32, Float64, Float64, Float16, Float16, Int32, Int64});
  if (bit_width(type) <= 16) return random.pick({Int8, UInt8, Int8, UInt8, Int16, UInt16});
  return random.pick({Int32, Int64, Int32, Int64, Float32});
}

void change_type(Part& draft, Random& random) {
  const DType from = draft.tensor(pick_numbers(draft, draft.source_names(), random)).type();
  const DType to = neighbour_of(from, random);
  require<Unfit>(from != to && from != DType::Bool, "nothing changed");
  // Quantised values keep their distance from the zero point.
  double shift = 0;
  if (is_integer(from) && is_integer(to) && bit_width(from) == 8 && bit_width(to) == 8)
    shift = static_cast<double>(integer_min(to) - integer_min(from));
  const bool spares_constants = from == DType::Int64;
  for (const std::string& name : spares_constants ? draft.fed_names() : draft.source_names()) {
    const HostTensor x = draft.tensor(name);
    if (x.type() != from) continue;
    Floats values = x.values<double>();
    for (double& value : values) value += shift;
    draft.set_source(name, clamped_to(to, x.shape(), values));
  }
  for (onnx::NodeProto& node : *draft.graph().mutable_node()) {
    const onnx::AttributeProto* target = find_attribute(node, "to");
    if (target != nullptr && target->i() == static_cast<int>(from) && !spares_constants)
      set_attribute(node, "to", static_cast<int64_t>(to));
  }
}

void feed_constant(Part& draft, Random& random) {
  const std::string name = pick_one(random, draft.constant_names());
  draft.set_fed(name, HostTensor(draft.tensor(name)));
}

// An initializer that is also an input is only a default.
void override_constant(Part& draft, Random& random) {
  const std::string name = pick_numbers(draft, draft.constant_names(), random);
  const HostTensor fallback = draft.tensor(name);
  // Inference takes the default for the truth, so no shape may follow from it.
  require<Unfit>(is_float(fallback.type()), "an integer may decide a shape");
  draft.set_fed(name, with_other_values(fallback, random));
  onnx::TensorProto& proto = *draft.graph().add_initializer();
  proto.set_name(name);
  encode_tensor(fallback, proto);
}

void fix_input(Part& draft, Random& random) {
  const std::string name = pick_one(random, draft.fed_names());
  draft.set_constant(name, HostTensor(draft.tensor(name)));
}

void use_constant_node(Part& draft, Random& random) {
  const std::string name = pick_one(random, draft.constant_names());
  onnx::NodeProto& node = draft.insert_node(0, "Constant", {});
  node.set_output(0, name);
  set_attribute(node, "value", draft.tensor(name));
  draft.remove_source(name);
}

void hide_sizes(Part& draft, Random& random) {
  require<Unfit>(!draft.feeds.empty(), "nothing is fed");
  const double share = random.pick({0.3, 1.0});
  const bool shares_names = random.chance();
  const std::set<std::string> defaults = initializer_names(draft.graph());
  for (onnx::ValueInfoProto& port : *draft.graph().mutable_input()) {
    if (defaults.contains(port.name())) continue;
    for (auto& dim : *port.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (!dim.has_dim_value() || !random.chance(share)) continue;
      dim.set_dim_param(shares_names ? str("size", dim.dim_value()) : "n" + draft.fresh_name());
      if (random.chance(0.1)) dim.clear_dim_param();
    }
  }
}

void rescale_input(Part& draft, Random& random) {
  const std::string name = pick_one(random, draft.fed_names());
  const HostTensor x = draft.tensor(name);
  require<Unfit>(is_float(x.type()), "only floats are scaled");
  const ValueRule range =
      random.pick<ValueRule>({{-4, -0.1}, {0.1, 4}, {-0.01, 0.01}, {-40, 40}, {-300, 300}});
  draft.set_fed(name, draw_values(random, x.type(), x.shape(), range));
}

}  // namespace

Mutations source_mutations() {
  return {{"another constant", 14, change_constant},
          {"a constant that broadcasts", 10, change_broadcast},
          {"another size", 5, change_size},
          {"another rank", 3, change_rank},
          {"another type", 6, change_type},
          {"a constant that is fed", 3, feed_constant},
          {"a default that is overridden", 2, override_constant},
          {"an input that is constant", 3, fix_input},
          {"a Constant node", 1, use_constant_node},
          {"symbolic dimensions", 4, hide_sizes},
          {"another range", 3, rescale_input}};
}

}  // namespace parity
