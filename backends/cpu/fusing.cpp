#include "cpu/fusing.h"

#include <variant>

#include "cpu/simd.h"

namespace parity::cpu {
namespace {

struct Unfolding {
  Array x;
  Window window;
  Scalar padding;
};

// Always dense and f32, since a view of it is a view of what was made.
struct Deferred final : Buffer {
  std::variant<Array, Chain, Unfolding> state;
};

Array deferred(const Shape& shape, auto work) {
  auto buffer = std::make_shared<Deferred>();
  buffer->state = std::move(work);
  return {std::move(buffer), DType::Float32, Layout::dense(shape)};
}

Deferred* as_deferred(const Array& x) { return dynamic_cast<Deferred*>(x.buffer.get()); }

template <class Work>
const Work* pending(const Array& x) {
  const Deferred* buffer = as_deferred(x);
  return buffer != nullptr ? std::get_if<Work>(&buffer->state) : nullptr;
}

}  // namespace

bool Fusing::is_worth_deferring(DType storage, const Shape& shape) const {
  return storage == DType::Float32 && element_count(shape) >= fewest_elements_;
}

const Array& Fusing::made(const Array& x) {
  Deferred* buffer = as_deferred(x);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller gives it a temporary.
  if (buffer == nullptr) return x;
  if (const auto* chain = std::get_if<Chain>(&buffer->state)) buffer->state = plain_.run(*chain);
  if (const auto* it = std::get_if<Unfolding>(&buffer->state))
    buffer->state = plain_.unfold(it->x, it->window, it->padding);
  return std::get<Array>(buffer->state);
}

std::optional<Chain> Fusing::chain_to(const Array& x) {
  const auto* chain = pending<Chain>(x);
  if (chain != nullptr && chain->has_room()) return *chain;
  return Chain::can_read(made(x)) ? std::optional(Chain{made(x)}) : std::nullopt;
}

Array Fusing::unary(UnaryOp op, const Array& x) {
  const bool can_wait =
      is_worth_deferring(x.storage, x.shape()) && simd::has_unary(op) && x.layout.is_dense();
  std::optional<Chain> chain = can_wait ? chain_to(x) : std::nullopt;
  if (!chain) return plain_.unary(op, made(x));
  chain->steps.push_back({op});
  return deferred(x.shape(), *std::move(chain));
}

Array Fusing::binary(BinaryOp op, const Array& a, const Array& b) {
  if (is_worth_deferring(a.storage, a.shape()) && simd::has_binary(op) && op != BinaryOp::Pow) {
    const bool is_swapped = pending<Chain>(a) == nullptr && pending<Chain>(b) != nullptr;
    const Array& other = made(is_swapped ? a : b);
    if (auto chain = Chain::can_read(other) ? chain_to(is_swapped ? b : a) : std::nullopt) {
      chain->steps.push_back({op, other, is_swapped});
      return deferred(a.shape(), *std::move(chain));
    }
  }
  return plain_.binary(op, made(a), made(b));
}

Array Fusing::unfold(const Array& x, const Window& window, Scalar padding) {
  const Shape shape{x.shape()[0], x.shape()[1], element_count(window.kernel),
                    element_count(window.output)};
  if (!is_worth_deferring(x.storage, shape)) return plain_.unfold(made(x), window, padding);
  return deferred(shape, Unfolding{made(x), window, padding});
}

Array Fusing::reduce(ReduceOp op, const Array& x, int64_t axis) {
  constexpr int64_t kTapAxis = 2;
  const auto* it = axis == kTapAxis && x.shape().back() > 1 ? pending<Unfolding>(x) : nullptr;
  if (auto pooled = it != nullptr ? plain_.pool(op, it->x, it->window, it->padding) : std::nullopt)
    return *std::move(pooled);
  return plain_.reduce(op, made(x), axis);
}

Array Fusing::assemble(const Shape& shape, const std::vector<Piece>& pieces) {
  std::vector<Piece> ready = pieces;
  for (Piece& piece : ready) piece.source = Array(made(piece.source));
  return plain_.assemble(shape, ready);
}

}  // namespace parity::cpu
