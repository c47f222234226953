#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "commands/compare/encoding.h"
#include "graph/interpreter.h"
#include "imitation/imitation.h"
#include "model/walker.h"

namespace parity::conversion {

// A value of one run.
struct Sample {
  HostValue value;
  std::optional<Encoding> encoding;

  HostValue real() const { return encoding ? encoding->decoded(value.tensor()) : value; }
};
using Samples = std::unordered_map<std::string, Sample>;

// A walker that knows what the codes of a quantised tensor stand for.
class ObservedModel : public Walker {
 public:
  struct Sighting {
    const Node& node;
    const Values& inputs;
    const std::string& name;
    Sample sample;
  };
  // What it returns takes the value's place.
  using Visitor = std::function<std::optional<HostTensor>(const Sighting&)>;

  using Walker::Walker;

  // Visits each value of the main graph.
  HostValues run(const Feeds& feeds, const Visitor& visit);
  // Every value, as far as the run gets. Weights are among them.
  Samples record(const Feeds& feeds, std::string& failure);

  // Known once the model has run.
  bool is_quantized(const Node& node) const { return quantized_.contains(&node); }
  // How a weight was held before a dequantiser made it, or null. Known once the model has run.
  const Encoding* encoding_behind(const std::string& weight) const;
  // The nodes that make a tensor from those that are given. Empty for a source.
  Nodes makers_of(const std::string& tensor, const IsGiven& is_given) const;

 private:
  class Watcher;

  std::unordered_set<const Node*> quantized_;
  std::unordered_map<std::string, Encoding> weight_encodings_;
};

}  // namespace parity::conversion
