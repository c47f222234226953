#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "conversion/encoding.h"
#include "graph/interpreter.h"
#include "imitation/imitation.h"
#include "triage/cut.h"

namespace parity::conversion {

// A value of one run.
struct Sample {
  HostValue value;
  std::optional<Encoding> encoding;

  HostValue real() const { return encoding ? encoding->decoded(value.tensor()) : value; }
};
using Samples = std::unordered_map<std::string, Sample>;

// The nodes that make one tensor from tensors that are taken as given.
struct Segment {
  std::vector<const Node*> nodes;    // In order, those that prepare weights too.
  std::vector<std::string> inputs;   // What it is given.
  std::vector<std::string> weights;  // Initializers.

  bool makes(const std::string& tensor) const;
};

// A model on `cpu`, whose main graph's values can be seen and replaced.
class ObservedModel {
 public:
  struct Sighting {
    const Node& node;
    const Values& inputs;
    const std::string& name;
    Sample sample;
  };
  // What it returns takes the value's place.
  using Visitor = std::function<std::optional<HostTensor>(const Sighting&)>;

  // `feeds` show which names are fed. `helper` runs the nodes that `cpu` lacks.
  ObservedModel(const Model& model, const Feeds& feeds, const Imitation& imitation,
                const std::function<Backend&()>& helper);

  std::vector<HostValue> run(const Feeds& feeds, const Visitor& visit);
  // Every value, as far as the run gets. Weights are among them.
  Samples record(const Feeds& feeds, std::string& failure);

  const Model& model() const { return model_; }
  const Graph& graph() const { return interpreter_->graph(); }
  const Imitation& imitation() const { return imitation_; }

  // Null for an input or an initializer.
  const Node* maker(const std::string& tensor) const;
  const std::vector<const Node*>& readers(const std::string& tensor) const;
  // What the node reads, itself or in its subgraphs, that depends on the inputs.
  const std::vector<std::string>& variables_of(const Node& node) const;
  bool is_variable(const std::string& tensor) const { return variables_.contains(tensor); }
  bool is_output(const std::string& tensor) const;
  // Known once the model has run.
  bool is_quantized(const Node& node) const { return quantized_.contains(&node); }
  // How a weight was held before a dequantiser made it, or null. Known once the model has run.
  const Encoding* encoding_behind(const std::string& weight) const;

  Segment segment(const std::string& tensor,
                  const std::function<bool(const std::string&)>& is_given) const;
  // As a model of its own. `inputs` are in the segment's order.
  Cut cut(const Segment& segment, const std::vector<HostValue>& inputs, const Feed& output) const;

 private:
  class Watcher;
  struct Reads {
    std::vector<std::string> all;
    std::vector<std::string> variables;
  };

  const Reads& reads_of(const Node& node) const { return reads_[&node - graph().nodes.data()]; }

  Model model_;
  Imitation imitation_;
  InterpretedBackend cpu_;
  std::unique_ptr<Interpreter> interpreter_;
  ImitatingObserver device_{imitation_};
  std::vector<Reads> reads_;
  std::unordered_map<std::string, const Node*> makers_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  std::unordered_map<std::string, HostTensor> initializers_;
  std::unordered_set<std::string> variables_;
  std::unordered_set<const Node*> quantized_;
  std::unordered_map<std::string, Encoding> weight_encodings_;
};

}  // namespace parity::conversion
