#version 450
// Elements: 4 8
#include "common.glsl"

#define SETTINGS int width; bool is_signed;
#include "map_one.glsl"

Word apply(Word x) {
  int spare = kBits - width;
  return is_signed ? Word(Signed(x << spare) >> spare) : x << spare >> spare;
}
