/* Interval arithmetic. Where both operands are single values, so is the result. */
#include "ptx/summary/term.h"

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Uint128;

/* A range in 128 bits, before it is narrowed to the term's width. */
typedef struct Wide {
  Int128 low, high;
} Wide;

static const Wide anything = {-((Int128)1 << 64), (Int128)1 << 64};

static Int128 least(Int128 a, Int128 b) { return a < b ? a : b; }
static Int128 most(Int128 a, Int128 b) { return a > b ? a : b; }

static Wide spanning(Int128 a, Int128 b, Int128 c, Int128 d) {
  return (Wide){least(least(a, b), least(c, d)), most(most(a, b), most(c, d))};
}

Range range_of_bits(int bits) {
  int64_t high = INT64_MAX >> (64 - bits);
  return bits == 1 ? (Range){0, 1} : (Range){-high - 1, high};
}

static int64_t wrapped(Int128 value, int bits) {
  return (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
}

static Range narrow(Wide wide, int bits, bool wraps) {
  Range all = range_of_bits(bits);
  if (wide.low >= all.low && wide.high <= all.high)
    return (Range){(int64_t)wide.low, (int64_t)wide.high};
  if (wraps) {
    Range range = {wrapped(wide.low, bits), wrapped(wide.high, bits)};
    return (wide.high - wide.low) >> bits || range.low > range.high ? all : range;
  }
  /* Beyond the unsigned limit the range saturates, keeping only its sign. Division by a constant
     compiles to a multiplication that is exact only below that limit. */
  Int128 limit = bits < 64 ? ((Int128)1 << bits) - 1 : INT64_MAX / 2;
  return (Range){wide.low < -limit ? INT64_MIN : (int64_t)least(wide.low, limit),
                 wide.high > limit ? INT64_MAX : (int64_t)most(wide.high, -limit)};
}

/* A range as an operation of this signedness reads it. */
static Wide widen(Range range, int bits, bool is_signed) {
  Int128 period = (Int128)1 << bits;
  if (is_signed || range.low >= 0) return (Wide){range.low, range.high};
  if (range.high >= 0) return (Wide){0, most(range.high, period - 1)};
  return (Wide){most(range.low + period, period / 2), most(range.high + period, period / 2)};
}

static Wide product(Wide a, Wide b) {
  return spanning(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

static Wide high_product(const Term *term, Wide a, Wide b) {
  if (!term->is_signed)
    return (Wide){(Int128)((Uint128)a.low * (Uint128)b.low >> term->bits),
                  (Int128)((Uint128)a.high * (Uint128)b.high >> term->bits)};
  Wide whole = product(a, b);
  return (Wide){whole.low >> term->bits, whole.high >> term->bits};
}

static Wide quotient(Wide a, Wide b) {
  if (!b.low || !b.high || (b.low < 0) != (b.high < 0)) return anything;
  return spanning(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
}

static Wide remainder_of(Wide a, Wide b) {
  if (b.low <= 0) return anything;
  if (b.low == b.high && a.low / b.low == a.high / b.low)
    return (Wide){a.low % b.low, a.high % b.low};
  return (Wide){a.low < 0 ? 1 - b.high : 0, a.high > 0 ? least(a.high, b.high - 1) : 0};
}

/* A shift by more than the width counts as one by the width. */
static Wide shifted(const Term *term, Wide a, Range count) {
  Wide counts = widen(count, 32, false);
  int low = (int)least(counts.low, term->bits), high = (int)least(counts.high, term->bits);
  if (term->op == TERM_SHR)
    return spanning(a.low >> low, a.low >> high, a.high >> low, a.high >> high);
  return high == term->bits ? anything : product(a, (Wide){(Int128)1 << low, (Int128)1 << high});
}

static Wide masked(Wide a, Wide b) {
  /* Masking with one run of ones preserves the order of values that agree in all bits above it. */
  Int128 reach = b.low | (b.low - 1);
  if (b.low == b.high && !(reach & (reach + 1)) && (a.low & ~reach) == (a.high & ~reach))
    return (Wide){a.low & b.low, a.high & b.low};
  if (a.low < 0 && b.low < 0) return (Wide){anything.low, most(a.high, b.high)};
  return (Wide){0, a.low < 0 ? b.high : b.low < 0 ? a.high : least(a.high, b.high)};
}

static Wide bitwise(TermOp op, Wide a, Wide b) {
  if (a.low == a.high && b.low == b.high) {
    Int128 bits = op == TERM_AND ? a.low & b.low : op == TERM_OR ? a.low | b.low : a.low ^ b.low;
    return (Wide){bits, bits};
  }
  if (op == TERM_AND) return a.low == a.high ? masked(b, a) : masked(a, b);
  if (op == TERM_OR && (a.high < 0 || b.high < 0)) return (Wide){least(a.low, b.low), -1};
  if (a.low < 0 || b.low < 0) return anything;
  Int128 low = op == TERM_OR ? most(a.low, b.low) : most(0, most(a.low - b.high, b.low - a.high));
  return (Wide){low, a.high + b.high};
}

static Wide steps(TermOp op, Wide distance, Wide step) {
  static const Wide unknown = {0, INT64_MAX};
  if (op == TERM_STEPS_TO) {
    bool known = distance.low == distance.high && step.low == step.high && step.low;
    if (!known || distance.low % step.low || distance.low / step.low < 0) return unknown;
    return (Wide){distance.low / step.low, distance.low / step.low};
  }
  if (distance.high <= 0) return (Wide){0, 0};
  if (step.low <= 0) return unknown;
  return (Wide){(most(distance.low, 0) + step.high - 1) / step.high,
                (distance.high + step.low - 1) / step.low};
}

static Wide compute(const Term *term, Range first, Range second) {
  int bits = term->op == TERM_CONVERT ? (int)term->value : term->bits;
  Wide a = widen(first, bits, term->is_signed), b = widen(second, bits, term->is_signed);
  switch ((TermOp)term->op) {
  case TERM_CONVERT: return a;
  case TERM_ADD: return (Wide){a.low + b.low, a.high + b.high};
  case TERM_SUB: return (Wide){a.low - b.high, a.high - b.low};
  case TERM_MUL: return product(a, b);
  case TERM_MUL_HIGH: return high_product(term, a, b);
  case TERM_DIV: return quotient(a, b);
  case TERM_REM: return remainder_of(a, b);
  case TERM_SHL:
  case TERM_SHR: return shifted(term, a, second);
  case TERM_MIN: return (Wide){least(a.low, b.low), least(a.high, b.high)};
  case TERM_MAX: return (Wide){most(a.low, b.low), most(a.high, b.high)};
  case TERM_STEPS_PAST:
  case TERM_STEPS_TO: return steps(term->op, a, b);
  default: return bitwise(term->op, a, b);
  }
}

/* The operands of a comparison have `value` bits. */
static Range compare(const Term *term, Range first, Range second) {
  Wide a = widen(first, (int)term->value, term->is_signed),
       b = widen(second, (int)term->value, term->is_signed);
  if (term->op == TERM_LESS) return (Range){a.high < b.low, a.low < b.high};
  return (Range){a.high == b.low && a.low == b.high, a.low <= b.high && b.low <= a.high};
}

Range range_apply(const Term *term, Range a, Range b, bool wraps) {
  if (term->op >= TERM_LESS) return compare(term, a, b);
  /* A value of fewer than 32 bits is not an index, so it always wraps. */
  return narrow(compute(term, a, b), term->bits, wraps || term->is_hash || term->bits < 32);
}

int64_t range_distance(Range a, Range b) {
  int64_t difference;
  if (!range_is_point(a) || !range_is_point(b) ||
      __builtin_sub_overflow(a.low, b.low, &difference) || difference == INT64_MIN)
    return 0;
  return difference < 0 ? -difference : difference;
}
