#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/working_precision.h"
#include "judge/elements/bits.h"
#include "judge/elements/closeness.h"
#include "judge/elements/drift.h"
#include "judge/elements/elements.h"

// What the judge finds, as fields. "report/sentences.h" puts them into words.
namespace parity {

// clang-format off
enum class Verdict : uint8_t {
  Pass, Mismatch, Unsupported, Error, Crash, Timeout, Invalid, Unverified,
};

// Up to StorageDtype, from the most to the least telling: where an output has several, the first is
// its cause. The next three are faults of a run, whatever its values. The last two are faults of the
// model: its steps differ from one pass over their tokens, or it differs from its source.
enum class Cause : uint8_t {
  Narrowing, Shape, Dtype, NonFinite, Value, Precision, StorageDtype, Unrepeatable, LeakedState,
  WritesInput, Stepwise, Export,
};
// clang-format on

// Why a result is `unverified`. The first two are as expected, and the rest must be listed.
enum class Doubt : uint8_t {
  Random,
  IsReference,  // Of a bare model, beside other backends.
  NoReference,
  SameCode,
  NonFinite,
  Insensitive,  // The outputs do not follow the inputs, or hold nothing.
  WideBounds,
  Contradiction,  // The outputs are not what the model declares.
  Training,       // The model drops values at random, and its outputs were to be compared.
  Disputed,       // Sources that should agree on what is right do not.
  FixedSize,      // The model declares a dimension free, and runs at one size of it.
  FellBack,       // The backend left every node of a model to its CPU kernels.
};

struct Difference {
  // What is wrong. `got` and `want` hold the two sides of all but the last five.
  enum class Aspect : uint8_t {
    OutputCount,
    Kind,
    Length,
    KeyType,
    RepeatedKey,
    MissingKey,
    StrayKey,
    Shape,
    Type,
    Storage,  // `want` is the declared storage, where that is another.
    Elements,
    Drift,      // Each element is within its bound, and the tensor as a whole is not.
    Threshold,  // `want` is the flag that it misses.
    Unstorable,
    Lost,        // Random values that are mostly not finite.
    Frozen,      // Random values that are all the same.
    NoSuchDraw,  // `want` is the range of real draws.
  };

  Cause cause;
  std::string output;   // "y", or "y[2]" for an item of a sequence.
  std::string message;  // The judge leaves it empty.
  std::optional<DType> type;
  std::optional<DType> storage;
  std::optional<ElementErrors> elements;
  std::optional<Drift> drift;

  // The rest goes into the message alone.
  Aspect aspect = Aspect::Elements;
  std::string got;
  std::string want;
  bool is_bounded = false;      // Computed bounds gave the allowance.
  bool is_in_expected = false;  // The stored output is at fault, and not the backend's.
  std::optional<CorrectBits> bits;
  WorkingPrecision claim = WorkingPrecision::F32;
  std::optional<Closeness> closeness;  // Of a conversion.
  int top_k = 0;
};

// Something that weakens a comparison.
struct Remark {
  enum class Kind : uint8_t {
    WideBounds,     // `amount` is their share of the signal.
    BlindElements,  // `count` of `total`.
    UnstableShape,
    NegativeZeros,  // `count` of them, the first at `subject`.
    PositiveZeros,
    More,            // `count` further remarks.
    FixedRule,       // `cpu` lacks what `detail` says, so there are no bounds.
    NarrowRounding,  // For want of bounds, a difference in `subject` may be 16-bit rounding.
    NoBounds,        // Computing them failed, as `detail` says.
    Random,
    Training,   // `subject` is the node, and `detail` its op.
    OpenOrder,  // `subject` follows from an order that ONNX leaves open.
    NotFinite,  // This, the next and SameForTwoSeeds are of the outputs of `detail`.
    DiffersWhereNotFinite,
    Empty,
    SameForTwoSeeds,
    CoarseFusion,  // The nodes up to `subject`, taken together, have the resolution `amount`.
    Untraced,      // For the reason in `detail`, so a fault of `amount` in `subject` may not show.
  };

  Kind kind;
  std::string subject;
  std::string detail;
  double amount = 0;
  int64_t count = 0;
  int64_t total = 0;
};

// How far a mismatch is past what a legal rewrite of the model could explain.
enum class Margin : uint8_t {
  Doubtful,
  Inexact,    // Surely, and by little.
  InFloat32,  // Surely, and f32 in place of float64 explains it.
  Gross,
};

struct Reservation {
  Doubt doubt;
  Remark reason;
};

struct Judgement {
  std::vector<Difference> differences;  // At most one per tensor, the most telling first.
  // Why a match would not be a pass.
  std::optional<Reservation> reservation;
  std::vector<Remark> remarks;
  double error_ratio = 0;  // The largest error divided by its allowance.
  bool is_computed = false;
  std::optional<CorrectBits> bits;  // Of the least accurate float tensor.
  // The smallest factor, less 1, by which a float tensor could not be off and still match. That of
  // the coarsest one.
  std::optional<double> resolution;
  Margin margin = Margin::Gross;  // Found only where the terms allow rewrites.
  // It matches only because some elements that follow from a NaN were let off.
  bool has_excused_elements = false;

  bool matches() const { return differences.empty(); }
  bool values_match() const { return matches() || cause() == Cause::StorageDtype; }
  std::optional<Cause> cause() const {
    return matches() ? std::nullopt : std::optional(differences.front().cause);
  }
  std::optional<Doubt> doubt() const {
    return matches() && reservation ? std::optional(reservation->doubt) : std::nullopt;
  }
  Verdict verdict() const {
    if (!matches()) return Verdict::Mismatch;
    return reservation ? Verdict::Unverified : Verdict::Pass;
  }
  // Its values match, and that means something.
  bool is_right() const { return values_match() && !reservation; }

  // The first one stands. But random outputs fail no run, so they must not hide a doubt that does.
  void reserve(Doubt doubt, Remark reason) {
    if (!reservation || (reservation->doubt == Doubt::Random && doubt != Doubt::Random))
      reservation = {doubt, std::move(reason)};
  }
};

}  // namespace parity
