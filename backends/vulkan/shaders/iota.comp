#version 450
// Elements: 4 8
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Address result;
  uint count;
};

void main() {
  uint index = invocation_index();
  if (index < count) store(result, index, index);
}
