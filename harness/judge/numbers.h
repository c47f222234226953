#pragma once

#include <cstddef>
#include <cstdint>

// Every tuned number that can change a verdict, each with where it comes from. A deviation is a
// standard deviation of rounding. "Measured" means on the correct backends of the project's tests,
// hunts and zoo. Limits on time and memory are not here, since they decide nothing.
namespace parity {

// ---- The size of one rounding ----

// In last places: that of a uniform spread over one.
inline constexpr double kRoundingDeviation = 0.29;
// The same relative to the value, in unit roundoffs, averaged over a binade.
inline constexpr double kRelativeDeviation = 0.42;
// Numbers with no more bits than these were most likely chosen, and not computed: in a tensor that
// holds only such numbers, among other numbers, and in a 16-bit weight. Chance gives the first once
// in 256 floats, and the second once in 130,000.
inline constexpr int kShortNumberBits = 15;
inline constexpr int kPlainNumberBits = 6;
inline constexpr int kChosenWeightBits = 3;
// Terms with more bits than this leave float32 no room for an exact sum.
inline constexpr int kMostBitsOfExactTerms = 22;
// A whole product that leaves this many last bits unused was never rounded.
inline constexpr int kSpareBitsOfExactProduct = 8;

// ---- What correct implementations add to it ----

// An elementary function, in last places of its result. Maths libraries promise 1 to 4 at most,
// and the bound comes to 8.
inline constexpr double kFunctionDeviation = 1;
// Formulas such as exp(x) - 1 round a number near 1. In last places of 1.
inline constexpr double kDeviationNearOne = 0.2;
// Abramowitz and Stegun's erf, which most kernels use, is 1 less a product of eight steps.
inline constexpr double kDeviationOfErf = 1;
// Reducing the argument of sin rounds it. In last places of min(|x|, 1).
inline constexpr double kDeviationOfArgument = 0.3;
// exp(x) is 2^(x log e), whose exponent is rounded. In last places, for each unit of |x| up to
// where float32 overflows.
inline constexpr double kDeviationPerUnit = 0.2;
inline constexpr double kLargestExponent = 100;
// (x - m) s may become x s - m s, which rounds two products and their difference.
inline constexpr double kRoundingsOfRegroupedSum = 3;
// But x - max(x) keeps its sign, so it moves by at most this share of itself.
inline constexpr double kMostMoveBelowPeak = 1.0 / 32;
// Winograd's method in tiles of 4 by 4, beside a plain sum. Measured on 3 by 3 filters.
inline constexpr double kWinogradError = 10;
// A mean of over ten deviations makes a one-pass variance a fault, and no longer a choice.
inline constexpr double kMostOnePassLoss = 100;
// Tensor cores may cut their operands short, which shrinks each by this share on average.
inline constexpr double kTf32Shrinkage = 0.72 * 0x1p-11;
// The errors of n equal terms add up to this share of n roundings. Measured on sums of a constant.
inline constexpr double kCoherenceOfEqualTerms = 0.1;
// The same where only some are equal, times the root of the chance that two are. Those in the last
// binade of the sum err alike.
inline constexpr double kCoherenceOfRepeatedTerms = 0.3;
// A partial sum is looked at between this many parts. With fewer terms than the last number, it
// cannot swell to twice their root sum of squares.
inline constexpr int kPartsOfSwellingProduct = 8;
inline constexpr int kPartsOfSwellingFilter = 3;
inline constexpr int64_t kFewestSwellingTerms = 48;
// An error that is known, and not random, gets this many times its size as a bound.
inline constexpr double kKnownErrorsPerDeviation = 2;
// For each ErrorScale, in last places. Measured on ONNX Runtime and ONNX's evaluator.
inline constexpr double kDeviationOfOne = 0.6;
inline constexpr double kDeviationOfMixed = 1.5;
inline constexpr double kDeviationPerPosition = 0.4;
inline constexpr double kDeviationPerStep = 0.1;
inline constexpr double kDeviationOfFolded = 0.2;

// ---- From noisy runs to bounds ----

// Twelve runs estimate a deviation to a fifth of itself.
inline constexpr int kMeasuringRuns = 12;
// Enough to clear most results. Those that they do not clear get all twelve.
inline constexpr int kFirstRuns = 4;
inline constexpr int kProbingRuns = 4;
// In deviations. Measuring noise must be well above the run's own rounding, and probing noise must
// cross any threshold that is within the bound.
inline constexpr double kMeasuringAmplitude = 4;
inline constexpr double kProbingAmplitude = 16;
// The sizes of draws. They have a mean square of 1, and two equal roundings seldom cancel.
inline constexpr double kLeastDraw = 0.25;
inline constexpr double kMostDraw = 1.6;
// A normal error passes this once in 1e15 elements, which leaves room for a rough estimate.
inline constexpr double kBoundInDeviations = 8;
// A jump does not shrink with the noise that sets it off, so what follows one is measured at its
// real size. With kBoundInDeviations this gives six such deviations.
inline constexpr double kWideningAfterJumps = 3;
// Pooling can raise an element's own estimate only this far, so that noisy neighbours cannot
// excuse a quiet element.
inline constexpr double kMostRaise = 3;
// Ordinary rounding comes on top of a jump. This is still short of a second one.
inline constexpr double kMarginOnJumps = 1.5;
// An element that moves this much further one way than the other lies at a threshold.
inline constexpr double kOneSidedness = 64;
// It has one jump if its moves are all as long as the longest, but for this share.
inline constexpr double kLikenessOfJumps = 0.98;
// Where most elements are lost and one moves this many times the typical size, any of them may.
inline constexpr double kLeastUpheaval = 4;

// ---- A tensor as a whole ----

// The RMS of its error, in deviations. A long sum in one chain reaches 1, on each side of a
// comparison.
inline constexpr double kMostRmsInDeviations = 3;
// Errors lean one way, so the mean and the slope get this much of a deviation, however many
// elements there are. On an H100 the slope of a product is under a tenth of one.
inline constexpr double kLeaningInDeviations = 0.75;
// Factors that are rounded to 8 bits make nearly all of a product's error, and they do not lean.
inline constexpr double kLeaningOfCoarseFactors = 0.15;
// A result is taken to round such factors in a known way if it scatters about that way's result by
// this share of what rounding does. It may then lean this much, as scales that are kept in 16 bits
// do.
inline constexpr double kMostScatterOfAlike = 0.25;
inline constexpr double kLeaningOfKnownRounding = 1e-3;
// So is one whose error holds that way's own, to within the first share. Levels that flip, or
// differ in that share, then leave it within the second share of rounding.
inline constexpr double kLikenessOfRounding = 0.1;
inline constexpr double kMostExcessOverRounding = 0.6;
// In a long sum whose small terms are lost, all of the error leans. See
// kKnownErrorsPerDeviation.
inline constexpr double kLeaningOfLostTerms = 4;
// A kernel may round a constant, such as a reciprocal, which scales the whole result. In unit
// roundoffs for each step that is no product: one constant in 16 bits, and a polynomial in more.
inline constexpr double kLeaningOfNarrowStep = 1.5;
inline constexpr double kLeaningOfWideStep = 12;
// Tensor cores cut their sums short. On an H100 that gave a slope of up to 2e-5, at 16,384 terms.
inline constexpr double kLeaningOfTensorCores = 6e-5;
// Where all arguments are alike, a function's error is too. In deviations, and at most in last
// places of 1 unless the claim is for coarser functions.
inline constexpr double kLeaningOfFunctions = 4;
// A fault changes what is measured beside it, so the resolution that is stated has this margin.
inline constexpr double kMarginOnResolution = 1.25;
// A result with this many elements, each rounded correctly, needs no bounds. Its resolution is
// within this many times the leaning of one step.
inline constexpr int64_t kFewestPlainlyRight = 4096;
inline constexpr double kResolutionOfPlainlyRight = 3;
// A pass means that a fault of this size in any node would have shown. Smaller ones are usual in
// int8, and people ship that.
inline constexpr double kCoarsestResolution = 0.02;
// Outputs that are this sharp would show such a fault, though later nodes damp it 16 times.
inline constexpr double kSharpResolution = kCoarsestResolution / 16;
// A factor that does less than this share of the harm of a scattered fault was normalised away.
inline constexpr double kLeastHarmOfFactor = 0.25;
// A reference that misses its bounds, and agrees with our op to this many bits, is merely inexact
// and needs no second witness. ONNX Runtime's STFT of 20 samples has 19.
inline constexpr int kBitsThatConfirmAnOp = 16;
// Rounding that builds up from node to node explains a mismatch when it is this share of it.
inline constexpr double kLeastShareOfGap = 0.1;

// ---- When bounds are too wide for a match to mean anything ----

// Of the elements, and of their sum of squares: one confident class holds all of a softmax's.
inline constexpr double kMostBlindShare = 0.1;
inline constexpr double kMostBlindWeight = 0.5;
// An element that can flip is not checked at all, yet a few ties are part of any comparison.
inline constexpr double kMostFlippingShare = 0.5;
// An integer with more choices than this is as good as unknown.
inline constexpr size_t kMostChoices = 8;
// oneDNN's exp makes half its result and doubles that, so it flushes below this many least normals.
inline constexpr double kFlushedResults = 2;
// Each term of a sum may be flushed, so this many least normal numbers are no signal.
inline constexpr double kFlushedTerms = 1024;
// A bound is held against the elements with about the same bound, if there are this many, and if
// it is this share of the typical element. Below that, zeros are checked as well as the rest is.
inline constexpr double kFewestPeers = 4;
inline constexpr double kLeastNotableShare = 3e-5;
// Bounds of this share of the signal deserve a warning.
inline constexpr double kNotableWidth = 0.05;
// Values are outliers when they lie above 2^13, and 2^8 times above all the smaller ones. The
// mildest mask in use, -10000, is both.
inline constexpr int kSmallestOutlierExponent = 13;
inline constexpr int kOutlierGap = 8;
// Equal floats from this size on are most likely such a mask, which would drown the signal.
inline constexpr double kLeastMask = 1e4;
// Noise of this many times its real size moves a lost element no further than rounding does, so
// where the bounds are as large as the signal, they may fall this far short.
inline constexpr double kMostExcessWhereLost = kMeasuringAmplitude;
// Either sign of this lies beyond most values, so it shows which elements a NaN could change.
inline constexpr double kStandInForNan = 1000;
// A mask leaves at least this share of a tensor finite.
inline constexpr double kLeastUnmaskedShare = 0.25;

// ---- Where there are no bounds ----

// Of the values' typical size, for work in f32. Measured on the zoo's float32 models.
inline constexpr double kShareOfTypicalSize = 1e-4;
// The same in last places, for 16 bits: backends may round after every node or only at the end.
inline constexpr double kNarrowUlpsOfTypicalSize = 16;
// ONNX's fixed rule is finer than a 16-bit type, so it gets at least this many last places.
inline constexpr double kLeastNarrowUlps = 2;

// ---- Stored values that were copied from a printout ----

// With fewer decimals, the values were more likely chosen to be exact. With more, float32 cannot
// tell. The last is how unlikely it must be that computed values look so.
inline constexpr int kFewestDecimals = 3;
inline constexpr int kMostDecimals = 6;
inline constexpr double kLargestCoincidence = 1e-6;

// ---- Random ops ----

// A sound backend draws something this unlikely once in a billion runs.
inline constexpr double kLeastChance = 1e-9;
// In fewer elements, chance may give any pattern.
inline constexpr int64_t kFewestTellingElements = 16;
// Runs on `cpu` that show what a random output may hold, and by how many times their range most of
// its elements must miss them. A normal draw never does, and a Cauchy draw once in 500.
inline constexpr int kSampleDraws = 16;
inline constexpr double kRangesBeyondDraws = 20;

// ---- A hunt, whose backend may regroup arithmetic and quantisation ----

// Measured: the legal rewrites of eight optimisers stay within this many times the bounds.
inline constexpr double kGrossMultipleOfBounds = 16;
// A fused integer kernel may round once where the model rounds twice, and looks functions up in
// tables. In steps, and as a share of the range.
inline constexpr double kGrossQuantizationSteps = 2.5;
inline constexpr double kGrossShareOfQuantizedRange = 0.05;
// A 16-bit value may stay in f32 on one path and be rounded on another. In last places.
inline constexpr double kGrossNarrowPlaces = 4;

// ---- Generated cases ----

// Where two sound oracles use more of the bounds than this, a third may well go past them.
inline constexpr double kLargestShareOfTolerance = 0.5;

// ---- A conversion ----

// B may round this many times as much as A's own formulas would in B's types, as when it finds a
// variance in one pass. Measured on the zoo's equivalent conversions.
inline constexpr double kMostExtraRounding = 4;
// Relative errors of a layer that no quantising explains: of any kind, by clipping, and by a plain
// factor. The zoo's sound int8 and q4 models stay under them.
inline constexpr double kMostLossyError = 0.5;
inline constexpr double kMostClippingError = 0.25;
inline constexpr double kMostGainError = 0.03;
// A factor explains an error if it takes away this share of its squares.
inline constexpr double kLeastExplainedShare = 0.7;
// Past these relative errors, a weight is more than a rounded or a quantised form of A's: bfloat16
// loses 0.2%, and 4 bits lose 10%. So is one whose codes are further off than the last.
inline constexpr double kMostRoundingOfWeight = 0.01;
inline constexpr double kMostQuantizingOfWeight = 0.2;
inline constexpr double kMostLevelsOff = 2;
// A wrong weight is the fault if the layer's error is this many times what quantising the others
// loses. A bias may have been changed on purpose, to offset that.
inline constexpr double kLeastExcessOfWrongWeight = 2;
// Every calibrated quantiser clips a little.
inline constexpr double kLeastNotableClipping = 0.02;
// Of its value. A subnormal that keeps more than this is not lost.
inline constexpr double kLeastLoss = 1.0 / 64;
// A dtype fault that moves the outputs by less is lost in the rounding of bfloat16.
inline constexpr double kLeastHarm = 1.0 / 256;
// Whole numbers that are mere data, such as samples of sound, are rounded like any other. Positions
// are not, and their error grows at least this much on the way to the outputs.
inline constexpr double kLeastMagnification = 64;
// Later nodes make up for an error that would by itself move the outputs this many times as far as
// they do move, as where a quantiser has shifted a scale from one layer to the next.
inline constexpr double kLeastMakingUp = 4;

// ---- Lining up the layers of a conversion ----

// Past this relative error, a tensor is no nearer to one of A's than to another.
inline constexpr double kUnrelatedError = 0.5;
// Values alone must be this near, unless they are quantised.
inline constexpr double kMostErrorByValue = 0.05;
// A tensor in the place of one of A's must have much the same pattern, and a size of that order.
inline constexpr double kLeastCosineByPlace = 0.9;
inline constexpr double kMostErrorByPlace = 8;
// A twin that is turned by more than this many roundings was altered, and not merely rounded.
inline constexpr double kMostTurnOfTwin = 8;
// A fault may fade by this factor before it meets a layer that takes it for rounding.
inline constexpr double kMostFading = 100;

// ---- Lining up a framework's tensors with its export's ----

// A tensor this near to one of the framework's is meant to be that one. Where the outputs are
// right, it must be as near as the second number, so that chance raises no alarm.
inline constexpr double kMostErrorOfNearMiss = 0.02;
inline constexpr double kMostErrorOfHiddenMiss = 1e-3;
// Putting the framework's value in has mended a later tensor if that is then this many last places
// off at most, and this many times nearer than it was.
inline constexpr double kPlacesOfMendedTensor = 100;
inline constexpr double kLeastMending = 10;

// ---- Gradients, against finite differences in float64 ----

// Each element moves by this share of its size, or of kSmallestSteppedSize if it is smaller.
inline constexpr double kGradientStep = 1e-6;
inline constexpr double kSmallestSteppedSize = 0.1;
// The second look takes a step this many times shorter.
inline constexpr double kShorterStep = 8;
// The slopes may differ by this share of the gradient's size along the direction.
inline constexpr double kMostSlopeError = 1e-5;
// The rounding error of an f64 output, in units of its last place.
inline constexpr double kOutputErrorInUlps = 32;
// A slope within this many times the rounding error could hide a fault.
inline constexpr double kLeastSlopeOverNoise = 1000;
// A forward pass in a 16-bit type moves each value, and so each slope, by a few last places.
inline constexpr double kNarrowUlpsOfGradient = 4;

// ---- Varied inputs ----

// A set gets a verdict on every node if its outputs are this many times further off than those of
// any set that has had one. Measured: rounding differs by up to twice from one set to the next.
inline constexpr double kGrowthThatRaisesDoubt = 3;
// But not for an error below this share of the stated resolution, or below the second number, which
// is two last places. The third caps that share, since a 16-bit fault fades on its way out.
inline constexpr double kShareOfResolutionInDoubt = 0.5;
inline constexpr double kLeastErrorInDoubt = 2.4e-7;
inline constexpr double kErrorAlwaysInDoubt = 1e-4;
// Nor if they are within this many times the reference's own error against float64. The gap between
// two sides holds the errors of both.
inline constexpr double kGrowthOverReference = 2 * kGrowthThatRaisesDoubt;
// Wild values make rounding itself far larger, and the faults that they bring on are gross.
inline constexpr double kLeastWildErrorInDoubt = 1e-3;
// A row that moves by this share of its RMS when the other rows change depends on them. With the
// same shapes, `cpu` gives a row that does not the same bits.
inline constexpr double kLeastMixingOfRows = 1e-4;

// ---- Known failures ----

// A fault's error is the same on every processor, and another order of rounding moves the largest
// of many rounding errors by about one bit.
inline constexpr double kAllowedGrowth = 2;

}  // namespace parity
