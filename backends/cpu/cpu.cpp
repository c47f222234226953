#include "cpu/cpu.h"

#include <cblas.h>

#include <cstring>

#include "cpu/fusing.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

// In no header, and only in a build of OpenBLAS with threads.
extern "C" [[gnu::weak]] int blas_thread_shutdown_();

namespace parity {
namespace cpu {
namespace {

// As a float it is large and finite: max and min cannot drop it as they might a NaN.
constexpr int kPoisonByte = 0x7B;

std::span<std::byte> bytes_of(const Array& x) {
  return {data<std::byte>(x),
          static_cast<size_t>(element_count(x.shape()) * byte_width(x.storage))};
}

// They spin between calls, on the cores that ours need. After a fork, setting their number at all
// would start them again.
void stop_blas_threads() {
  if (openblas_get_num_threads() == 1) return;
  openblas_set_num_threads(1);
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}

}  // namespace

Kernels::Kernels(const PrimitiveOptions& options) : options_(options) {
  stop_blas_threads();
  for (const DType type : all_dtypes()) {
    if (is_narrow_float(type)) storage_types_.set(type, DType::Float32);
    if (is_integer(type) && type != DType::UInt64) storage_types_.set(type, DType::Int64);
  }
}

DeviceInfo Kernels::device_info() const { return {"CPU", openblas_get_config()}; }

Array Kernels::allocate(DType storage, const Shape& shape) const {
  auto buffer = std::make_shared<HostBuffer>();
  buffer->bytes = allocate_bytes(element_count(shape) * byte_width(storage));
  Array result{std::move(buffer), storage, Layout::dense(shape)};
  if (options_.poison) std::memset(bytes_of(result).data(), kPoisonByte, bytes_of(result).size());
  return result;
}

Array Kernels::allocate_zeros(DType storage, const Shape& shape) const {
  Array result = allocate(storage, shape);
  std::memset(bytes_of(result).data(), 0, bytes_of(result).size());
  return result;
}

}  // namespace cpu

std::unique_ptr<Primitives> make_cpu_primitives(const PrimitiveOptions& options) {
  return std::make_unique<cpu::Kernels>(options);
}

std::unique_ptr<Primitives> make_fusing_cpu_primitives(const PrimitiveOptions& options,
                                                       int64_t fewest_elements) {
  return std::make_unique<cpu::Fusing>(options, fewest_elements);
}

void set_cpu_threads(int count) {
  cpu::stop_blas_threads();
  cpu::set_thread_count(count);
}
int cpu_threads() { return cpu::thread_count(); }

}  // namespace parity
