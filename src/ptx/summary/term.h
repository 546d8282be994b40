/* Terms: integer expressions over a kernel's indices and parameters, as nodes of a shared graph.
   Also the interval arithmetic that evaluates them. */
#ifndef CUDALUA_PTX_SUMMARY_TERM_H
#define CUDALUA_PTX_SUMMARY_TERM_H

#include <stdbool.h>
#include <stdint.h>

/* An index into a list of terms. Every list starts with TERM_FALSE and TERM_TRUE. */
typedef uint32_t TermId;
enum { TERM_FALSE, TERM_TRUE };

/* CUDA's built-in variables. Add the axis: THREAD_INDEX + 1 is threadIdx.y. */
enum { THREAD_INDEX = 0, BLOCK_INDEX = 3, BLOCK_SIZE = 6, GRID_SIZE = 9, BUILTIN_COUNT = 12 };

/* Bits that say what a value depends on; any field named `uses` holds them. Bit n stands for
   built-in variable n. USES_INDEX is threadIdx and blockIdx; USES_SIZES is blockDim and gridDim. */
enum {
  USES_INDEX = 077,
  USES_SIZES = 07700,
  USES_GRID_SIZE = 07000,
  USES_LOOP = 1 << BUILTIN_COUNT,
  USES_PARAMETER = USES_LOOP << 1,
  USES_ARRAY_SIZE = USES_LOOP << 2
};

/* threadIdx and blockIdx along one axis. */
static inline uint32_t axis_uses(int axis) { return 011u << axis; }

typedef enum TermOp {
  TERM_CONSTANT,   /* `value` */
  TERM_UNKNOWN,    /* anything that comes from memory or from floats */
  TERM_BUILTIN,    /* built-in variable number `value` */
  TERM_PARAMETER,  /* the kernel's parameter at byte offset `value` */
  TERM_ARRAY_SIZE, /* the bytes of the array whose address is in word `value` of the parameters */
  TERM_CARRIED,    /* a register at the top of a loop, while that loop is being read */
  TERM_ITERATION,  /* the iteration number of loop `value`, from 0 to `a` */
  TERM_CONVERT,    /* `a`, converted from a width of `value` bits */
  TERM_ADD,
  TERM_SUB,
  TERM_MUL,
  TERM_MUL_HIGH,
  TERM_DIV,
  TERM_REM,
  TERM_SHL,
  TERM_SHR,
  TERM_AND,
  TERM_OR,
  TERM_XOR,
  TERM_MIN,
  TERM_MAX,
  TERM_STEPS_PAST, /* how many steps of `b` cover the distance `a` */
  TERM_STEPS_TO,   /* the same, where they must land exactly */
  TERM_LESS,
  TERM_EQUAL,
  TERM_SELECT /* a ? b : c */
} TermOp;

typedef struct Term {
  int64_t value;
  TermId a, b, c;
  uint8_t op;
  uint8_t bits;   /* 1 for a condition */
  bool is_signed; /* how it reads its operands */
  uint8_t zeros;  /* low bits that are known to be clear */
  uint32_t uses;
  uint32_t bends; /* the indices and loop counters in `uses` that it is not linear in */
  int line;       /* of a comparison */
  uint16_t depth;
  bool is_hash; /* it comes from a product with a large constant, and is meant to wrap around */
} Term;

/* The values that a term may have, as signed numbers. A condition's are 0 and 1. */
typedef struct Range {
  int64_t low, high;
} Range;

static inline Range range_of(int64_t value) { return (Range){value, value}; }
static inline bool range_is_point(Range range) { return range.low == range.high; }

/* How far apart two values are; 0 unless both are known. */
int64_t range_distance(Range a, Range b);

/* Every value of so many bits. */
Range range_of_bits(int bits);

/* Applies an operation from TERM_CONVERT to TERM_EQUAL. With `wraps`, a result that overflows wraps
   around, as on a GPU. Without it, the result stays large, as the programmer intended. */
Range range_apply(const Term *term, Range a, Range b, bool wraps);

#endif
