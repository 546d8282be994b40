#include "emulator/interp/real.h"

#include "base/half.h"

#include <float.h>
#include <math.h>

/* A 16-bit format. */
typedef struct Format {
  int fraction_bits, bias;
  uint32_t infinity;
} Format;

static const Format half = {10, 15, 0x7C00}, bfloat = {7, 127, 0x7F80};

INLINE double widen(uint16_t bits, const Format *format, bool flush) {
  if (flush && !(bits & format->infinity)) bits &= HALF_SIGN;
  return half_to_double(bits, format->fraction_bits + 1);
}

static uint32_t narrow_magnitude(double magnitude, const Format *format, bool nearest, bool away) {
  if (isinf(magnitude)) return format->infinity;
  int exponent = (int)(double_bits(magnitude) >> 52) - 1023;
  if (exponent > format->bias) return nearest || away ? format->infinity : format->infinity - 1;
  if (exponent < 1 - format->bias) exponent = 1 - format->bias;
  double steps = magnitude * power_of_two(format->fraction_bits - exponent);
  uint32_t whole = (uint32_t)steps;
  double rest = steps - whole;
  if (nearest ? rest > 0.5 || (rest == 0.5 && (whole & 1)) : away && rest > 0) whole++;
  /* The leading one of `whole` adds one to the exponent, as does a carry out of the fraction. */
  return ((uint32_t)(exponent + format->bias - 1) << format->fraction_bits) + whole;
}

/* With FLAG_FTZ, a result becomes zero if it is still subnormal after rounding to full precision.
   Rounding twice the value tests that, as it keeps the bit that a subnormal would lose. */
static uint32_t narrow(double value, const Format *format, unsigned flags, Rounding rounding) {
  if (isnan(value)) return HALF_NAN;
  bool negative = signbit(value), away = rounding == (negative ? ROUND_DOWN : ROUND_UP);
  bool nearest = rounding == ROUND_NEAREST;
  uint32_t bits = narrow_magnitude(fabs(value), format, nearest, away);
  if ((flags & FLAG_FTZ) &&
      narrow_magnitude(2 * fabs(value), format, nearest, away) < 2u << format->fraction_bits)
    bits = 0;
  if ((flags & FLAG_SATFINITE) && bits == format->infinity) bits--;
  return negative ? bits | HALF_SIGN : bits;
}

static float flush_float(float value) {
  return fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

static double flush_double(double value) {
  return fpclassify(value) == FP_SUBNORMAL ? copysign(0, value) : value;
}

double real_from_bits(uint64_t bits, PtxType type, unsigned flags) {
  bool flush = flags & FLAG_FTZ;
  switch (type) {
  case PTX_F32: return flush ? flush_float(bits_float(bits)) : bits_float(bits);
  case PTX_F64: return flush ? flush_double(bits_double(bits)) : bits_double(bits);
  case PTX_F16: return widen((uint16_t)bits, &half, flush);
  default: return widen((uint16_t)bits, &bfloat, flush);
  }
}

uint64_t real_to_bits(double value, PtxType type, unsigned flags, Rounding rounding) {
  bool flush = flags & FLAG_FTZ;
  if (flags & FLAG_SAT) value = value > 1 ? 1 : value > 0 ? value : 0;
  if ((flags & FLAG_RELU) && value <= 0) value = 0;
  switch (type) {
  case PTX_F32:
    if (isnan(value)) return CANONICAL_NAN;
    if (flush && fabsf((float)(2 * value)) < 2 * FLT_MIN) value = copysign(0, value);
    return float_bits((float)value);
  case PTX_F64: return double_bits(flush ? flush_double(value) : value);
  default: return narrow(value, type == PTX_F16 ? &half : &bfloat, flags, rounding);
  }
}

double sum_to_odd(double a, double b) {
  double sum = a + b, from_b = sum - a;
  double error = (a - (sum - from_b)) + (b - from_b);
  if (!isfinite(sum) || error == 0 || (double_bits(sum) & 1)) return sum;
  return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}
