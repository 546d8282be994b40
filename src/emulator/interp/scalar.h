/* Instructions whose result in a lane depends on that lane's operands alone, as tables of forms. */
#ifndef CUDALUA_EMULATOR_INTERP_SCALAR_H
#define CUDALUA_EMULATOR_INTERP_SCALAR_H

#include "emulator/interp/decode.h"

#define TYPE(name) (1u << PTX_##name)
#define SIGNED (TYPE(S16) | TYPE(S32) | TYPE(S64))
#define UNSIGNED (TYPE(U16) | TYPE(U32) | TYPE(U64))
#define INTEGERS (SIGNED | UNSIGNED)
#define INTEGERS_32 (TYPE(S32) | TYPE(U32))
#define BITS (TYPE(B16) | TYPE(B32) | TYPE(B64))
#define HALVES (TYPE(F16) | TYPE(F16X2) | TYPE(BF16) | TYPE(BF16X2))
#define FLOATS (TYPE(F32) | TYPE(F64))
#define REALS (HALVES | FLOATS)

/* One form of an instruction. The first form in the tables that matches is used. */
typedef struct Form {
  const char *mnemonic;
  uint32_t types; /* a bit for each that the instruction's last type may be */
  /* The type of the result, then of each input: t is the instruction's last type, f its first,
     w twice as wide as t, u is .u32, p a predicate, and c the carry flag, which is not written. */
  const char *operands;
  /* The modifiers that it accepts besides types. The op's `mode` is the position in this list, from
     1, of the instruction's first modifier; 0 if it has none. */
  const char *modifiers;
  Scalar *scalar;
} Form;

/* Each ends with an empty form. */
extern const Form integer_forms[], bit_forms[], float_forms[], compare_forms[], convert_forms[];

Handler run_scalar;

/* Of the first input, which is the instruction's own type in nearly every form. */
static inline int input_bits(const Op *op) { return type_bits(op->in[0].type); }
static inline bool input_signed(const Op *op) { return type_is_signed(op->in[0].type); }

static inline int64_t clamp_signed(int64_t value, int bits) {
  int64_t most = (int64_t)low_bits(bits - 1);
  return value > most ? most : value < -most - 1 ? -most - 1 : value;
}

/* Defines a Scalar that needs only its inputs. */
#define PLAIN(name, result)                                                                        \
  uint64_t name(const Op *op, Inputs *in) {                                                        \
    (void)op;                                                                                      \
    return result;                                                                                 \
  }

/* Atomics and warp reductions do these too. */
Scalar integer_add, integer_min, integer_max, bits_and, bits_or, bits_xor, float_add;

#endif
