// Loading and storing elements of each size.

layout(buffer_reference, buffer_reference_align = 4) buffer Elements4 { uint at[]; };
#if BYTES == 1 || RESULT_BYTES == 1
#extension GL_EXT_shader_8bit_storage : require
layout(buffer_reference, buffer_reference_align = 1) buffer Elements1 { uint8_t at[]; };
#endif
#if BYTES == 2 || RESULT_BYTES == 2
#extension GL_EXT_shader_16bit_storage : require
layout(buffer_reference, buffer_reference_align = 2) buffer Elements2 { uint16_t at[]; };
#endif
#if BYTES == 8 || RESULT_BYTES == 8
layout(buffer_reference, buffer_reference_align = 8) buffer Elements8 { uint64_t at[]; };
#endif

// Two words and not a uvec2, so that the push constants have no padding.
struct Address {
  uint low;
  uint high;
};
// An element among the push constants.
struct Bits {
  uint low;
  uint high;
};

#define AT(Elements, base, index) Elements(uvec2(base.low, base.high)).at[index]

Word word_of(Bits bits) { return word_of(bits.low, bits.high); }

// For tables and positions, whatever the size of an element.
uint load_uint(Address base, uint index) { return AT(Elements4, base, index); }
void store_uint(Address base, uint index, uint value) { AT(Elements4, base, index) = value; }

// Bools and indices have kOtherBytes each. These reach them with no feature of the device.
bool load_bool(Address base, uint index) {
  if (kOtherBytes == 4) return load_uint(base, index) != 0;
  return (load_uint(base, index / 4) >> index % 4 * 8 & 0xFFu) != 0;
}

// Clamped, since nothing else checks the bounds of a buffer address.
uint load_index(Address base, uint index, uint length) {
  uint low = load_uint(base, index * (kOtherBytes / 4));
  int high = kOtherBytes == 8 ? int(load_uint(base, 2 * index + 1)) : int(low) >> 31;
  return high < 0 ? 0 : high > 0 ? length - 1 : min(low, length - 1);
}

// A 2-byte element is a float16. A shader computes with it as a float32, unless it KEEPS_BITS.
Word load(Address base, uint index) {
#if BYTES == 1
  return uint(AT(Elements1, base, index));
#elif BYTES == 2 && defined(KEEPS_BITS)
  return uint(AT(Elements2, base, index));
#elif BYTES == 2
  return converted(uint(AT(Elements2, base, index)), kHalf, kSingle);
#elif BYTES == 4
  return AT(Elements4, base, index);
#else
  return AT(Elements8, base, index);
#endif
}

void store(Address base, uint index, Word value) {
#if RESULT_BYTES == 1
  AT(Elements1, base, index) = uint8_t(uint(value));
#elif RESULT_BYTES == 2 && defined(KEEPS_BITS)
  AT(Elements2, base, index) = uint16_t(uint(value));
#elif RESULT_BYTES == 2
  AT(Elements2, base, index) = uint16_t(converted(value, kSingle, kHalf));
#elif RESULT_BYTES == 4
  AT(Elements4, base, index) = uint(value);
#else
  AT(Elements8, base, index) = value;
#endif
}
