#include "judge/elements/chunks.h"

#include "core/float_table.h"
#include "core/vectors.h"

namespace parity {

void load_chunk(const HostTensor& tensor, int64_t start, std::span<double> out) {
  if (const auto table = table_of_values(tensor.storage()); !table.empty()) {
    std::ranges::transform(tensor.elements<uint16_t>().subspan(start, out.size()), out.begin(),
                           [&](uint16_t bits) { return table[bits]; });
    return;
  }
  if (tensor.storage() != DType::Float32) return load_chunk<double>(tensor, start, out);
  in_vectors([in = tensor.elements<float>().data() + start, out] {
    for (size_t i = 0; i < out.size(); ++i) out[i] = in[i];
  });
}

}  // namespace parity
