#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/float_format.h"
#include "core/host_tensor.h"
#include "core/layout.h"
#include "core/storage_types.h"

namespace parity {

// A backend's memory. Each backend derives its own.
struct Buffer {
  virtual ~Buffer() = default;
};

// Elements on a backend. They never change once a primitive has returned them.
struct Array {
  std::shared_ptr<Buffer> buffer;
  DType storage = DType::Float32;
  Layout layout;

  const Shape& shape() const { return layout.shape; }
};

// Neg, Abs and Sign take floats and integers. The rest take floats alone.
// Round takes ties to even, and Sign keeps NaN.
// clang-format off
enum class UnaryOp : uint8_t {
  Neg, Abs, Sign, Floor, Ceil, Round, Sqrt, Exp, Expm1, Log, Log1p, Sigmoid, Erf,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
};
// clang-format on

// Floats follow IEEE 754 and C's pow and fmod, and Min and Max keep NaN. Integers wrap.
enum class BinaryOp : uint8_t {
  Add,
  Sub,
  Mul,
  Div,  // Integers truncate toward zero, and x / 0 is 0.
  Rem,  // Has the sign of the dividend. For integers, x % 0 is 0.
  Pow,  // For integers, a negative exponent gives 0 unless the base is 1 or -1.
  Min,
  Max,
  // Integer and bool storage alone from here on.
  And,
  Or,
  Xor,
  ShiftLeft,  // Both shifts move zeros in, and give 0 for a count outside the storage's width.
  ShiftRight,
};

enum class CompareOp : uint8_t { Equal, NotEqual, Less, LessEqual };
enum class ReduceOp : uint8_t { Sum, Prod, Min, Max };  // Min and Max keep NaN.
enum class ScatterOp : uint8_t { Set, Add, Mul, Min, Max };

// A source, and the part of the result that it fills.
struct Piece {
  Array source;
  Region region;
};

// A sliding window, with one entry per spatial axis. Tap k of window position p reads input
// position p * stride + k * dilation - pad, which may lie outside the input on either side.
struct Window {
  Shape input;
  Shape kernel;
  Shape output;  // The number of window positions.
  Ints strides;
  Ints dilations;
  Ints pads;  // Before the input.

  bool operator==(const Window&) const = default;
};

struct DeviceInfo {
  std::string name;
  std::string driver;
  // A stand-in for a GPU that runs on the CPU. --require-gpu refuses it.
  bool emulates_gpu = false;
};

class Tape;

// All that a backend implements. The op layer writes every ONNX op with these.
//
// The caller has checked shapes, axes and indices, and never passes or asks for an empty array.
// Operands may have any layout. Every result but a view is a new dense array at offset 0.
// Primitives see storage types alone: "bools" are the storage of bool, and hold 0 or 1, and
// "indices" are the storage of int64.
class Primitives {
 public:
  virtual ~Primitives() = default;

  virtual DeviceInfo device_info() const = 0;
  virtual const StorageTypes& storage_types() const = 0;
  // Null unless these primitives record gradients.
  virtual Tape* tape() { return nullptr; }

  // Data. `host` is already in one of this backend's storage types.
  virtual Array upload(const HostTensor& host) = 0;
  // `x` is dense, from any offset. The result's type is its storage.
  virtual HostTensor download(const Array& x) = 0;
  virtual Array view(const Array& x, const View& view) {
    return {x.buffer, x.storage, apply_view(x.layout, view)};
  }
  // The indices 0 to count - 1.
  virtual Array iota(int64_t count) = 0;
  // A strided copy of one or more pieces, which do not overlap. What they leave out is zero.
  virtual Array assemble(const Shape& shape, const std::vector<Piece>& pieces) = 0;

  // Integers wrap. A float truncates to an integer and saturates, and NaN gives 0.
  virtual Array cast(const Array& x, DType storage) = 0;
  // From a float to an integer that holds its IEEE 754 bits, or back from an integer's low bits.
  // The integer storage is at least as wide as the float's.
  virtual Array bit_cast(const Array& x, DType storage) = 0;
  // Keeps the storage, and makes each element a value of the narrower `type`: floats as
  // round_to_float() does, integers by wrapping.
  virtual Array round_to(const Array& x, DType type, Rounding rounding) = 0;

  // Elementwise. Operands have one shape and, `condition` aside, one storage.
  virtual Array unary(UnaryOp op, const Array& x) = 0;
  virtual Array binary(BinaryOp op, const Array& a, const Array& b) = 0;
  virtual Array compare(CompareOp op, const Array& a, const Array& b) = 0;
  virtual Array select(const Array& condition, const Array& if_true, const Array& if_false) = 0;

  // Along an axis. The two reductions leave it with size 1.
  virtual Array reduce(ReduceOp op, const Array& x, int64_t axis) = 0;
  // Min or Max: the index of the first NaN, or else of the first extreme element.
  virtual Array arg_reduce(ReduceOp op, const Array& x, int64_t axis) = 0;
  // Sum or Prod, inclusive.
  virtual Array scan(ReduceOp op, const Array& x, int64_t axis) = 0;
  // Stable in both directions. NaN is greater than every number.
  virtual Array argsort(const Array& x, int64_t axis, bool descending) = 0;

  // Indexing. `indices` has the shape of `x` on every axis but `axis`, and holds positions on it.
  virtual Array gather(const Array& x, const Array& indices, int64_t axis) = 0;
  // A copy of `x` with `updates`, shaped like `indices`, combined in. Where an index repeats, the
  // last update wins a Set.
  virtual Array scatter(ScatterOp op, const Array& x, const Array& indices, const Array& updates,
                        int64_t axis) = 0;

  // Heavy. [batch..., m, k] times [batch..., k, n]. Integers are exact, and wrap.
  virtual Array matmul(const Array& a, const Array& b) = 0;
  // [n, c, input...] to [n, c, taps, positions], both row-major. A tap outside reads `padding`.
  virtual Array unfold(const Array& x, const Window& window, Scalar padding) = 0;
  // The transpose of unfold: each input position sums the taps that read it.
  virtual Array fold(const Array& columns, const Window& window) = 0;

  // Optional. [n, c, input...] and [m, c / groups, kernel...] to [n, m, output...], with zeros
  // outside the input. Where it gives nothing, the caller uses unfold and matmul.
  virtual std::optional<Array> convolve(const Array& /*x*/, const Array& /*filters*/,
                                        const Window& /*window*/) {
    return std::nullopt;
  }
};

struct PrimitiveOptions {
  // Fills each new buffer with junk, so that a skipped write cannot inherit the right answer.
  bool poison = true;
};

}  // namespace parity
