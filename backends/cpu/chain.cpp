#include "cpu/chain.h"

#include "cpu/simd.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

// So many elements stay in the first cache from step to step.
constexpr int64_t kChunk = 2048;
// Each is kept alive for as long as the chain is.
constexpr int64_t kMostWholeOperands = 2;

}  // namespace

bool Chain::can_read(const Array& x) {
  if (element_count(x.shape()) == 1) return true;
  size_t axis = x.shape().size() - 1;
  while (axis > 0 && x.shape()[axis] == 1) --axis;
  return x.layout.strides[axis] == 0 || x.layout.strides[axis] == 1;
}

bool Chain::has_room() const {
  const auto is_whole = [](const Step& step) {
    return step.operand.buffer && step.operand.layout.is_dense();
  };
  return steps.size() + 2 < Stretch::kMaxArrays &&
         std::ranges::count_if(steps, is_whole) < kMostWholeOperands;
}

Array Kernels::run(const Chain& chain) {
  Array out = allocate(DType::Float32, chain.source.shape());
  std::vector<Layout> layouts{out.layout, chain.source.layout};
  for (const Chain::Step& step : chain.steps)
    layouts.push_back(step.operand.buffer ? step.operand.layout : out.layout);
  for_each_stretch(layouts, [&](const Stretch& stretch) {
    for (int64_t start = 0; start < stretch.length; start += kChunk) {
      const int64_t count = std::min(kChunk, stretch.length - start);
      const auto part = [&](const Array& x, size_t array) {
        const Line<float> line(x, stretch, array);
        return std::pair<const float*, int64_t>(&line[start], line.stride);
      };
      float* to = &Line<float>(out, stretch, 0)[start];
      auto value = part(chain.source, 1);
      for (size_t i = 0; i < chain.steps.size(); ++i, value = {to, 1}) {
        const Chain::Step& step = chain.steps[i];
        if (const auto* op = std::get_if<UnaryOp>(&step.op)) {
          simd::unary(*op, value.first, to, count);
          continue;
        }
        auto other = part(step.operand, i + 2);
        if (step.is_swapped) std::swap(value, other);
        simd::binary(std::get<BinaryOp>(step.op), value.first, value.second, other.first,
                     other.second, to, count);
      }
    }
  });
  return out;
}

}  // namespace parity::cpu
