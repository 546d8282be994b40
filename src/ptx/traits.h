/* What a kernel's code says about how to launch it. */
#ifndef CUDALUA_PTX_TRAITS_H
#define CUDALUA_PTX_TRAITS_H

#include "ptx/ptx.h"

#include <stdbool.h>
#include <stdint.h>

/* These cover the entry and every function that it can reach. */
typedef struct PtxTraits {
  uint8_t thread_axes, block_axes; /* bit 0, 1, 2: reads threadIdx or blockIdx .x, .y, .z */
  bool cooperates;                 /* shared memory, barriers, warp intrinsics */
  bool dynamic_shared;             /* extern __shared__ */
  bool compares;       /* could hold a guard: a comparison or min/max that an index flows into */
  bool loads_pointers; /* may follow an address that did not come as a pointer parameter */
  bool prints;
  bool resists_limits;        /* reads gridDim, or uses the heap or function pointers */
  bool grid_sync;             /* needs a cooperative launch */
  uint32_t required_block[3]; /* .reqntid; zeros if none */
} PtxTraits;

/* It writes every byte of `traits`, padding included. */
Status ptx_traits(const PtxModule *module, const PtxFunction *entry, PtxTraits *traits);

#endif
