#version 450
#include "common.glsl"

#define SETTINGS int width; bool is_signed;
#include "map_one.glsl"

uint apply(uint x) {
  return is_signed ? uint(bitfieldExtract(int(x), 0, width)) : bitfieldExtract(x, 0, width);
}
