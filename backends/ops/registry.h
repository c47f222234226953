#pragma once

#include <initializer_list>
#include <string_view>

#include "ops/call.h"
#include "ops/traits.h"

namespace parity {

struct Surroundings;

// One op's row: its name, its code and its traits. An op that has no row runs through its function
// body in libonnx, if it has one.
struct Op {
  using Single = Tensor (*)(Call&);
  // May return more values than the node has outputs, and nothing for one that it does not want.
  using Multiple = Values (*)(Call&);
  // Runs subgraphs, which only the interpreter can do. See "graph/control_flow.h".
  using ControlFlow = Values (*)(Call&, const Surroundings&);

  // Outside the default domain the name is qualified, as in "ai.onnx.ml.Binarizer".
  constexpr Op(std::string_view name, Single run, OpTraits traits = {})
      : name(name), single(run), traits(traits) {}
  constexpr Op(std::string_view name, Multiple run, OpTraits traits = {})
      : name(name), multiple(run), traits(traits) {}
  constexpr Op(std::string_view name, ControlFlow run, OpTraits traits = {})
      : name(name), control_flow(run), traits(traits) {}

  // Not for control flow.
  Values operator()(Call& call) const {
    return single != nullptr ? Values{single(call)} : multiple(call);
  }

  std::string_view name;
  Single single = nullptr;
  Multiple multiple = nullptr;
  ControlFlow control_flow = nullptr;
  OpTraits traits;
};

// Each family's file ends with one of these. It covers every version of each op.
struct OpFamily {
  OpFamily(std::initializer_list<Op> ops);
};

// Both are null for an op with no row, and each for the other's kind of op.
const Op* find_op(std::string_view name);
Op::ControlFlow find_control_flow(std::string_view name);

// The defaults, for an op with no row.
const OpTraits& traits_of(std::string_view name);

}  // namespace parity
