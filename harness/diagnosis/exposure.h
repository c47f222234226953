#pragma once

#include "diagnosis/survey.h"

namespace parity {

// The inner tensors that a traced run adds to the model's outputs.
using Exposure = std::set<std::string>;

// Chooses what to expose. Each tensor that is exposed makes the pieces between them smaller, and so
// sharper, but may switch off the fusion that has the fault.
class Exposer {
 public:
  // Without `shows_all`, what a runtime folds away stays hidden: weights, and arithmetic on shapes.
  Exposer(const Walker& walker, const Survey& survey, bool shows_all);

  const Exposure& every_tensor() const { return all_; }
  // The results of the groups that runtimes fuse: one product, with the converters before it and
  // the light nodes after it. `spans_attention` also joins each attention with its projections.
  Exposure groups(bool spans_attention) const;
  // A few exposures with fewer of these tensors, such that each is hidden in one, and no piece
  // holds more than two that were pieces before.
  std::vector<Exposure> seams(const Exposure& borders) const;
  // The tensors, in classes that one op makes and the same ops read.
  std::vector<Names> classes(const Exposure& tensors) const;
  // Those that must be seen in every run, since only the backend knows them.
  const Exposure& open_tensors() const { return open_; }

 private:
  Nodes consumers(const Node& node) const;
  bool follows_softmax(const Node& product) const;
  // Whether it is a product's result, after light nodes that nothing else reads.
  bool ends_product(const std::string& tensor) const;
  bool is_second_of_two_products(const Node& node, const Node& reader) const;

  const Walker& walker_;
  Exposure all_;
  Exposure open_;
};

}  // namespace parity
