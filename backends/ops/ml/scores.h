#pragma once

#include <vector>

#include "core/math.h"
#include "ops/call.h"

// What the classical models share: their samples, their coefficients, and their scores.
namespace parity::ml {

// Input 0 as [samples, features]. A vector is one sample.
Tensor samples_of(const Call& call, DType type = DType::Float32);

// A list of floats as a float32 tensor. Throws Invalid unless it fills the shape.
Tensor floats_of_shape(Call& call, const char* name, const Shape& shape);
// The same for a matrix of `rows` rows, whose length must be the number of features.
Tensor row_for_each(Call& call, const char* name, int64_t rows, const Tensor& samples);

// Numbered as in TreeEnsemble.
enum class Transform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };
Transform post_transform_of(Call& call);
// Of [samples, classes].
Tensor transformed(const Tensor& scores, Transform transform);

// The class labels, from the attribute for strings or from the one named.
HostTensor class_labels(Call& call, const char* ints_name);
// For [samples, classes]: the label of each row's first largest score.
Tensor top_labels(const Tensor& scores, const HostTensor& labels);
// A model of two classes may score the second alone. This puts the first one's score before it.
Tensor with_opposite(const Tensor& score, bool is_probability);

}  // namespace parity::ml
