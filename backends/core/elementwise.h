#pragma once

#include <optional>
#include <type_traits>

#include "core/tensor.h"

// Elementwise operations. Operands broadcast, and tensors must have the same type.
namespace parity {

// A tensor, or a plain number that takes the type of the tensor beside it.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar number) : number_(number) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : number_(number) {}

  // As a tensor. `other` must be one if this is a number.
  Tensor beside(const Operand& other) const;

 private:
  const Tensor* tensor_ = nullptr;
  Scalar number_ = 0;
};

// Converts numbers and bools as ONNX's Cast does, and rounds to `type` at once.
Tensor cast(const Tensor& x, DType type, Rounding rounding = {});
// Between float32 and uint32 bits, or float64 and uint64 bits.
Tensor float_to_bits(const Tensor& x);
Tensor bits_to_float(const Tensor& bits);

Tensor unary(UnaryOp op, const Tensor& x);
Tensor binary(BinaryOp op, const Operand& a, const Operand& b);
Tensor compare(CompareOp op, const Operand& a, const Operand& b);
Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);

inline Tensor operator-(const Tensor& x) { return unary(UnaryOp::Neg, x); }
inline Tensor abs(const Tensor& x) { return unary(UnaryOp::Abs, x); }
inline Tensor sign(const Tensor& x) { return unary(UnaryOp::Sign, x); }
inline Tensor floor(const Tensor& x) { return unary(UnaryOp::Floor, x); }
inline Tensor ceil(const Tensor& x) { return unary(UnaryOp::Ceil, x); }
inline Tensor round(const Tensor& x) { return unary(UnaryOp::Round, x); }
inline Tensor sqrt(const Tensor& x) { return unary(UnaryOp::Sqrt, x); }
inline Tensor exp(const Tensor& x) { return unary(UnaryOp::Exp, x); }
inline Tensor expm1(const Tensor& x) { return unary(UnaryOp::Expm1, x); }
inline Tensor log(const Tensor& x) { return unary(UnaryOp::Log, x); }
inline Tensor log1p(const Tensor& x) { return unary(UnaryOp::Log1p, x); }
inline Tensor sigmoid(const Tensor& x) { return unary(UnaryOp::Sigmoid, x); }
inline Tensor erf(const Tensor& x) { return unary(UnaryOp::Erf, x); }
inline Tensor sin(const Tensor& x) { return unary(UnaryOp::Sin, x); }
inline Tensor cos(const Tensor& x) { return unary(UnaryOp::Cos, x); }
inline Tensor tanh(const Tensor& x) { return unary(UnaryOp::Tanh, x); }

inline Tensor operator+(const Operand& a, const Operand& b) { return binary(BinaryOp::Add, a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return binary(BinaryOp::Sub, a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return binary(BinaryOp::Mul, a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return binary(BinaryOp::Div, a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return binary(BinaryOp::Rem, a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return binary(BinaryOp::And, a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return binary(BinaryOp::Or, a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return binary(BinaryOp::Xor, a, b); }
inline Tensor pow(const Operand& a, const Operand& b) { return binary(BinaryOp::Pow, a, b); }
inline Tensor minimum(const Operand& a, const Operand& b) { return binary(BinaryOp::Min, a, b); }
inline Tensor maximum(const Operand& a, const Operand& b) { return binary(BinaryOp::Max, a, b); }
inline Tensor clamp(const Tensor& x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}

inline Tensor equal(const Operand& a, const Operand& b) { return compare(CompareOp::Equal, a, b); }
inline Tensor not_equal(const Operand& a, const Operand& b) {
  return compare(CompareOp::NotEqual, a, b);
}
inline Tensor operator<(const Operand& a, const Operand& b) {
  return compare(CompareOp::Less, a, b);
}
inline Tensor operator<=(const Operand& a, const Operand& b) {
  return compare(CompareOp::LessEqual, a, b);
}
inline Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
inline Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }

inline Tensor logical_not(const Tensor& x) { return x ^ 1; }
inline Tensor is_nan(const Tensor& x) { return not_equal(x, x); }
inline Tensor is_finite(const Tensor& x) { return abs(x) < INFINITY; }

}  // namespace parity
