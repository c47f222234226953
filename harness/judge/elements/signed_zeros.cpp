#include "judge/elements/signed_zeros.h"

#include <cmath>

#include "judge/elements/chunks.h"

namespace parity {
namespace {

struct FlippedZeros {
  int64_t count = 0;
  Ints first;
  bool is_first_negative = false;

  void add(const HostTensor& got, const HostTensor& want) {
    if (!is_float(want.type())) return;
    std::array<double, kChunkSize> gots;
    for_each_chunk<double>(want, [&](int64_t start, std::span<const double> wants) {
      if (std::ranges::find(wants, 0.0) == wants.end()) return;
      load_chunk(got, start, std::span(gots.data(), wants.size()));
      for (size_t i = 0; i < wants.size(); ++i) {
        if (wants[i] != 0 || gots[i] != 0 || std::signbit(wants[i]) == std::signbit(gots[i]))
          continue;
        if (count++ > 0) continue;
        first = unravel(start + i, want.shape());
        is_first_negative = std::signbit(gots[i]);
      }
    });
  }
};

}  // namespace

std::vector<Remark> zeros_of_other_sign(const std::vector<HostValue>& got,
                                        const std::vector<HostValue>& want, const Rules& rules) {
  std::vector<Remark> remarks;
  for (size_t i = 0; i < std::min(got.size(), want.size()); ++i) {
    if (rules.outputs[i].knowable != Knowable::Everything || !has_same_form(got[i], want[i]))
      continue;
    FlippedZeros zeros;
    all_tensor_pairs(got[i], want[i], [&](const HostTensor& x, const HostTensor& wanted) {
      zeros.add(x, wanted);
      return true;
    });
    if (zeros.count == 0) continue;
    const bool has_index = want[i].is_tensor() && !zeros.first.empty();
    remarks.push_back({.kind = zeros.is_first_negative ? Remark::Kind::NegativeZeros
                                                       : Remark::Kind::PositiveZeros,
                       .subject = str(rules.outputs[i].name, has_index ? str(zeros.first) : ""),
                       .count = zeros.count});
  }
  return remarks;
}

}  // namespace parity
