#include "commands/compare/proposal.h"

#include "execution/registry.h"

namespace parity::conversion {
namespace {

using Layers = std::vector<const Layer*>;

constexpr int kMostTrialRuns = 600;
constexpr size_t kMostAddedAtOnce = 32;

Layers concatenated(Layers first, const Layers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Junker's QuickXplain, which needs about 2 k log(n / k) trials to find k of n.
class SubsetSearch {
 public:
  explicit SubsetSearch(const std::function<bool(const Layers&)>& is_enough)
      : is_enough_(is_enough) {}

  // What `given` needs of `rest`, where both together are enough.
  Layers needed(const Layers& given, const Layers& rest, bool may_need_none) {
    if (may_need_none && ++trials_ <= kMostTrialRuns && is_enough_(given)) return {};
    if (rest.size() <= 1) return rest;
    const Layers front(rest.begin(), rest.begin() + std::ssize(rest) / 2);
    const Layers from_back =
        needed(concatenated(given, front), {rest.begin() + std::ssize(front), rest.end()}, true);
    return concatenated(needed(concatenated(given, from_back), front, !from_back.empty()),
                        from_back);
  }
  bool is_complete() const { return trials_ <= kMostTrialRuns; }

 private:
  const std::function<bool(const Layers&)>& is_enough_;
  int trials_ = 0;
};

}  // namespace

MixedRun::MixedRun(const Subject& subject, const std::vector<Layer>& layers)
    : subject_(subject), cpu_(start_cpu()) {
  for (const Layer& layer : layers) layers_[layer.result.tensor] = &layer;
}

std::vector<HostValue> MixedRun::run(const Layers& kept, const Feeds& feeds_of_a,
                                     const Feeds& feeds_of_b) {
  const std::unordered_set<const Layer*> is_kept(kept.begin(), kept.end());
  // For each tensor of A, the first and so the most precise form that this run has of it.
  Current current;
  for (const auto& [name, value] : feeds_of_a) current[name] = value;
  return subject_.b.run(feeds_of_b,
                        [&](const ObservedModel::Sighting& seen) -> std::optional<HostTensor> {
                          const auto found = layers_.find(seen.name);
                          if (found == layers_.end()) return std::nullopt;
                          const Layer& layer = *found->second;
                          const std::string& counterpart = layer.result.counterpart;
                          if (!is_kept.contains(&layer) || !seen.sample.value.is_tensor()) {
                            current.try_emplace(counterpart, seen.sample.real());
                            return std::nullopt;
                          }
                          if (!layer.in_a.empty())
                            current[counterpart] = compute_in_a(layer, current);
                          return as_b_holds(current.at(counterpart).tensor(), seen);
                        });
}

HostValue MixedRun::compute_in_a(const Layer& layer, const Current& current) {
  Feeds feeds;
  std::vector<HostValue> inputs;
  for (const std::string& name : layer.inputs_in_a) {
    const Sample& original = subject_.values_of_a.at(name);
    HostValue value = current.at(name);
    if (value.is_tensor() && original.value.is_tensor()) {
      const HostTensor& form = original.value.tensor();
      HostTensor x = value.tensor().size() == form.size() ? value.tensor().with_shape(form.shape())
                                                          : value.tensor();
      value = original.encoding ? original.encoding->encoded(x) : x.with_type(form.type());
    }
    feeds.push_back({name, value});
    inputs.push_back(std::move(value));
  }
  const Sample& result = subject_.values_of_a.at(layer.result.counterpart);
  std::unique_ptr<Interpreter>& part = parts_[&layer];
  if (!part)
    part = cpu_->interpret(
        subject_.a.cut(layer.in_a, inputs, {{layer.result.counterpart, result.value}}).model);
  return Sample{part->run(feeds).values.front(), result.encoding}.real();
}

HostTensor MixedRun::as_b_holds(const HostTensor& wide, const ObservedModel::Sighting& seen) {
  const HostTensor& own = seen.sample.value.tensor();
  HostTensor shaped = wide.size() == own.size() ? wide.with_shape(own.shape()) : wide;
  if (seen.sample.encoding) return seen.sample.encoding->encoded(shaped);
  if (own.type() == DType::String) return shaped;
  Workspace workspace(cpu_->primitives());
  const Tensor x =
      Tensor(workspace, shaped.with_type(own.type()), Tensor::Fit::Unrounded).rounded();
  // A device returns the outputs of such a node as it made them.
  return (subject_.b.is_output(seen.name) ? x : subject_.b.imitation().held(x, true)).download();
}

Layers faulty_stretches(const std::vector<Layer>& layers) {
  Layers found;
  std::unordered_set<std::string> faulty;
  for (const Layer& layer : layers) {
    const auto is_faulty = [&](const std::string& name) { return faulty.contains(name); };
    const bool is_misfit = layer.is_fault() && layer.result.dtype_fault;
    const bool follows = std::ranges::any_of(layer.inputs_in_b, is_faulty);
    if (is_misfit || follows) found.push_back(&layer);
    // A node that only moves such a value passes it on.
    if (is_misfit || (follows && layer.result.state == LayerState::Exact))
      faulty.insert(layer.result.tensor);
  }
  return found;
}

std::optional<KeptLayers> fewest_layers(const Layers& candidates,
                                        const std::function<bool(const Layers&)>& is_enough) {
  if (!is_enough(candidates)) return std::nullopt;
  SubsetSearch search(is_enough);
  const Layers layers = search.needed({}, candidates, true);
  return KeptLayers{layers, search.is_complete()};
}

KeptLayers widened(const KeptLayers& kept, const Layers& candidates,
                   const std::function<bool(const Layers&)>& is_enough) {
  Layers more = kept.layers;
  const auto add = [&](const Layer* layer) {
    if (std::ranges::count(more, layer) == 0) more.push_back(layer);
  };
  try {
    if (is_enough(more)) return kept;
    // A runtime may quantise a float node again if quantisers stand on both sides of it.
    for (size_t visited = 0; visited < more.size();) {
      const Layer* source = more[visited++];
      for (const Layer* layer : candidates) {
        const auto converts = [](const Node* node) { return is_converter(*node); };
        if (std::ranges::count(layer->inputs_in_b, source->result.tensor) > 0 &&
            std::ranges::all_of(layer->in_b, converts))
          add(layer);
      }
    }
    if (more.size() > kept.layers.size() && is_enough(more)) return {more, kept.is_minimal};
    auto next = candidates.begin();
    for (size_t step = 1; step <= kMostAddedAtOnce && next != candidates.end(); step *= 2) {
      for (const size_t goal = more.size() + step; more.size() < goal && next != candidates.end();)
        add(*next++);
      if (is_enough(more)) return {more, false};
    }
  } catch (const Error&) {
    return kept;  // It is still the best that is known.
  }
  return kept;
}

std::vector<NodeRef> nodes_to_keep(const Subject& subject, const std::vector<Layer>& layers,
                                   const Layers& kept) {
  std::set<const Node*> nodes;
  // A converter leaves a tensor unquantised only if it leaves every node that makes or reads it.
  const auto add_around = [&](const std::string& tensor) {
    if (const Node* maker = subject.a.maker(tensor)) nodes.insert(maker);
    nodes.insert(subject.a.readers(tensor).begin(), subject.a.readers(tensor).end());
  };
  const auto is_statically_quantized = [&](const std::string& tensor) {
    return std::ranges::any_of(layers, [&](const Layer& layer) {
      return layer.result.counterpart == tensor && layer.sample.encoding &&
             subject.b.maker(layer.result.tensor)->outputs.size() == 1;
    });
  };
  for (const Layer* layer : kept) {
    nodes.insert(layer->in_a.begin(), layer->in_a.end());
    for (const std::string& input : layer->inputs_in_a) {
      if (is_statically_quantized(input)) add_around(input);
    }
    // A quantiser or a Cast stands for none of A's nodes.
    if (layer->in_a.empty()) add_around(layer->result.counterpart);
  }
  std::vector<NodeRef> refs;
  for (const Node* node : nodes) {
    if (!subject.a.variables_of(*node).empty() && !node->traits().reads_shape_alone)
      refs.push_back(node->ref);
  }
  return refs;
}

}  // namespace parity::conversion
