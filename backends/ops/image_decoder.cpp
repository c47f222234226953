#include <leptonica/allheaders.h>

#include <memory>

#include "core/math.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

struct DestroyPix {
  void operator()(PIX* pix) const { pixDestroy(&pix); }
};
using Pix = std::unique_ptr<PIX, DestroyPix>;

// [height, width, 3], which is empty where the bytes are not an image.
HostTensor decode_rgb(const std::vector<uint8_t>& bytes) {
  setMsgSeverity(L_SEVERITY_NONE);
  const Pix decoded(pixReadMem(bytes.data(), bytes.size()));
  const Pix rgb(decoded ? pixConvertTo32(decoded.get()) : nullptr);
  const int height = rgb ? pixGetHeight(rgb.get()) : 0;
  const int width = rgb ? pixGetWidth(rgb.get()) : 0;
  HostTensor image(DType::UInt8, DType::UInt8, {height, width, 3});
  auto channel = image.elements<uint8_t>().begin();
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      l_uint32 pixel = 0;
      pixGetPixel(rgb.get(), column, row, &pixel);
      for (const int shift : {L_RED_SHIFT, L_GREEN_SHIFT, L_BLUE_SHIFT})
        *channel++ = static_cast<uint8_t>(pixel >> shift);
    }
  }
  return image;
}

Tensor as_rgb(const Tensor& rgb) { return rgb; }
Tensor as_bgr(const Tensor& rgb) { return flip(rgb, 2); }

// The luma of ITU-R BT.601, in units of 2^-16.
Tensor as_grayscale(const Tensor& rgb) {
  const Tensor luma =
      cast(rgb, DType::Int64) * int_table(rgb.workspace(), {3}, {19595, 38470, 7471});
  return cast((sum(luma, {2}) + 0x8000) / 0x10000, DType::UInt8);
}

Tensor image_decoder_op(Call& call) {
  const auto format = call.choice<Tensor (*)(const Tensor&)>(
      "pixel_format", {{"RGB", as_rgb}, {"BGR", as_bgr}, {"Grayscale", as_grayscale}});
  const std::vector<uint8_t> bytes = to_host(input_of_rank(call, 0, 1)).values<uint8_t>();
  return format(from_host(call.workspace(), decode_rgb(bytes)));
}

const OpFamily kImageDecoder{{"ImageDecoder", image_decoder_op}};

}  // namespace
}  // namespace parity
