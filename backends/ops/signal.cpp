#include <numbers>

#include "ops/fourier.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// The last axis holds the real part, and maybe the imaginary one.
ComplexTensor unpack_complex(const Tensor& x) {
  require(x.dim(-1) == 1 || x.dim(-1) == 2, "the last axis of ", x.shape(),
          " must have size 1 or 2");
  const Tensor real = pick(x, -1, 0);
  return {real, x.dim(-1) == 2 ? pick(x, -1, 1) : full_like(real, 0)};
}

Tensor pack_complex(const ComplexTensor& x) { return stack({x.real, x.imaginary}, -1); }

int64_t unique_bins(int64_t length) { return length / 2 + 1; }

Tensor spectrum_of(const Tensor& signal, bool is_one_sided) {
  const int64_t length = signal.dim(-2);
  ComplexTensor bins = fourier_transform(unpack_complex(signal));
  // A real signal's first and middle bins are real, and should not show rounding noise.
  if (signal.dim(-1) == 1) {
    bins.imaginary =
        where(equal(2 * iota(signal.workspace(), length) % length, 0), 0, bins.imaginary);
  }
  const Tensor spectrum = pack_complex(bins);
  return is_one_sided ? slice(spectrum, -2, {0, unique_bins(length)}) : spectrum;
}

// A real signal's spectrum goes on with the conjugates of its first half, backward.
ComplexTensor whole_spectrum(const ComplexTensor& half, int64_t length) {
  const int64_t missing = length - unique_bins(length);
  const auto mirror = [&](const Tensor& part) { return slice(part, -1, {missing, missing, -1}); };
  return {concat({half.real, mirror(half.real)}, -1),
          concat({half.imaginary, -mirror(half.imaginary)}, -1)};
}

int64_t dft_axis(Call& call) {
  const int64_t rank = call.input(0).rank();
  const int64_t requested =
      call.has_input(2) ? read_int(call.input(2)) : call.get<int64_t>("axis", -2);
  const int64_t axis = normalize_axis(requested, rank);
  require(axis < rank - 1, "axis ", requested, " holds the parts of complex numbers");
  return axis;
}

// The first axis is the batch, unless it is the one that is transformed.
int64_t first_axis_of_signals(Call& call) { return std::min<int64_t>(dft_axis(call), 1); }

Tensor dft_op(Call& call) {
  const Tensor& input = input_of_min_rank(call, 0, 2);
  const int64_t axis = dft_axis(call);
  const bool is_inverse = call.flag("inverse");
  const bool is_one_sided = call.flag("onesided");
  const bool gives_reals = is_inverse && is_one_sided;
  int64_t length = gives_reals ? 2 * (input.dim(axis) - 1) : input.dim(axis);
  if (call.has_input(1)) length = read_int(call.input(1));
  require(length > 0, "dft_length ", length, " must be positive");

  const Tensor x =
      fit_axis(move_axis(input, axis, -2), -2, gives_reals ? unique_bins(length) : length);
  if (!is_inverse) return move_axis(spectrum_of(x, is_one_sided), -2, axis);
  const ComplexTensor spectrum = unpack_complex(x);
  const Tensor y =
      gives_reals
          ? unsqueeze(inverse_fourier_transform(whole_spectrum(spectrum, length)).real, {-1})
          : pack_complex(inverse_fourier_transform(spectrum));
  return move_axis(y, -2, axis);
}

Tensor stft_op(Call& call) {
  // PyTorch's exporter leaves out the last axis of a real signal, and ONNX Runtime allows that.
  const Tensor signal =
      call.input(0).rank() == 2 ? unsqueeze(call.input(0), {2}) : input_of_rank(call, 0, 3);
  const int64_t step = read_int(call.input(1));
  int64_t length = call.has_input(2) ? call.input(2).size() : signal.dim(1);
  if (call.has_input(3)) length = read_int(call.input(3));
  require(step > 0, "frame_step ", step, " must be positive");
  require(length > 0 && length <= signal.dim(1), "frame_length ", length, " is out of range [1, ",
          signal.dim(1), "]");

  const Tensor starts =
      positions_along(call.workspace(), 2, 0, (signal.dim(1) - length) / step + 1) * step;
  Tensor frames = take(signal, starts + iota(call.workspace(), length), 1);
  if (call.has_input(2)) frames = frames * unsqueeze(input_of_shape(call, 2, {length}), {1});
  return spectrum_of(frames, call.flag("onesided"));
}

DType output_type(Call& call) { return type_attribute(call, "output_datatype", DType::Float32); }
Tensor in_output_type(Call& call, const Tensor& y) { return convert(y, output_type(call)); }
bool gives_float64(Call& call) { return output_type(call) == DType::Float64; }

// a0 - a1 cos(2 pi n / period) + a2 cos(4 pi n / period), where the three sum to `peak`. Written
// from there, the peak is exact, and so survives being cut to an integer.
Tensor cosine_window(Call& call, double a1, double a2, double peak = 1) {
  const int64_t size = read_int(call.input(0));
  const Tensor steps = ramp(call.workspace(), size, DType::Float64);
  const Tensor angle = 2 * std::numbers::pi * steps / (call.flag("periodic") ? size : size - 1);
  return in_output_type(call, peak - a1 * (1 + cos(angle)) - a2 * (1 - cos(2 * angle)));
}

Tensor hann_window_op(Call& call) { return cosine_window(call, 0.5, 0); }
Tensor hamming_window_op(Call& call) {
  if (call.version() < 29) return cosine_window(call, 21.0 / 46, 0);
  const auto beta = call.get<double>("beta");
  // The attributes are float32, in which the defaults sum to exactly 1.
  return cosine_window(call, beta, 0, static_cast<float>(call.get<double>("alpha") + beta));
}
Tensor blackman_window_op(Call& call) { return cosine_window(call, 0.5, 0.08); }

// The spectrogram bins at which the triangles start, peak and end: [bands + 2]. They are evenly
// spaced in mels, which are a multiple of log(1 + hertz / 700).
Tensor mel_edges(const Call& call, int64_t bands, int64_t dft_length) {
  constexpr double kCornerHertz = 700;
  const int64_t rate = read_int(call.input(2));
  require(rate > 0, "sample_rate ", rate, " must be positive");
  const double low = std::log1p(read_float(call.input(3)) / kCornerHertz);
  const double high = std::log1p(read_float(call.input(4)) / kCornerHertz);
  std::vector<double> edges(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = kCornerHertz * std::expm1(low + (high - low) * i / (bands + 2));
    edges[i] = std::floor((dft_length + 1) * hertz / rate);
  }
  return float_table(call.workspace(), {bands + 2}, DType::Float64, edges);
}

Tensor mel_weight_matrix_op(Call& call) {
  const int64_t bands = element_count({read_int(call.input(0))});
  const int64_t dft_length = element_count({read_int(call.input(1))});
  element_count({unique_bins(dft_length), bands});  // Refuses a huge result before any work.
  const Tensor edges = mel_edges(call, bands, dft_length);
  const Tensor peak = slice(edges, 0, {1, bands});
  const Tensor bin =
      unsqueeze(ramp(call.workspace(), unique_bins(dft_length), DType::Float64), {1});
  const Tensor width =
      where(bin < peak, peak - slice(edges, 0, {0, bands}), slice(edges, 0, {2, bands}) - peak);
  return in_output_type(call, maximum(1 - abs(bin - peak) / maximum(width, 1), 0));
}

constexpr OpTraits kWindow{
    .shaping_inputs = {0}, .error_scale = ErrorScale::One, .has_float32_step = gives_float64};

const OpFamily kSignal{
    {"DFT",
     dft_op,
     {.shaping_inputs = {1, 2},
      .error_scale = ErrorScale::Mixed,
      .first_mixed_axis = first_axis_of_signals}},
    {"STFT", stft_op, {.shaping_inputs = {1, 3}, .error_scale = ErrorScale::Channel}},
    {"HannWindow", hann_window_op, kWindow},
    {"HammingWindow", hamming_window_op, kWindow},
    {"BlackmanWindow", blackman_window_op, kWindow},
    {"MelWeightMatrix", mel_weight_matrix_op, {.shaping_inputs = {0, 1}}},
};

}  // namespace
}  // namespace parity
