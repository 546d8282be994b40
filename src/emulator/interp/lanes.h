/* Reading and writing an operand for all the lanes of a warp. */
#ifndef CUDALUA_EMULATOR_INTERP_LANES_H
#define CUDALUA_EMULATOR_INTERP_LANES_H

#include "emulator/interp/machine.h"

#include <string.h>

/* These may alias, as one instruction can write a register as a float and the next read an
   integer. */
typedef uint32_t __attribute__((may_alias)) U32;
typedef int32_t __attribute__((may_alias)) S32;
typedef uint64_t __attribute__((may_alias)) U64;
typedef int64_t __attribute__((may_alias)) S64;
typedef float __attribute__((may_alias)) F32;
typedef double __attribute__((may_alias)) F64;

#define INLINE static inline __attribute__((always_inline))

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* A loop over every lane, whose rounds must not depend on one another through memory. */
#if defined(__clang__)
#define ALL(lane) for (int lane = 0; lane < LANES; lane++)
#else
#define ALL(lane)                                                                                  \
  _Pragma("GCC ivdep") _Pragma("GCC unroll 8") for (int lane = 0; lane < LANES; lane++)
#endif

/* A statement for each lane of a mask, in order. */
#define SOME(lane, mask, statement)                                                                \
  do {                                                                                             \
    if ((mask) == ALL_LANES)                                                                       \
      _Pragma("GCC unroll 8") for (int lane = 0; lane < LANES; lane++) statement;                  \
    else                                                                                           \
      EACH_LANE(lane, mask) statement;                                                             \
  } while (0)

/* NOLINTEND(bugprone-macro-parentheses) */

/* VECTORISE(f) compiles the INLINE handler f once for any processor and once for AVX2 with FMA.
   BEST(f) is the one for this processor. */
#if defined(__x86_64__)
#define VECTOR_TARGET __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#define HAS_VECTOR_TARGET                                                                          \
  (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&                              \
   __builtin_cpu_supports("bmi2"))
#else
#define VECTOR_TARGET
#define HAS_VECTOR_TARGET false
#endif

#define VECTORISE(name)                                                                            \
  static const Op *name##_plain(Warp *warp, const Op *op, Mask mask) {                             \
    return name(warp, op, mask);                                                                   \
  }                                                                                                \
  VECTOR_TARGET static const Op *name##_vector(Warp *warp, const Op *op, Mask mask) {              \
    return name(warp, op, mask);                                                                   \
  }
#define BEST(name) (HAS_VECTOR_TARGET ? name##_vector : name##_plain)

/* A table of each lane's bit. Loops that use it vectorise, whereas those with `1 << lane` do
   not. */
#define FOUR_BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
#define LANE_BITS                                                                                  \
  {                                                                                                \
    FOUR_BITS(0), FOUR_BITS(4), FOUR_BITS(8), FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),         \
        FOUR_BITS(24), FOUR_BITS(28)                                                               \
  }
static const uint32_t narrow_bits[LANES] = LANE_BITS;
static const uint64_t wide_bits[LANES] = LANE_BITS;

INLINE void *lanes_of(const Warp *warp, Operand operand) {
  return warp->banks[operand.bank] + operand.offset;
}

INLINE Mask read_predicate(const Warp *warp, Operand operand) {
  return *(const U32 *)lanes_of(warp, operand) ^ -(Mask)operand.negated;
}

INLINE void write_predicate(Warp *warp, Operand operand, Mask mask, Mask values) {
  U32 *to = lanes_of(warp, operand);
  *to = (*to & ~mask) | (values & mask);
}

/* All ones in a lane of the mask, else zero. */
INLINE uint32_t narrow_mask(Mask mask, int lane) {
  return -(uint32_t)((mask & narrow_bits[lane]) != 0);
}
INLINE uint64_t wide_mask(Mask mask, int lane) {
  return -(uint64_t)((mask & wide_bits[lane]) != 0);
}

INLINE void write_narrow(Warp *warp, Operand operand, Mask mask, const U32 *values) {
  U32 *to = lanes_of(warp, operand);
  if (mask == ALL_LANES)
    memcpy(to, values, sizeof(U32[LANES]));
  else
    ALL(i) to[i] ^= (to[i] ^ values[i]) & narrow_mask(mask, i);
}

INLINE void write_wide(Warp *warp, Operand operand, Mask mask, const U64 *values) {
  U64 *to = lanes_of(warp, operand);
  if (mask == ALL_LANES)
    memcpy(to, values, sizeof(U64[LANES]));
  else
    ALL(i) to[i] ^= (to[i] ^ values[i]) & wide_mask(mask, i);
}

static inline bool type_is_signed(PtxType type) { return type >= PTX_S8 && type <= PTX_S64; }
static inline bool type_is_real(PtxType type) { return type >= PTX_F16 && type <= PTX_F64; }

static inline int type_bits(PtxType type) {
  static const uint8_t bits[PTX_HANDLE + 1] = {
      [PTX_PRED] = 1, [PTX_B8] = 8,     [PTX_B16] = 16,  [PTX_B32] = 32,    [PTX_B64] = 64,
      [PTX_U8] = 8,   [PTX_U16] = 16,   [PTX_U32] = 32,  [PTX_U64] = 64,    [PTX_S8] = 8,
      [PTX_S16] = 16, [PTX_S32] = 32,   [PTX_S64] = 64,  [PTX_F16] = 16,    [PTX_F32] = 32,
      [PTX_F64] = 64, [PTX_F16X2] = 32, [PTX_BF16] = 16, [PTX_BF16X2] = 32,
  };
  return bits[type];
}

static inline uint64_t low_bits(uint64_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* The low bits of a value, with zeros or their sign above them. */
static inline uint64_t extend(uint64_t value, int bits, bool is_signed) {
  uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
  return ((value & low_bits(bits)) ^ sign) - sign;
}

static inline uint64_t extend_as(uint64_t value, PtxType type) {
  return extend(value, type_bits(type), type_is_signed(type));
}

/* These take an operand of any width, and extend each value as the operand's type says. An absent
   one reads as zeros and ignores what is written. Values outside the mask may be anything. */
void read_lanes(const Warp *warp, Operand operand, uint64_t values[LANES]);
void write_lanes(Warp *warp, Operand operand, Mask mask, const uint64_t values[LANES]);
void write_uniform(Warp *warp, Operand operand, Mask mask, uint64_t value);

#endif
