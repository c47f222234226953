// The first step of a new backend: one kernel of its own, and the built-in CPU's for the rest.
#include <cpu/cpu.h>
#include <plugin/forwarding.h>
#include <plugin/primitives_plugin.h>

namespace {

using namespace parity;

class OwnMatmul final : public ForwardingPrimitives {
 public:
  OwnMatmul() : ForwardingPrimitives(make_cpu_primitives()) {}

  DeviceInfo device_info() const override {
    return {"CPU", "own float32 matmul, the rest built in"};
  }

  Array matmul(const Array& a, const Array& b) override {
    if (a.storage != DType::Float32) return ForwardingPrimitives::matmul(a, b);
    const int64_t m = a.shape().rbegin()[1];
    const int64_t k = a.shape().back();
    const int64_t n = b.shape().back();
    const std::vector<float> left = elements_of(a);
    const std::vector<float> right = elements_of(b);
    const HostTensor product(DType::Float32, DType::Float32, with_dim(a.shape(), -1, n));
    for (int64_t i = 0; i < product.size(); ++i) {
      const int64_t row = i / n;
      const int64_t batch = row / m;
      double sum = 0;
      for (int64_t j = 0; j < k; ++j) {
        sum += double{left[row * k + j]} * right[(batch * k + j) * n + i % n];
      }
      product.elements<float>()[i] = static_cast<float>(sum);
    }
    return upload(product);
  }

 private:
  // An operand may have any strides, and assemble() makes a row-major copy.
  std::vector<float> elements_of(const Array& x) {
    return download(assemble(x.shape(), {{x, whole_region(x.shape())}})).values<float>();
  }
};

std::unique_ptr<Primitives> make(const OptionReader& /*option*/) {
  return std::make_unique<OwnMatmul>();
}

}  // namespace

PARITY_PRIMITIVES_PLUGIN(make)
