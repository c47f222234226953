#pragma once

#include "ops/microsoft/common.h"

namespace parity::microsoft {

// How a cache holds keys or values: as they are, or as multiples of a scale in 8 or 4 bits. Both
// directions take and give [batch, heads, sequence, features].
class CacheFormat {
 public:
  // `mode` names the attribute that says how it is quantised. `heads` are those that will go in.
  CacheFormat(Call& call, const char* mode, int64_t scale_index, const Tensor& heads, DType stored,
              int64_t bits);

  Tensor stored(const Tensor& heads) const;
  Tensor real(const Tensor& stored) const;

 private:
  std::optional<Tensor> scale_;
  DType real_type_;
  DType stored_type_;
  int64_t features_;
  int64_t bits_;
};

}  // namespace parity::microsoft
