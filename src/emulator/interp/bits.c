/* Logic, shifts and bit fields. */
#include "emulator/interp/scalar.h"

/* clang-format off */
PLAIN(bits_and, in->a & in->b)
PLAIN(bits_or, in->a | in->b)
PLAIN(bits_xor, in->a ^ in->b)
static PLAIN(invert, ~in->a)
static PLAIN(is_zero, in->a == 0)
static PLAIN(count_ones, (uint64_t)__builtin_popcountll(in->a))
static PLAIN(shift_left, in->b < 64 ? in->a << in->b : 0)
static PLAIN(choose, in->c ? in->a : in->b)

static uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }
/* clang-format on */

static int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

static uint64_t shift_right(const Op *op, Inputs *in) {
  if (input_signed(op)) return (uint64_t)((int64_t)in->a >> at_most(in->b, 63));
  return in->b < 64 ? in->a >> in->b : 0;
}

/* A count of bits in a 32-bit word, under .clamp or .wrap. */
static uint64_t bit_count(const Op *op, uint64_t count) {
  return op->flags & FLAG_CLAMP ? at_most(count, 32) : count & 31;
}

static uint64_t funnel_left(const Op *op, Inputs *in) {
  return (in->b << 32 | in->a) << bit_count(op, in->c) >> 32;
}

static uint64_t funnel_right(const Op *op, Inputs *in) {
  return (in->b << 32 | in->a) >> bit_count(op, in->c);
}

static uint64_t look_up(const Op *op, Inputs *in) {
  (void)op;
  uint64_t result = 0;
  for (int row = 0; row < 8; row++) {
    uint64_t a = row & 4 ? in->a : ~in->a, b = row & 2 ? in->b : ~in->b;
    if (in->d >> row & 1) result |= a & b & (row & 1 ? in->c : ~in->c);
  }
  return result;
}

static uint64_t leading_zeros(const Op *op, Inputs *in) {
  return input_bits(op) - bit_length(in->a);
}

static uint64_t find_top_bit(const Op *op, Inputs *in) {
  int length = bit_length(input_signed(op) && (int64_t)in->a < 0 ? ~in->a : in->a);
  if (length == 0) return UINT32_MAX;
  return op->mode ? input_bits(op) - length : length - 1;
}

static uint64_t find_nth_bit(const Op *op, Inputs *in) {
  (void)op;
  int64_t offset = (int32_t)in->c, step = offset < 0 ? -1 : 1, wanted = offset * step;
  if (offset == 0) return in->b < 32 && (in->a >> in->b & 1) ? in->b : UINT32_MAX;
  for (uint64_t at = in->b; at < 32; at += step)
    if ((in->a >> at & 1) && --wanted == 0) return at;
  return UINT32_MAX;
}

static uint64_t reverse(const Op *op, Inputs *in) {
  uint64_t value = __builtin_bswap64(in->a);
  value = (value & 0xF0F0F0F0F0F0F0F0) >> 4 | (value & 0x0F0F0F0F0F0F0F0F) << 4;
  value = (value & 0xCCCCCCCCCCCCCCCC) >> 2 | (value & 0x3333333333333333) << 2;
  value = (value & 0xAAAAAAAAAAAAAAAA) >> 1 | (value & 0x5555555555555555) << 1;
  return value >> (64 - input_bits(op));
}

static uint64_t extract_field(const Op *op, Inputs *in) {
  uint64_t length = in->c & 0xFF;
  Inputs shifted = {.a = in->a, .b = in->b & 0xFF};
  return length ? extend(shift_right(op, &shifted), (int)at_most(length, 64), input_signed(op)) : 0;
}

static uint64_t insert_field(const Op *op, Inputs *in) {
  (void)op;
  uint64_t place = in->c & 0xFF;
  if (place >= 64) return in->b;
  uint64_t field = low_bits(in->d & 0xFF) << place;
  return (in->b & ~field) | (in->a << place & field);
}

static uint64_t extend_field(const Op *op, Inputs *in) {
  uint64_t length = bit_count(op, in->b);
  return length ? extend(in->a, (int)length, input_signed(op)) : 0;
}

static uint64_t make_mask(const Op *op, Inputs *in) {
  return low_bits(bit_count(op, in->b)) << bit_count(op, in->a);
}

static uint64_t permute(const Op *op, Inputs *in) {
  /* What each named mode selects, for the four values of its control. */
  static const uint16_t selections[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
  };
  uint64_t bytes = in->b << 32 | in->a, result = 0;
  uint64_t selection = op->mode ? selections[op->mode - 1][in->c & 3] : in->c;
  for (int i = 0; i < 4; i++, selection >>= 4) {
    uint64_t byte = bytes >> (selection & 7) * 8 & 0xFF;
    if (selection & 8) byte = byte & 0x80 ? 0xFF : 0;
    result |= byte << i * 8;
  }
  return result;
}

#define LOGICAL (BITS | TYPE(PRED))

const Form bit_forms[] = {
    {"and", LOGICAL, "ttt", "", bits_and},
    {"or", LOGICAL, "ttt", "", bits_or},
    {"xor", LOGICAL, "ttt", "", bits_xor},
    {"not", LOGICAL, "tt", "", invert},
    {"cnot", BITS, "tt", "", is_zero},
    {"lop3", TYPE(B32), "ttttu", "", look_up},
    {"selp", BITS | INTEGERS | FLOATS, "tttp", "", choose},
    {"shl", BITS, "ttu", "", shift_left},
    {"shr", BITS | INTEGERS, "ttu", "", shift_right},
    {"shf", TYPE(B32), "tttu", "l clamp wrap", funnel_left},
    {"shf", TYPE(B32), "tttu", "r clamp wrap", funnel_right},
    {"popc", BITS, "ut", "", count_ones},
    {"clz", BITS, "ut", "", leading_zeros},
    {"bfind", INTEGERS, "ut", "shiftamt", find_top_bit},
    {"fns", TYPE(B32), "tttt", "", find_nth_bit},
    {"brev", BITS, "tt", "", reverse},
    {"bfe", INTEGERS, "ttuu", "", extract_field},
    {"bfi", BITS, "tttuu", "", insert_field},
    {"szext", INTEGERS_32, "ttu", "clamp wrap", extend_field},
    {"bmsk", TYPE(B32), "ttt", "clamp wrap", make_mask},
    {"prmt", TYPE(B32), "tttt", "f4e b4e rc8 ecl ecr rc16", permute},
    {0},
};
