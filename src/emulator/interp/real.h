/* Floating-point values of every PTX format, to and from the double that holds each exactly. */
#ifndef CUDALUA_EMULATOR_INTERP_REAL_H
#define CUDALUA_EMULATOR_INTERP_REAL_H

#include "emulator/interp/lanes.h"

/* The only NaN that a GPU's float32 arithmetic makes. */
#define CANONICAL_NAN UINT32_C(0x7FFFFFFF)

typedef union FloatBits {
  float value;
  uint32_t bits;
} FloatBits;

typedef union DoubleBits {
  double value;
  uint64_t bits;
} DoubleBits;

INLINE uint32_t float_bits(float value) { return (FloatBits){.value = value}.bits; }
INLINE float bits_float(uint32_t bits) { return (FloatBits){.bits = bits}.value; }
INLINE uint64_t double_bits(double value) { return (DoubleBits){.value = value}.bits; }
INLINE double bits_double(uint64_t bits) { return (DoubleBits){.bits = bits}.value; }
INLINE double power_of_two(int exponent) { return bits_double((uint64_t)(exponent + 1023) << 52); }

static inline bool type_is_pair(PtxType type) { return type == PTX_F16X2 || type == PTX_BF16X2; }

/* The type of each half of a pair; any other type as it is. */
static inline PtxType type_of_part(PtxType type) {
  return type == PTX_F16X2 ? PTX_F16 : type == PTX_BF16X2 ? PTX_BF16 : type;
}

/* `flags` may ask for FLAG_FTZ. */
double real_from_bits(uint64_t bits, PtxType type, unsigned flags);

/* `flags` may ask for FLAG_FTZ, FLAG_SAT, FLAG_SATFINITE and FLAG_RELU. The processor's own
   rounding mode must be `rounding` too. */
uint64_t real_to_bits(double value, PtxType type, unsigned flags, Rounding rounding);

/* a + b, rounded to odd, so that rounding it again to a narrower format gives the correct
   result. */
double sum_to_odd(double a, double b);

#endif
