#pragma once

#include <memory>

#include "core/primitives.h"

namespace parity {

// Floats as f32 or f64, integers as i64 or u64, and bools as bytes.
std::unique_ptr<Primitives> make_cpu_primitives(const PrimitiveOptions& options = {});
// The same, with neighbouring steps joined into one pass. An array of fewer elements is not worth
// that, since it stays in the first cache from one pass to the next.
std::unique_ptr<Primitives> make_fusing_cpu_primitives(const PrimitiveOptions& options = {},
                                                       int64_t fewest_elements = 4096);

// How many threads one primitive may use, for the whole process. It starts at 1.
void set_cpu_threads(int count);
int cpu_threads();

}  // namespace parity
