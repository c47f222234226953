#include "judge/elements/chunks.h"

#include "core/vectors.h"

namespace parity {

void load_chunk(const HostTensor& tensor, int64_t start, std::span<double> out) {
  if (tensor.storage() != DType::Float32) return load_chunk<double>(tensor, start, out);
  in_vectors([in = tensor.elements<float>().data() + start, out] {
    for (size_t i = 0; i < out.size(); ++i) out[i] = in[i];
  });
}

}  // namespace parity
