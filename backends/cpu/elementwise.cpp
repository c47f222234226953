#include <algorithm>
#include <functional>

#include "cpu/arithmetic.h"
#include "cpu/kernels.h"
#include "cpu/simd.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

template <class T>
using Function = T (*)(T);

// Calls `use` with the function object for `op`.
template <class T, class Use>
void with_float_function(UnaryOp op, const Use& use) {
  // clang-format off
  switch (op) {
    case UnaryOp::Neg: return use([](T x) { return -x; });
    case UnaryOp::Abs: return use([](T x) { return std::abs(x); });
    case UnaryOp::Sign:
      return use([](T x) { return x == 0 || is_nan(x) ? x : std::copysign(T{1}, x); });
    case UnaryOp::Floor: return use([](T x) { return std::floor(x); });
    case UnaryOp::Ceil: return use([](T x) { return std::ceil(x); });
    case UnaryOp::Round: return use([](T x) { return std::nearbyint(x); });
    case UnaryOp::Sqrt: return use([](T x) { return std::sqrt(x); });
    case UnaryOp::Exp: return use([](T x) { return std::exp(x); });
    case UnaryOp::Expm1: return use([](T x) { return std::expm1(x); });
    case UnaryOp::Log: return use([](T x) { return std::log(x); });
    case UnaryOp::Log1p: return use([](T x) { return std::log1p(x); });
    case UnaryOp::Sigmoid: return use(logistic<T>);
    case UnaryOp::Erf: return use([](T x) { return std::erf(x); });
    case UnaryOp::Sin: return use([](T x) { return std::sin(x); });
    case UnaryOp::Cos: return use([](T x) { return std::cos(x); });
    case UnaryOp::Tan: return use([](T x) { return std::tan(x); });
    case UnaryOp::Asin: return use([](T x) { return std::asin(x); });
    case UnaryOp::Acos: return use([](T x) { return std::acos(x); });
    case UnaryOp::Atan: return use([](T x) { return std::atan(x); });
    case UnaryOp::Sinh: return use([](T x) { return std::sinh(x); });
    case UnaryOp::Cosh: return use([](T x) { return std::cosh(x); });
    case UnaryOp::Tanh: return use([](T x) { return std::tanh(x); });
    case UnaryOp::Asinh: return use([](T x) { return std::asinh(x); });
    case UnaryOp::Acosh: return use([](T x) { return std::acosh(x); });
    case UnaryOp::Atanh: return use([](T x) { return std::atanh(x); });
  }
  // clang-format on
  fail("unknown unary primitive");
}

template <class T>
Function<T> integer_function(UnaryOp op) {
  if (op == UnaryOp::Neg) return [](T x) { return Subtract{}(T{0}, x); };
  if (op == UnaryOp::Abs) return [](T x) { return x > 0 ? x : Subtract{}(T{0}, x); };
  require(op == UnaryOp::Sign, "this unary primitive takes floats alone");
  return [](T x) { return x > 0 ? T{1} : static_cast<T>(x == 0 ? 0 : -1); };
}

template <class T>
T shift_left(T value, T count) {
  const auto places = static_cast<uint64_t>(count);
  return places < 64 ? static_cast<T>(static_cast<uint64_t>(value) << places) : 0;
}

template <class T>
T shift_right(T value, T count) {
  const auto places = static_cast<uint64_t>(count);
  return places < 64 ? static_cast<T>(static_cast<uint64_t>(value) >> places) : 0;
}

// Calls `use` with the function object for `op`.
template <class T, class Use>
void with_binary(BinaryOp op, const Use& use) {
  if (op == BinaryOp::Add) return use(Add{});
  if (op == BinaryOp::Sub) return use(Subtract{});
  if (op == BinaryOp::Mul) return use(Multiply{});
  if (op == BinaryOp::Div) return use(Divide{});
  if (op == BinaryOp::Rem) return use(Remainder{});
  if (op == BinaryOp::Pow) return use(Power{});
  if (op == BinaryOp::Min) return use(Minimum{});
  if (op == BinaryOp::Max) return use(Maximum{});
  if constexpr (std::is_integral_v<T>) {
    if (op == BinaryOp::And) return use(std::bit_and<T>{});
    if (op == BinaryOp::Or) return use(std::bit_or<T>{});
    if (op == BinaryOp::Xor) return use(std::bit_xor<T>{});
    return use(op == BinaryOp::ShiftLeft ? &shift_left<T> : &shift_right<T>);
  }
  fail("this binary primitive takes integers alone");
}

// Exporters write a square as Pow, and one multiplication rounds to the same result.
bool is_all_twos(const Array& x) {
  const Layout line = collapse({x.layout}).front();
  const bool is_one_element =
      line.shape.size() == 1 && (line.strides[0] == 0 || line.shape[0] == 1);
  return is_one_element && visit_storage(x.storage, [&]<class T>(T) { return *data<T>(x) == 2; });
}

}  // namespace

Array Kernels::unary(UnaryOp op, const Array& x) {
  Array out = allocate(x.storage, x.shape());
  if (x.storage == DType::Float32 && simd::has_unary(op)) {
    // Vectors round differently from <cmath>, and a layout must not change a result.
    const Array source = dense(x);
    for_each_stretch({out.layout, source.layout}, [&](const Stretch& stretch) {
      simd::unary(op, Line<float>(source, stretch, 1).first, Line<float>(out, stretch, 0).first,
                  stretch.length);
    });
    return out;
  }
  visit_storage(x.storage, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      with_float_function<T>(op, [&](const auto& function) { map<T, T>(out, x, function); });
    } else {
      map<T, T>(out, x, integer_function<T>(op));
    }
  });
  return out;
}

Array Kernels::binary(BinaryOp op, const Array& a, const Array& b) {
  if (op == BinaryOp::Pow && is_all_twos(b)) return binary(BinaryOp::Mul, a, a);
  const bool has_vectors = a.storage == DType::Float32 && simd::has_binary(op);
  const bool is_simple = has_vectors && Chain::can_read(a) && Chain::can_read(b);
  if (has_vectors && !is_simple && op == BinaryOp::Pow) return binary(op, dense(a), dense(b));
  Array out = allocate(a.storage, a.shape());
  if (is_simple) {
    for_each_stretch({out.layout, a.layout, b.layout}, [&](const Stretch& stretch) {
      const Line<float> left(a, stretch, 1);
      const Line<float> right(b, stretch, 2);
      simd::binary(op, left.first, left.stride, right.first, right.stride,
                   Line<float>(out, stretch, 0).first, stretch.length);
    });
    return out;
  }
  visit_storage(a.storage, [&]<class T>(T) {
    with_binary<T>(op, [&](auto function) { map<T, T>(out, a, b, function); });
  });
  return out;
}

Array Kernels::compare(CompareOp op, const Array& a, const Array& b) {
  Array out = allocate(DType::Bool, a.shape());
  visit_storage(a.storage, [&]<class T>(T) {
    switch (op) {
      case CompareOp::Equal:
        return map<uint8_t, T>(out, a, b, std::equal_to{});
      case CompareOp::NotEqual:
        return map<uint8_t, T>(out, a, b, std::not_equal_to{});
      case CompareOp::Less:
        return map<uint8_t, T>(out, a, b, std::less{});
      case CompareOp::LessEqual:
        return map<uint8_t, T>(out, a, b, std::less_equal{});
    }
  });
  return out;
}

Array Kernels::select(const Array& condition, const Array& if_true, const Array& if_false) {
  Array out = allocate(if_true.storage, if_true.shape());
  visit_storage(out.storage, [&]<class T>(T) {
    for_each_stretch({out.layout, condition.layout, if_true.layout, if_false.layout},
                     [&](const Stretch& stretch) {
                       const Line<T> to(out, stretch, 0);
                       const Line<uint8_t> flags(condition, stretch, 1);
                       const Line<T> yes(if_true, stretch, 2);
                       const Line<T> no(if_false, stretch, 3);
                       for (int64_t i = 0; i < stretch.length; ++i)
                         to[i] = flags[i] != 0 ? yes[i] : no[i];
                     });
  });
  return out;
}

}  // namespace parity::cpu
