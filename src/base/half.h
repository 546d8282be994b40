/* Floats of 16 bits on the host. `precision` is the dtype's; the exponent has the other bits. */
#ifndef CUDALUA_BASE_HALF_H
#define CUDALUA_BASE_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_NAN = 0x7fff };

static inline int half_bias(int precision) { return (1 << (15 - precision)) - 1; }
static inline unsigned half_infinity(int precision) { return HALF_SIGN - (1U << (precision - 1)); }

/* Rounds once, to nearest even; what is too large becomes an infinity. */
static inline uint16_t half_from_double(double value, int precision) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  unsigned sign = (unsigned)(bits >> 48) & HALF_SIGN;
  int bias = half_bias(precision), exponent = (int)(bits >> 52 & 0x7ff) - 1023;
  int above_subnormal = exponent - (1 - bias);
  if (isnan(value)) return HALF_NAN;
  if (exponent > bias) return (uint16_t)(sign | half_infinity(precision));
  if (above_subnormal < -precision) return (uint16_t)sign;
  uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  int dropped = 53 - precision - (above_subnormal < 0 ? above_subnormal : 0);
  uint64_t rounded =
      (mantissa + (1ULL << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
  /* The leading one adds itself to the exponent, and so does a carry out of the rounding. */
  if (above_subnormal > 0) rounded += (uint64_t)above_subnormal << (precision - 1);
  return (uint16_t)(sign | rounded);
}

static inline double half_to_double(uint16_t half, int precision) {
  unsigned magnitude = half & (HALF_SIGN - 1), one = 1U << (precision - 1);
  int exponent = (int)(magnitude >> (precision - 1));
  unsigned mantissa = exponent ? one | (magnitude & (one - 1)) : 2 * magnitude;
  uint64_t unit_bits = (uint64_t)(1024 + exponent - half_bias(precision) - precision) << 52;
  double unit; /* the value of the mantissa's last bit */
  memcpy(&unit, &unit_bits, sizeof unit);
  double size = mantissa * unit;
  if (magnitude >= half_infinity(precision)) size = mantissa == one ? INFINITY : NAN;
  return half & HALF_SIGN ? -size : size;
}

#endif
