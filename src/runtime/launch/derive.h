/* Derives from a kernel's summary the block and the number of threads that a call needs.

   The block comes from a guard on threadIdx or from how the indices are combined, and is free if
   the kernel multiplies by blockDim. The threads along each axis come from that axis's guard, or
   else from the spacing of the indices in an address (spacing.h), or else from the arrays'
   sizes. */
#ifndef CUDALUA_RUNTIME_LAUNCH_DERIVE_H
#define CUDALUA_RUNTIME_LAUNCH_DERIVE_H

#include "base/text.h"
#include "runtime/launch/by_size.h"
#include "runtime/launch/probe.h"

/* What decided a size. */
typedef enum Basis {
  BASIS_NONE,    /* any size will do, or it was given */
  BASIS_GUARD,   /* a test such as `i < n` */
  BASIS_STRIDE,  /* a strided loop, which is correct with any size */
  BASIS_SPACING, /* the most threads before two work on one element */
  BASIS_ARRAYS,  /* the most threads whose accesses fit */
  BASIS_LENGTH,  /* a thread for each element, though the last ones overrun */
  BASIS_SHAPE    /* the shape of the array arguments */
} Basis;

typedef struct Derivation {
  Probe *probe;
  const KernelInfo *info;
  const Function *function;
  const ArrayExtents *extents;
  Demand demand;
  int64_t block[3];  /* with which `demand.threads` was counted */
  Basis basis[6];    /* by variable: see probe_set */
  int64_t counts[6]; /* likewise: the threads that the basis gave */
  const char *doubt; /* why the result is not proved; NULL if it is */
} Derivation;

/* Where the code does not determine the answer, these two set `doubt` and return ERR_USAGE without
   a message. */

/* Fills in `block`, `demand.rank`, and the sizes in `demand.fixed` that are not set yet. */
Status derive_block(Derivation *derivation);

/* Fills in `demand.threads` and `demand.exact` for `block`. It may set `doubt` even on success. */
Status derive_threads(Derivation *derivation);

/* Whether the threads follow from the scalar arguments, whatever the sizes of the arrays. */
bool derive_is_guarded(const Derivation *derivation);

/* Whether the guard of some axis stops every thread, however the indices are read. */
bool derive_admits_none(Derivation *derivation);

/* Whether any thread along the axis, however far out, may touch memory. */
bool derive_lacks_guard(Derivation *derivation, int axis);

/* Says what decided each size. */
void derive_explain(Derivation *derivation, Text *text);

#endif
