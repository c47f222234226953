#pragma once

#include <map>
#include <string>

#include "core/backend.h"
#include "judge/elements/padding.h"
#include "report/model_view.h"

namespace parity {

// Fills in the view of a model's main graph, one measured tensor at a time.
class ViewBuilder {
 public:
  // Padding is no part of their error, and their picture shows none there.
  struct Versions {
    // `padding` may be null.
    Versions(HostValue own, const HostValue& wanted, const Padding* padding,
             const std::string& name);

    double error() const;

    HostValue got;
    std::vector<bool> at_padding;
    HostValue want;
  };

  explicit ViewBuilder(const Model& model);

  // `own` was computed from the right inputs, and `total` in the whole run. A node shows the output
  // with the largest own error. Several threads may add the tensors of different nodes at once.
  void add(const std::string& tensor, const Versions& own, const std::optional<Versions>& total);
  void blame(const NodeRef& node);

  const ModelView& view() const { return view_; }

 private:
  ModelView view_;
  std::map<std::string, int64_t> makers_;
  int64_t cells_ = 0;  // Of one picture.
};

}  // namespace parity
