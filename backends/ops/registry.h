#pragma once

#include <initializer_list>
#include <string_view>

#include "ops/call.h"

namespace parity {

// An op that has no entry here runs through its function body in libonnx, if it has one.
struct Op {
  using Single = Tensor (*)(Call&);
  // May return more values than the node has outputs, and nothing for one that it does not want.
  using Multiple = Values (*)(Call&);

  // Outside the default domain the name is qualified, as in "ai.onnx.ml.Binarizer".
  Op(std::string_view name, Single run) : name(name), single(run) {}
  Op(std::string_view name, Multiple run) : name(name), multiple(run) {}

  Values operator()(Call& call) const {
    return single != nullptr ? Values{single(call)} : multiple(call);
  }

  std::string_view name;
  Single single = nullptr;
  Multiple multiple = nullptr;
};

// Each family's file ends with one of these. It covers every version of each op.
struct OpFamily {
  OpFamily(std::initializer_list<Op> ops);
};

const Op* find_op(std::string_view name);

}  // namespace parity
