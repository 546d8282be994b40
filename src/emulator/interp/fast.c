/* Fast versions of the commonest instructions, as loops over all lanes that the compiler
   vectorises. Inactive lanes are computed too, so nothing here may trap on any value. */
#include "emulator/interp/decode.h"
#include "emulator/interp/real.h"

#include <math.h>

#define write_U32 write_narrow
#define write_U64 write_wide

/* An absent input points at the first register, so all three can always be read. */
#define LANEWISE(name, Result, A, B, C, result)                                                    \
  INLINE const Op *name(Warp *warp, const Op *op, Mask mask) {                                     \
    const A *as = lanes_of(warp, op->in[0]);                                                       \
    const B *bs = lanes_of(warp, op->in[1]);                                                       \
    const C *cs = lanes_of(warp, op->in[2]);                                                       \
    Result spare[LANES], *results = mask == ALL_LANES ? lanes_of(warp, op->out[0]) : spare;        \
    ALL(i) {                                                                                       \
      A a = as[i];                                                                                 \
      B b = bs[i];                                                                                 \
      C c = cs[i];                                                                                 \
      (void)b, (void)c;                                                                            \
      results[i] = (Result)(result);                                                               \
    }                                                                                              \
    if (mask != ALL_LANES) write_##Result(warp, op->out[0], mask, spare);                          \
    return op + 1;                                                                                 \
  }                                                                                                \
  VECTORISE(name)

#define MAP(name, Result, Input, result) LANEWISE(name, Result, Input, Input, Input, result)
#define WIDE_MAD(name, Input, result) LANEWISE(name, U64, Input, Input, U64, result)
#define SHIFT(name, Result, Input, result) LANEWISE(name, Result, Input, U32, U32, result)

#define TEST(name, Input, Bits, bits, condition)                                                   \
  INLINE const Op *name(Warp *warp, const Op *op, Mask mask) {                                     \
    const Input *as = lanes_of(warp, op->in[0]), *bs = lanes_of(warp, op->in[1]);                  \
    Bits set = 0;                                                                                  \
    ALL(i) {                                                                                       \
      Input a = as[i], b = bs[i];                                                                  \
      set |= (bits)[i] & -(Bits)(condition);                                                       \
    }                                                                                              \
    write_predicate(warp, op->out[0], mask, (Mask)set);                                            \
    return op + 1;                                                                                 \
  }                                                                                                \
  VECTORISE(name)

#define TEST_32(name, Input, condition) TEST(name, Input, uint32_t, narrow_bits, condition)
#define TEST_64(name, Input, condition) TEST(name, Input, uint64_t, wide_bits, condition)

#define SELECT(name, Type, bits)                                                                   \
  INLINE const Op *name(Warp *warp, const Op *op, Mask mask) {                                     \
    const Type *as = lanes_of(warp, op->in[0]), *bs = lanes_of(warp, op->in[1]);                   \
    Mask first = read_predicate(warp, op->in[2]);                                                  \
    Type results[LANES];                                                                           \
    ALL(i) results[i] = bs[i] ^ ((as[i] ^ bs[i]) & -(Type)((first & (bits)[i]) != 0));             \
    write_##Type(warp, op->out[0], mask, results);                                                 \
    return op + 1;                                                                                 \
  }                                                                                                \
  VECTORISE(name)

#define LOGIC(name, result)                                                                        \
  INLINE const Op *name(Warp *warp, const Op *op, Mask mask) {                                     \
    Mask a = read_predicate(warp, op->in[0]), b = read_predicate(warp, op->in[1]);                 \
    (void)b;                                                                                       \
    write_predicate(warp, op->out[0], mask, result);                                               \
    return op + 1;                                                                                 \
  }                                                                                                \
  VECTORISE(name)

INLINE uint32_t single(float value) {
  uint32_t bits = float_bits(value), nan = -(uint32_t)(value != value);
  return (bits & ~nan) | (CANONICAL_NAN & nan);
}

/* 0.0 and -0.0 compare equal, so their bits are combined: the minimum is negative if either is, and
   the maximum only if both are. */
INLINE uint32_t smaller(float a, float b) {
  return a == b ? float_bits(a) | float_bits(b) : single(a < b || b != b ? a : b);
}

INLINE uint32_t larger(float a, float b) {
  return a == b ? float_bits(a) & float_bits(b) : single(a > b || b != b ? a : b);
}

INLINE int32_t truncated(float value) {
  if (fabsf(value) < 0x1p31f) return (int32_t)value;
  return value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
}

/* One byte of prmt's result, by the low four bits of the selector. */
INLINE uint32_t picked(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t byte = (a ^ ((a ^ b) & -(selector >> 2 & 1))) >> (selector & 3) * 8;
  return (byte ^ ((byte ^ -(byte >> 7 & 1)) & -(selector >> 3 & 1))) & 0xFF;
}

INLINE uint32_t permuted(uint32_t a, uint32_t b, uint32_t c) {
  return picked(a, b, c) | picked(a, b, c >> 4) << 8 | picked(a, b, c >> 8) << 16 |
         picked(a, b, c >> 12) << 24;
}

/* clang-format off */
/* Each row: the opcodes, the widths of the result and of the inputs, and the definition. */
#define ROWS(X)                                                                                    \
  X("mov.b32 mov.u32 mov.s32 mov.f32 mov.b16 mov.u16 mov.s16", "44", MAP, move_32, U32, U32, a)    \
  X("mov.b64 mov.u64 mov.s64 mov.f64", "88", MAP, move_64, U64, U64, a)                            \
  X("mov.pred", "11", LOGIC, move_p, a)                                                            \
  X("pack", "844", MAP, pack_64, U64, U32, (uint64_t)b << 32 | a)                                  \
  X("add.s32 add.u32 add.s16 add.u16", "444", MAP, add_32, U32, U32, a + b)                        \
  X("add.s64 add.u64", "888", MAP, add_64, U64, U64, a + b)                                        \
  X("sub.s32 sub.u32 sub.s16 sub.u16", "444", MAP, sub_32, U32, U32, a - b)                        \
  X("sub.s64 sub.u64", "888", MAP, sub_64, U64, U64, a - b)                                        \
  X("mul.lo.s32 mul.lo.u32 mul.lo.s16", "444", MAP, mul_32, U32, U32, a * b)                       \
  X("mul.lo.s64 mul.lo.u64", "888", MAP, mul_64, U64, U64, a * b)                                  \
  X("mul.hi.s32", "444", MAP, mul_hi_s32, U32, S32, (int64_t)a * b >> 32)                          \
  X("mul.hi.u32", "444", MAP, mul_hi_u32, U32, U32, (uint64_t)a * b >> 32)                         \
  X("mul.wide.s32", "844", MAP, mul_wide_s32, U64, S32, (int64_t)a * b)                            \
  X("mul.wide.u32", "844", MAP, mul_wide_u32, U64, U32, (uint64_t)a * b)                           \
  X("mad.lo.s32 mad.lo.u32", "4444", MAP, mad_32, U32, U32, a * b + c)                             \
  X("mad.lo.s64 mad.lo.u64", "8888", MAP, mad_64, U64, U64, a * b + c)                             \
  X("mad.wide.s32", "8448", WIDE_MAD, mad_wide_s32, S32, (uint64_t)((int64_t)a * b) + c)           \
  X("mad.wide.u32", "8448", WIDE_MAD, mad_wide_u32, U32, (uint64_t)a * b + c)                      \
  X("div.u32", "444", MAP, div_u32, U32, U32, b ? a / b : UINT32_MAX)                              \
  X("rem.u32", "444", MAP, rem_u32, U32, U32, b ? a % b : UINT32_MAX)                              \
  X("div.s32", "444", MAP, div_s32, U32, S32, b ? (int64_t)a / b : -1)                             \
  X("rem.s32", "444", MAP, rem_s32, U32, S32, b ? (int64_t)a % b : -1)                             \
  X("div.u64", "888", MAP, div_u64, U64, U64, b ? a / b : UINT64_MAX)                              \
  X("rem.u64", "888", MAP, rem_u64, U64, U64, b ? a % b : UINT64_MAX)                              \
  X("abs.s32", "44", MAP, abs_32, U32, U32, a >> 31 ? -a : a)                                      \
  X("popc.b32", "44", MAP, popc_32, U32, U32, __builtin_popcount(a))                               \
  X("neg.s32", "44", MAP, neg_32, U32, U32, -a)                                                    \
  X("neg.s64", "88", MAP, neg_64, U64, U64, -a)                                                    \
  X("min.s32", "444", MAP, min_s32, U32, S32, a < b ? a : b)                                       \
  X("min.u32", "444", MAP, min_u32, U32, U32, a < b ? a : b)                                       \
  X("min.s64", "888", MAP, min_s64, U64, S64, a < b ? a : b)                                       \
  X("min.u64", "888", MAP, min_u64, U64, U64, a < b ? a : b)                                       \
  X("max.s32", "444", MAP, max_s32, U32, S32, a > b ? a : b)                                       \
  X("max.u32", "444", MAP, max_u32, U32, U32, a > b ? a : b)                                       \
  X("max.s64", "888", MAP, max_s64, U64, S64, a > b ? a : b)                                       \
  X("max.u64", "888", MAP, max_u64, U64, U64, a > b ? a : b)                                       \
  X("and.b32 and.b16", "444", MAP, and_32, U32, U32, a & b)                                        \
  X("and.b64", "888", MAP, and_64, U64, U64, a & b)                                                \
  X("and.pred", "111", LOGIC, and_p, a & b)                                                        \
  X("or.b32 or.b16", "444", MAP, or_32, U32, U32, a | b)                                           \
  X("or.b64", "888", MAP, or_64, U64, U64, a | b)                                                  \
  X("or.pred", "111", LOGIC, or_p, a | b)                                                          \
  X("xor.b32 xor.b16", "444", MAP, xor_32, U32, U32, a ^ b)                                        \
  X("xor.b64", "888", MAP, xor_64, U64, U64, a ^ b)                                                \
  X("xor.pred", "111", LOGIC, xor_p, a ^ b)                                                        \
  X("not.b32 not.b16", "44", MAP, not_32, U32, U32, ~a)                                            \
  X("not.b64", "88", MAP, not_64, U64, U64, ~a)                                                    \
  X("not.pred", "11", LOGIC, not_p, ~a)                                                            \
  X("shl.b32 shl.b16", "444", SHIFT, shl_32, U32, U32, a << (b & 31) & -(uint32_t)(b < 32))        \
  X("shl.b64", "884", SHIFT, shl_64, U64, U64, a << (b & 63) & -(uint64_t)(b < 64))                \
  X("shr.u32 shr.b32", "444", SHIFT, shr_u32, U32, U32, a >> (b & 31) & -(uint32_t)(b < 32))       \
  X("shr.u64 shr.b64", "884", SHIFT, shr_u64, U64, U64, a >> (b & 63) & -(uint64_t)(b < 64))       \
  X("shr.s32", "444", SHIFT, shr_s32, U32, S32, a >> (b < 31 ? b : 31))                            \
  X("shr.s64", "884", SHIFT, shr_s64, U64, S64, a >> (b < 63 ? b : 63))                            \
  X("prmt.b32", "4444", MAP, prmt, U32, U32, permuted(a, b, c))                                    \
  X("shf.l.wrap.b32", "4444", MAP, shf_left, U32, U32, b << (c & 31) | a >> 1 >> (~c & 31))        \
  X("selp.b32 selp.u32 selp.s32 selp.f32 selp.b16 selp.u16", "4441", SELECT, selp_32, U32,         \
    narrow_bits)                                                                                   \
  X("selp.b64 selp.u64 selp.s64 selp.f64", "8881", SELECT, selp_64, U64, wide_bits)                \
  X("cvt.s64.s32 cvt.u64.s32", "84", MAP, widen_s32, U64, S32, (int64_t)a)                         \
  X("cvt.u64.u32 cvt.s64.u32", "84", MAP, widen_u32, U64, U32, a)                                  \
  X("cvt.u32.u64 cvt.s32.s64", "48", MAP, narrow_64, U32, U64, a)                                  \
  X("cvt.s64.s32", "88", MAP, extend_s32, U64, U64, (int64_t)(int32_t)a)                           \
  X("cvt.u32.u16 cvt.u16.u32", "44", MAP, keep_16, U32, U32, a & 0xFFFF)                           \
  X("cvt.u64.u16", "84", MAP, widen_u16, U64, U32, a & 0xFFFF)                                     \
  X("cvt.s32.s16", "44", MAP, widen_s16, U32, U32, (int16_t)a)                                     \
  X("cvt.u32.u8", "44", MAP, keep_8, U32, U32, a & 0xFF)                                           \
  X("cvt.rn.f32.s32", "44", MAP, s32_to_f32, U32, S32, float_bits((float)a))                       \
  X("cvt.rn.f32.u32", "44", MAP, u32_to_f32, U32, U32, float_bits((float)a))                       \
  X("cvt.rn.f32.s64", "48", MAP, s64_to_f32, U32, S64, float_bits((float)a))                       \
  X("cvt.rn.f64.s32", "84", MAP, s32_to_f64, U64, S32, double_bits(a))                             \
  X("cvt.rn.f64.s64", "88", MAP, s64_to_f64, U64, S64, double_bits((double)a))                     \
  X("cvt.rzi.s32.f32", "44", MAP, f32_to_s32, U32, F32, truncated(a))                              \
  X("cvt.rni.s32.f32", "44", MAP, f32_near_s32, U32, F32, truncated(rintf(a)))                     \
  X("cvt.rni.f32.f32", "44", MAP, rint_f32, U32, F32, single(rintf(a)))                            \
  X("cvt.rmi.f32.f32", "44", MAP, floor_f32, U32, F32, single(floorf(a)))                          \
  X("cvt.sat.f32.f32", "44", MAP, sat_f32, U32, F32, float_bits(a > 1 ? 1 : a > 0 ? a : 0))        \
  X("cvt.f64.f32", "84", MAP, f32_to_f64, U64, F32, double_bits(a))                                \
  X("cvt.rn.f32.f64", "48", MAP, f64_to_f32, U32, F64, float_bits((float)a))                       \
  X("add.f32 add.rn.f32", "444", MAP, add_f32, U32, F32, single(a + b))                            \
  X("sub.f32 sub.rn.f32", "444", MAP, sub_f32, U32, F32, single(a - b))                            \
  X("mul.f32 mul.rn.f32", "444", MAP, mul_f32, U32, F32, single(a * b))                            \
  X("div.rn.f32", "444", MAP, div_f32, U32, F32, single(a / b))                                    \
  X("fma.rn.f32", "4444", MAP, fma_f32, U32, F32, single(fmaf(a, b, c)))                           \
  X("rcp.rn.f32", "44", MAP, rcp_f32, U32, F32, single(1 / a))                                     \
  X("sqrt.rn.f32", "44", MAP, sqrt_f32, U32, F32, a >= 0 ? single(sqrtf(a)) : CANONICAL_NAN)       \
  X("neg.f32", "44", MAP, neg_f32, U32, F32, single(-a))                                           \
  X("copysign.f32", "444", MAP, copysign_f32, U32, U32, (a & 0x80000000) | (b & 0x7FFFFFFF))       \
  X("abs.f32", "44", MAP, abs_f32, U32, F32, single(fabsf(a)))                                     \
  X("min.f32", "444", MAP, min_f32, U32, F32, smaller(a, b))                                       \
  X("max.f32", "444", MAP, max_f32, U32, F32, larger(a, b))                                        \
  X("add.f64 add.rn.f64", "888", MAP, add_f64, U64, F64, double_bits(a + b))                       \
  X("sub.f64 sub.rn.f64", "888", MAP, sub_f64, U64, F64, double_bits(a - b))                       \
  X("mul.f64 mul.rn.f64", "888", MAP, mul_f64, U64, F64, double_bits(a * b))                       \
  X("div.rn.f64", "888", MAP, div_f64, U64, F64, double_bits(a / b))                               \
  X("fma.rn.f64", "8888", MAP, fma_f64, U64, F64, double_bits(fma(a, b, c)))                       \
  X("neg.f64", "88", MAP, neg_f64, U64, F64, double_bits(-a))                                      \
  X("sqrt.rn.f64", "88", MAP, sqrt_f64, U64, F64, double_bits(sqrt(a)))                            \
  X("abs.f64", "88", MAP, abs_f64, U64, F64, double_bits(fabs(a)))                                 \
  X("setp.eq.s16 setp.eq.u16", "144", TEST_32, eq_16, U32, ((a ^ b) & 0xFFFF) == 0)                \
  X("setp.ne.s16 setp.ne.u16", "144", TEST_32, ne_16, U32, ((a ^ b) & 0xFFFF) != 0)                \
  X("setp.eq.s32 setp.eq.u32 setp.eq.b32", "144", TEST_32, eq_32, U32, a == b)                     \
  X("setp.ne.s32 setp.ne.u32 setp.ne.b32", "144", TEST_32, ne_32, U32, a != b)                     \
  X("setp.eq.s64 setp.eq.u64 setp.eq.b64", "188", TEST_64, eq_64, U64, a == b)                     \
  X("setp.ne.s64 setp.ne.u64 setp.ne.b64", "188", TEST_64, ne_64, U64, a != b)                     \
  ORDERS(X, s32, "144", TEST_32, S32)                                                              \
  ORDERS(X, u32, "144", TEST_32, U32)                                                              \
  ORDERS(X, s64, "188", TEST_64, S64)                                                              \
  ORDERS(X, u64, "188", TEST_64, U64)                                                              \
  FLOAT_ORDERS(X, f32, "144", TEST_32, F32)                                                        \
  FLOAT_ORDERS(X, f64, "188", TEST_64, F64)

#define ORDERS(X, type, widths, TEST, Input)                                                       \
  X("setp.lt." #type, widths, TEST, lt_##type, Input, a < b)                                       \
  X("setp.le." #type, widths, TEST, le_##type, Input, a <= b)                                      \
  X("setp.gt." #type, widths, TEST, gt_##type, Input, a > b)                                       \
  X("setp.ge." #type, widths, TEST, ge_##type, Input, a >= b)

#define FLOAT_ORDERS(X, type, widths, TEST, Input)                                                 \
  ORDERS(X, type, widths, TEST, Input)                                                             \
  X("setp.eq." #type, widths, TEST, eq_##type, Input, a == b)                                      \
  X("setp.neu." #type, widths, TEST, neu_##type, Input, a != b)                                    \
  X("setp.ltu." #type, widths, TEST, ltu_##type, Input, !(a >= b))                                 \
  X("setp.leu." #type, widths, TEST, leu_##type, Input, !(a > b))                                  \
  X("setp.gtu." #type, widths, TEST, gtu_##type, Input, !(a <= b))                                 \
  X("setp.geu." #type, widths, TEST, geu_##type, Input, !(a < b))

#define DEFINE(opcodes, widths, KIND, ...) KIND(__VA_ARGS__)
#define LIST(opcodes, widths, KIND, name, ...) {opcodes, widths, name##_plain, name##_vector},

ROWS(DEFINE)

static const struct {
  const char *opcodes, *widths;
  Handler *plain, *vector;
} rows[] = {ROWS(LIST)};
/* clang-format on */

static bool has_widths(const Op *op, const char *widths) {
  if (op->out[0].width != widths[0] - '0' || op->out[1].width) return false;
  for (int i = 1; widths[i]; i++)
    if (op->in[i - 1].width != widths[i] - '0') return false;
  return true;
}

Handler *fast_handler(const char *opcode, const Op *op) {
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    /* The opcodes of a row share their mnemonic. */
    if (opcode[0] == rows[i].opcodes[0] && has_widths(op, rows[i].widths) &&
        word_index(rows[i].opcodes, opcode) >= 0)
      return HAS_VECTOR_TARGET ? rows[i].vector : rows[i].plain;
  }
  return NULL;
}
