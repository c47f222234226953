#include <gmock/gmock.h>

#include <numeric>

#include "core/float_format.h"
#include "cpu/cpu.h"

// The fast paths for 16-bit floats, against the plain rule for one number.
namespace parity {
namespace {

constexpr uint32_t kEveryCode = 1U << 16;

uint32_t bits_or_nan(float value) {
  return std::isnan(value) ? ~0U : std::bit_cast<uint32_t>(value);
}

class SixteenBits : public testing::TestWithParam<DType> {};

TEST_P(SixteenBits, RoundsEveryValueAndTieAndTheirNeighbours) {
  std::vector<float> values;
  for (uint32_t code = 0; code < kEveryCode; ++code) {
    const float value = decode_float(code, GetParam());
    const float half_step = (value - decode_float((code - 1) % kEveryCode, GetParam())) / 2;
    for (const float x : {value, value - half_step, value + half_step})
      values.insert(values.end(), {x, std::nextafter(x, INFINITY), std::nextafter(x, -INFINITY)});
  }
  const auto cpu = make_cpu_primitives();
  const Array x = cpu->upload(HostTensor::of(DType::Float32, {std::ssize(values)}, values));
  const HostTensor got = cpu->download(cpu->round_to(x, GetParam(), {}));
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(bits_or_nan(got.elements<float>()[i]),
              bits_or_nan(static_cast<float>(round_to_float(values[i], GetParam(), {}))))
        << values[i];
  }
}

TEST_P(SixteenBits, DecodesALargeTensor) {
  const HostTensor codes(GetParam(), GetParam(), {kEveryCode});
  std::iota(codes.elements<uint16_t>().begin(), codes.elements<uint16_t>().end(), 0);
  const HostTensor got = codes.stored_as(DType::Float32);
  for (uint32_t code = 0; code < kEveryCode; ++code)
    ASSERT_EQ(bits_or_nan(got.elements<float>()[code]),
              bits_or_nan(decode_float(code, GetParam())));
}

INSTANTIATE_TEST_SUITE_P(Cpu, SixteenBits, testing::Values(DType::Float16, DType::BFloat16));

}  // namespace
}  // namespace parity
