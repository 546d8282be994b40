/* Conversions between every pair of number types. */
#include "emulator/interp/real.h"
#include "emulator/interp/scalar.h"

#include <math.h>

/* In a conversion, .ftz concerns float32 alone. */
static unsigned flags_for(const Op *op, PtxType type) {
  return type == PTX_F32 ? op->flags : op->flags & ~FLAG_FTZ;
}

static uint64_t saturate(uint64_t value, bool negative, PtxType to) {
  int bits = type_bits(to);
  if (negative) return type_is_signed(to) ? (uint64_t)clamp_signed((int64_t)value, bits) : 0;
  uint64_t most = low_bits(bits - type_is_signed(to));
  return value < most ? value : most;
}

/* The integer as a double, rounded to odd if it is inexact, so that it can be rounded again
   safely. */
static double sticky_double(uint64_t magnitude) {
  if (magnitude >> 53) magnitude = (magnitude & ~low_bits(11)) | (magnitude & 0x7FF ? 0x800 : 0);
  return (double)magnitude;
}

static uint64_t from_integer(const Op *op, Inputs *in) {
  PtxType to = op->out[0].type;
  bool negative = input_signed(op) && (int64_t)in->a < 0;
  if (!type_is_real(to)) return op->flags & FLAG_SAT ? saturate(in->a, negative, to) : in->a;
  double value;
  if (to != PTX_F64)
    value = negative ? -sticky_double(-in->a) : sticky_double(in->a);
  else if ((int64_t)in->a >= 0 || negative)
    value = (double)(int64_t)in->a;
  else
    value = (double)(int64_t)(in->a >> 1 | (in->a & 1)) * 2;
  return real_to_bits(value, to, flags_for(op, to), op->rounding);
}

static double whole_number(double value, Rounding rounding) {
  switch (rounding) {
  case ROUND_ZERO: return trunc(value);
  case ROUND_DOWN: return floor(value);
  case ROUND_UP: return ceil(value);
  default: return rint(value);
  }
}

static uint64_t to_integer(double value, PtxType from, PtxType to) {
  int bits = type_bits(to);
  if (isnan(value)) return from == PTX_F64 || bits == 64 ? UINT64_C(1) << (bits - 1) : 0;
  if (value < 0) return saturate(value > -0x1p63 ? (int64_t)value : INT64_MIN, true, to);
  return saturate(value < 0x1p64 ? (uint64_t)value : UINT64_MAX, false, to);
}

/* Narrowing a float64 keeps a NaN's sign and the top of its payload, and makes it quiet. */
static uint64_t narrow_nan(uint64_t bits, PtxType to) {
  int width = type_bits(to), fraction = to == PTX_F32 ? 23 : to == PTX_F16 ? 10 : 7;
  uint64_t quiet = low_bits(width - 1) & ~low_bits(fraction - 1);
  return bits >> 63 << (width - 1) | quiet | (bits & low_bits(52)) >> (52 - fraction);
}

static uint64_t convert_real(const Op *op, uint64_t bits) {
  PtxType from = op->in[0].type, to = type_of_part(op->out[0].type);
  double value = real_from_bits(bits, from, flags_for(op, from));
  if (op->flags & FLAG_INTEGRAL) value = whole_number(value, op->rounding);
  if (!type_is_real(to)) return to_integer(value, from, to);
  if (isnan(value) && !(op->flags & FLAG_SAT)) {
    if (from == PTX_F64 && to != PTX_F64) return narrow_nan(bits, to);
    if (from == PTX_BF16 && to == PTX_F32) return bits << 16;
  }
  return real_to_bits(value, to, flags_for(op, to), op->rounding);
}

static uint64_t from_real(const Op *op, Inputs *in) { return convert_real(op, in->a); }

static uint64_t from_two_reals(const Op *op, Inputs *in) {
  return convert_real(op, in->a) << 16 | convert_real(op, in->b);
}

/* To nearest, with ties away from zero. */
static uint64_t to_tf32(const Op *op, Inputs *in) {
  (void)op;
  bool finite = isfinite(bits_float(in->a));
  return (in->a + (finite ? 1 << 12 : 0)) & ~low_bits(13);
}

const Form convert_forms[] = {
    {"cvt", INTEGERS | TYPE(S8) | TYPE(U8), "ft", "rn rz rm rp ftz sat", from_integer},
    {"cvt", FLOATS | TYPE(F16) | TYPE(BF16), "ft",
     "rn rz rm rp rni rzi rmi rpi ftz sat relu satfinite", from_real},
    {"cvt", TYPE(F32), "ftt", "rn rz relu satfinite", from_two_reals},
    {"cvt", TYPE(F32), "tt", "rna tf32", to_tf32},
    {0},
};
