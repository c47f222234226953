// The types that a shader computes in. The build compiles a shader once for each entry of its
// "Elements:" line, since a module may hold only the types that the device has.
//
//   BYTES         The size of an element.
//   RESULT_BYTES  The same for the result, where the shader has a "Results:" line.
//   DOUBLES       Float arithmetic on 8 bytes. Moves, casts and comparisons need only integers.
//
// A Word holds the bits of one element. A smaller element is widened as it is loaded.

#if BYTES == 8 || RESULT_BYTES == 8
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define Word uint64_t
#define Signed int64_t
const int kBits = 64;

int highest_bit(Word x) { return x >> 32 != 0 ? 32 + findMSB(uint(x >> 32)) : findMSB(uint(x)); }
int lowest_bit(Word x) { return highest_bit(x & (0 - x)); }
Word word_of(uint low, uint high) { return Word(high) << 32 | low; }

void multiply_whole(Word a, Word b, out Word high, out Word low) {
  Word middle = (a >> 32) * uint(b) + (Word(uint(a)) * uint(b) >> 32);
  Word other = uint(a) * (b >> 32) + uint(middle);
  high = (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
  low = a * b;
}
#else
#define Word uint
#define Signed int
const int kBits = 32;

int highest_bit(Word x) { return findMSB(x); }
int lowest_bit(Word x) { return findLSB(x); }
Word word_of(uint low, uint high) { return low; }
void multiply_whole(Word a, Word b, out Word high, out Word low) { umulExtended(a, b, high, low); }
#endif

#if DOUBLES
#define Real double
#define Pair dvec2
#define as_bits doubleBitsToUint64
#define as_float uint64BitsToDouble
#elif BYTES < 8 && RESULT_BYTES < 8
#define Real float
#define Pair vec2
#define as_bits floatBitsToUint
#define as_float uintBitsToFloat
#endif
