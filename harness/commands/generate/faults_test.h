#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/backend.h"

// Backends that are wrong on purpose, for tests alone.
namespace parity {

enum class Kernel : uint8_t {
  Iota,
  Assemble,
  Cast,
  BitCast,
  RoundTo,
  Unary,
  Binary,
  Compare,
  Select,
  Reduce,
  ArgReduce,
  Scan,
  Argsort,
  Gather,
  Scatter,
  Matmul,
  Unfold,
  Fold,
  Convolve,
};
inline constexpr int kKernelCount = static_cast<int>(Kernel::Convolve) + 1;

// One finished call of a primitive. A fault edits `y`.
struct Step {
  std::variant<std::monostate, UnaryOp, BinaryOp, CompareOp, ReduceOp, ScatterOp, DType> op;
  int64_t axis = 0;
  DType storage = DType::Float32;  // Of the first operand.
  DType result_storage = DType::Float32;
  std::vector<Layout> layouts;
  std::vector<std::vector<double>> x;
  std::vector<double> y;

  template <class Op>
  bool is(Op wanted) const {
    return std::holds_alternative<Op>(op) && std::get<Op>(op) == wanted;
  }
};

struct Fault {
  std::string name;
  std::function<std::unique_ptr<Backend>()> start;
  std::optional<Kernel> kernel;
};

// `cpu`, with one kernel's results spoilt.
Fault in_kernel(std::string name, Kernel kernel, const std::function<void(Step&)>& spoil);

// `cpu`, with one kernel that misreads its window.
Fault in_window(std::string name, Kernel kernel, const std::function<void(Window&)>& misread);

// `cpu`, with each run's outputs spoilt. `earlier` are those of the session's last run, if any.
using SpoilOutputs =
    std::function<void(std::vector<HostValue>& outputs, const std::vector<HostValue>& earlier)>;
Fault in_outputs(std::string name, SpoilOutputs spoil);

std::vector<Fault> all_faults();

}  // namespace parity
