#include "draw/graphs/cut_patterns.h"

#include <cmath>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"
#include "model/cut.h"
#include "model/walker.h"

namespace parity {
namespace {

// In nodes. A written-out LayerNorm with its neighbours fits the last.
constexpr std::array<size_t, 3> kWindowSizes{2, 5, 12};
constexpr int64_t kLargestKeptSize = 8;
// Such a constant is a setting, as an exponent or a list of axes is, and no weight.
constexpr int64_t kMostElementsOfASetting = 8;

// What a run showed of one tensor.
struct Sighting {
  DType type;
  Shape shape;
  bool is_constant;
  std::optional<HostTensor> setting;
  double low = 0;
  double high = 0;
};
using Sightings = std::map<std::string, Sighting>;

class Spotter final : public Observer {
 public:
  explicit Spotter(const Feeds& feeds) : feeds_(feeds) {}

  void on_source(const std::string& name, Value& value) override {
    note(name, value, std::ranges::count(feeds_, name, &Feed::name) == 0);
  }
  void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
    for (size_t i = 0; site.outer == nullptr && i < site.node.outputs.size(); ++i)
      note(site.node.outputs[i], outputs.at(i), site.node.traits().is_constant);
  }

  Sightings sightings;

 private:
  void note(const std::string& name, const Value& value, bool is_constant) {
    if (!value.is_tensor()) return;
    const HostTensor x = snapshot(value).tensor();
    if (x.type() == DType::String) return;
    Sighting seen{x.type(), x.shape(), is_constant};
    const bool is_shape = x.type() == DType::Int64 && x.shape().size() < 2;
    if (x.size() <= (is_shape ? kMostElementsOfASetting : static_cast<int64_t>(is_constant)))
      seen.setting = x;
    std::vector<float> values = x.values<float>();
    std::erase_if(values, [](float v) { return !std::isfinite(v); });
    if (!values.empty()) {
      seen.low = std::ranges::min(values);
      seen.high = std::ranges::max(values);
    }
    sightings.insert_or_assign(name, std::move(seen));
  }

  const Feeds& feeds_;
};

// The node at `last` and its nearest ancestors, by position.
std::set<int> window_before(const onnx::GraphProto& graph, const std::map<std::string, int>& makers,
                            int last, size_t size) {
  std::set<int> window{last};
  std::vector<int> queue{last};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const std::string& name : graph.node(queue[next]).input()) {
      if (window.size() < size && makers.contains(name) && window.insert(makers.at(name)).second)
        queue.push_back(makers.at(name));
    }
  }
  return window;
}

// Large sizes become small ones. With `keeps_products`, 768 stays 12 times 64, as a Reshape needs.
std::map<int64_t, int64_t> smaller_sizes(const std::set<int64_t>& sizes, bool keeps_products) {
  constexpr std::array<int64_t, 4> kStandIns{4, 6, 8, 5};
  std::map<int64_t, int64_t> smaller;
  size_t next = 0;
  for (const int64_t size : sizes) {
    const auto is_factor = [&](const auto& known) {
      return known.first > 1 && size % known.first == 0 && smaller.contains(size / known.first);
    };
    const auto factor = std::ranges::find_if(smaller, is_factor);
    int64_t own = std::min(size, kLargestKeptSize);
    if (size > own && keeps_products) {
      own = factor != smaller.end() ? factor->second * smaller.at(size / factor->first)
                                    : kStandIns[next++ % kStandIns.size()];
    }
    smaller[size] = own;
  }
  return smaller;
}

class WindowCutter {
 public:
  WindowCutter(const onnx::ModelProto& model, const Sightings& sightings,
               const std::set<int>& window)
      : sightings_(sightings) {
    part_.proto().set_ir_version(std::max<int64_t>(model.ir_version(), ir_version_for(0)));
    *part_.proto().mutable_opset_import() = model.opset_import();
    for (const int position : window) *part_.graph().add_node() = model.graph().node(position);
    part_.expose(part_.graph().node().rbegin()->output(0));
    inputs_ = border_of(part_, 0, part_.size()).inputs;
  }

  // Throws Unfit.
  Pattern cut(bool keeps_products) const {
    const std::map<int64_t, int64_t> smaller = smaller_sizes(sizes(), keeps_products);
    const auto scaled = [&](Ints sizes) {
      for (int64_t& size : sizes) size = smaller.contains(size) ? smaller.at(size) : size;
      return sizes;
    };
    Part part = part_;
    for (onnx::NodeProto& node : *part.graph().mutable_node()) {
      node.clear_doc_string();
      node.clear_metadata_props();
      if (const auto* group = find_attribute(node, "group"))
        set_attribute(node, "group", scaled({group->i()}).front());
    }
    std::vector<const Sighting*> drawn;
    for (const std::string& name : inputs_) {
      const Sighting& seen = sighting(name);
      if (!seen.setting) {
        part.set_fed(name, HostTensor(seen.type, seen.type, scaled(seen.shape)));
        drawn.push_back(&seen);
      } else if (seen.type == DType::Int64) {
        part.set_constant(
            name, HostTensor::of(seen.type, seen.shape, scaled(seen.setting->values<int64_t>())));
      } else {
        part.set_constant(name, *seen.setting);
      }
    }
    auto& output = *part.graph().mutable_output(0);
    output.mutable_type()->mutable_tensor_type()->set_elem_type(
        static_cast<int>(sighting(output.name()).type));
    tidy_names(part);
    describe_inputs(part.proto(), drawn, scaled);
    return part.proto();
  }

 private:
  const Sighting& sighting(const std::string& name) const {
    require<Unfit>(sightings_.contains(name), name, " is no tensor of numbers");
    return sightings_.at(name);
  }

  std::set<int64_t> sizes() const {
    std::set<int64_t> all;
    Names names = inputs_;
    for (const onnx::NodeProto& node : part_.graph().node()) names.push_back(node.output(0));
    for (const std::string& name : names)
      all.insert(sighting(name).shape.begin(), sighting(name).shape.end());
    return all;
  }

  static void describe_inputs(Pattern& pattern, const std::vector<const Sighting*>& inputs,
                              const std::function<Ints(Ints)>& scaled) {
    const auto add = [&](const std::string& key, const std::string& value) {
      auto& entry = *pattern.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    };
    std::string constants;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Sighting& seen = *inputs[i];
      const std::string& name = pattern.graph().input(i).name();
      if (seen.is_constant) constants += (constants.empty() ? "" : " ") + name;
      if (seen.type == DType::Int64) {
        // Most likely indices, into something that has shrunk.
        add(name, str("0..", std::min<int64_t>(scaled({std::llround(seen.high)}).front(), 1)));
      } else if (seen.is_constant || !is_float(seen.type) || seen.low > 0) {
        add(name, str(seen.low, "..", seen.high));
      }
    }
    if (!constants.empty()) add(kConstantsKey, constants);
  }

  const Sightings& sightings_;
  Part part_;
  Names inputs_;
};

std::optional<Pattern> usable_pattern(const WindowCutter& cutter, const std::string& name) {
  for (const bool keeps_products : {false, true}) {
    try {
      Pattern pattern = cutter.cut(keeps_products);
      pattern.mutable_graph()->set_name(name);
      if (pattern.graph().input_size() > 0 && fault_of(pattern).empty()) return pattern;
    } catch (const Unfit&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

Patterns cut_patterns(const Case& test, const std::string& stem) {
  const Feeds& feeds = test.data_sets.front().inputs;
  Spotter spotter(feeds);
  Walker({test.model, feeds}).walk(feeds, spotter);

  const onnx::GraphProto& graph = test.model.proto->graph();
  std::map<std::string, int> makers;
  std::set<Names> seen;
  Patterns patterns;
  for (int last = 0; last < graph.node_size(); ++last) {
    const onnx::NodeProto& node = graph.node(last);
    if (traits_of(node).is_constant || node.output_size() == 0) continue;
    for (const size_t size : kWindowSizes) {
      const std::set<int> window = window_before(graph, makers, last, size);
      Names ops;
      for (const int position : window) ops.push_back(graph.node(position).op_type());
      if (!seen.insert(ops).second) continue;
      const WindowCutter cutter(*test.model.proto, spotter.sightings, window);
      if (auto pattern = usable_pattern(cutter, str(stem, "_", patterns.size())))
        patterns.push_back(std::move(*pattern));
    }
    for (const std::string& name : node.output()) makers[name] = last;
    makers.erase("");
  }
  return patterns;
}

}  // namespace parity
