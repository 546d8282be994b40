/* Finds races on shared memory. Two threads race when they touch the same bytes in one epoch of
   their block, and one of them changes those bytes, unless both accesses are volatile or atomic.

   A barrier starts a new epoch. So does anything else that can order threads (a fence, a lock),
   whichever threads it involves. That can hide a race, but never reports a false one. The lanes of
   a warp run in lockstep, so a race between them needs a plain store with no __syncwarp or other
   collective after it. The search for hazards (history.h) is slower and finds more, and runs in
   place of this. */
#ifndef CUDALUA_EMULATOR_INTERP_RACE_H
#define CUDALUA_EMULATOR_INTERP_RACE_H

#include "emulator/interp/space.h"

/* The history of one cell of shared memory. A cell has the size of the kernel's smallest access: 1,
   2 or 4 bytes. */
typedef struct Shadow {
  uint32_t write_epoch, read_epoch;
  uint16_t writer, reader; /* the last thread to change it, and the first to read it */
  uint16_t writer_syncs;
  bool agreed; /* several threads stored this same value */
  const Op *write, *read;
} Shadow;

static inline size_t shadow_count(const Machine *machine) {
  return align_up(machine->shared_size, 16) >> machine->shadow_shift;
}

void race_new_epoch(Block *block);

static inline void race_fence(Block *block) {
  race_new_epoch(block);
  block->fenced = block->ordered;
}

/* Records that lanes of the warp have synchronised, in a collective such as __syncwarp. */
static inline void race_warp_met(Warp *warp) {
  warp->met = ++warp->machine->clock;
  if (++warp->syncs == 0) race_new_epoch(warp->block);
}

/* Whether the load only guesses what a later atomic of its function will find, as at the start of a
   loop around atomicCAS, or in `if (x > *most) atomicMax(most, x)`. */
bool race_is_guess(const Machine *machine, const Op *read, const Op *write);

/* These give false after a fault. */
bool race_check_reads(Warp *warp, const Op *op, const Places *places);

/* Notes a write, before `bytes` are stored at `host`. */
bool race_check_write(Warp *warp, const Op *op, int lane, const char *host, const void *bytes);

/* Checks and does the stores of the shared lanes. Each lane's bytes are `stride` after the last's.
 */
bool race_store(Warp *warp, const Op *op, const Places *places, const void *bytes, size_t stride);

#endif
