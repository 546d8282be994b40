/* A module as the interpreter runs it: each instruction is decoded once into an op, which has a
   handler function and operands that are plain offsets. Only the heap changes after loading. */
#ifndef CUDALUA_EMULATOR_INTERP_DECODED_H
#define CUDALUA_EMULATOR_INTERP_DECODED_H

#include "emulator/interp/heap.h"
#include "emulator/interp/interp.h"
#include "ptx/ptx.h"

enum { LANES = 32, CACHE_LINE = 64 };

typedef uint32_t Mask; /* a bit for each lane of a warp */
#define ALL_LANES UINT32_MAX

/* Global and constant addresses are host addresses. In the generic address space, each other space
   has a window that no host address can fall in. */
#define SHARED_WINDOW (UINT64_C(0x71) << 56)
#define LOCAL_WINDOW (UINT64_C(0x72) << 56)
#define PARAM_WINDOW (UINT64_C(0x73) << 56)
#define CODE_WINDOW (UINT64_C(0x74) << 56)

/* Shared and local addresses are divided into 1 MiB segments. Each holds one variable or area,
   starting at its middle. So an index out of range hits nothing else, and the address still shows
   which variable was meant. */
enum { SEGMENT_SHIFT = 20, SEGMENT_CAPACITY = 1 << 19, SEGMENT_COUNT = 4096 };
enum { DYNAMIC_SHARED_SEGMENT = 1, RESERVED_SHARED_SEGMENT, FIRST_SHARED_SEGMENT };
#define RESERVED_SHARED_NAME "reserved_shared_memory"

static inline uint64_t segment_address(uint64_t segment) {
  return (segment << SEGMENT_SHIFT) + SEGMENT_CAPACITY;
}

/* A call has two segments of local memory: its .param variables, and its .local ones. */
typedef enum Area { AREA_PARAMS, AREA_LOCALS, AREA_COUNT } Area;

typedef enum Bank { BANK_REGISTERS, BANK_CONSTANTS } Bank;

/* A predicate is one Mask. Any other value has 4 or 8 bytes for each lane, and the bits above its
   type's are undefined. */
typedef enum Width { ABSENT = 0, PREDICATE = 1, NARROW = 4, WIDE = 8 } Width;

typedef struct Operand {
  uint32_t offset; /* in its bank */
  uint8_t bank, width;
  uint8_t type; /* the PtxType that the instruction takes it as */
  bool negated; /* of a predicate */
} Operand;

typedef enum Flag {
  FLAG_FTZ = 1 << 0,
  FLAG_SAT = 1 << 1,
  FLAG_RELU = 1 << 2,
  FLAG_NAN = 1 << 3,
  FLAG_HI = 1 << 4,
  FLAG_CC = 1 << 5,
  FLAG_CLAMP = 1 << 6,
  FLAG_INTEGRAL = 1 << 7, /* rounds to a whole number */
  FLAG_AND = 1 << 8,
  FLAG_OR = 1 << 9,
  FLAG_XOR = 1 << 10,
  FLAG_STRONG = 1 << 11,  /* volatile or atomic: meant to be seen by other threads */
  FLAG_ORDERS = 1 << 12,  /* may hand data from one thread to another */
  FLAG_ALIGNED = 1 << 13, /* a barrier that all threads must reach in the same place */
  FLAG_SATFINITE = 1 << 14,
  FLAG_PURE = 1 << 15 /* cannot fail, and its results depend on its inputs and the launch alone */
} Flag;

typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

typedef struct Op Op;
typedef struct Warp Warp;
typedef struct Function Function;

/* Runs an op for the lanes of `mask`, which is never empty. It gives the next op of the warp's
   active lanes, or NULL if none is left or the launch has failed. */
typedef const Op *Handler(Warp *warp, const Op *op, Mask mask);

/* One thread's inputs, each extended to 64 bits as its type says. */
typedef struct Inputs {
  uint64_t a, b, c, d;
  uint64_t second; /* receives the second result, if there is one */
} Inputs;

typedef uint64_t Scalar(const Op *op, Inputs *in);

/* Bytes of a call's AREA_PARAMS. */
typedef struct Slice {
  uint32_t offset, size;
} Slice;

typedef struct Slices {
  const Slice *items;
  uint32_t count;
} Slices;

typedef struct CallSite {
  const Function *target; /* NULL for a call through in[0] */
  Slices arguments, results;
} CallSite;

struct Op {
  Handler *run;
  uint32_t rank; /* of diverged lanes, those at the lowest rank run first */
  uint16_t flags;
  uint8_t rounding;
  uint8_t mode; /* selects a variant of the instruction; each handler defines its meaning */
  Operand guard, out[4], in[5];
  uint8_t space, count, size; /* of an access: a PtxSpace, its elements, the bytes of them all */
  uint16_t parameter; /* the only one that a global address can come from, as in Region; or 0 */
  int64_t offset;     /* added to an address; for a branch, in ops from this one */
  union {
    Scalar *scalar;
    const CallSite *call;
    const struct Fragment *fragments;
  };
  const PtxInstruction *source;
};

/* Does the work of a function that the module only declares, for one lane. */
typedef bool Builtin(Warp *warp, const Op *op, int lane, const uint64_t *arguments,
                     uint64_t *result);

/* Every frame starts with these registers. */
enum {
  FRAME_ADDRESS = 0,          /* wide: the local address of its AREA_PARAMS */
  FRAME_CARRY = LANES * WIDE, /* a predicate */
  FRAME_FIXED = FRAME_CARRY + 4
};

typedef struct SharedVariable {
  const PtxVariable *source;
  uint32_t segment;
  uint32_t offset; /* in a block's storage; dynamic memory follows all the rest */
} SharedVariable;

struct Function {
  const PtxFunction *source;
  Op *ops; /* NULL if it is only declared */
  uint32_t op_count;
  Op *setup; /* run once for each new frame: see hoist.c */
  uint32_t setup_count;
  Builtin *builtin;
  uint32_t register_bytes;
  uint32_t area_size[AREA_COUNT];
  uint32_t local_stride; /* from one lane's areas to the next one's */
  Slices parameters, results;
  SharedVariable *shared; /* those that it names, with repeats */
  size_t shared_count, shared_capacity;
  uint32_t finest_access; /* the fewest bytes, up to 4, that it may touch in shared memory */
};

static inline uint32_t align_up(uint32_t size, uint32_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static inline uint32_t area_offset(const Function *function, Area area) {
  return area == AREA_PARAMS ? 0 : align_up(function->area_size[AREA_PARAMS], 16);
}

static inline char *align_pointer(void *pointer, size_t alignment) {
  return (char *)pointer + (alignment - (uintptr_t)pointer % alignment) % alignment;
}

typedef struct Entry {
  InterpEntry public; /* first, so that one converts to the other */
  InterpModule *module;
  const Function *function;
  SharedVariable *shared;
  uint32_t shared_count;
  uint32_t dynamic_offset;
  uint32_t finest_access;
} Entry;

struct InterpModule {
  PtxModule *ptx;
  Function *functions; /* by PtxFunction.index */
  Entry *entries;
  size_t entry_count;
  uint64_t *addresses;      /* of the variables at module scope, each in its own space; 0 if none */
  void **storage;           /* what was allocated for each of them */
  bool *mentioned;          /* whether an instruction or an initialiser names each of them */
  uint32_t *first_segments; /* by function: the segment of its first shared variable */
  uint32_t constant_size;   /* of all .const variables */
  uint32_t parameter_count; /* the largest Op.parameter */
  char *constants;          /* BANK_CONSTANTS */
  Heap heap;
  Arena arena;
};

#endif
