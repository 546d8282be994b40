/* What loads, stores and atomics share. */
#ifndef CUDALUA_EMULATOR_INTERP_ACCESS_H
#define CUDALUA_EMULATOR_INTERP_ACCESS_H

#include "emulator/interp/decode.h"
#include "emulator/interp/history.h"
#include "emulator/interp/race.h"

#define ORDER_WORDS "weak volatile relaxed acquire release acq_rel cta gpu sys"
#define L2_WORDS "L2::cache_hint L2::64B L2::128B L2::256B"

/* The number of operands without the L2 cache hint, which comes last and is ignored. */
static inline uint32_t operands_but_hint(const PtxInstruction *instruction) {
  return instruction->operand_count - ptx_has(instruction, "L2::cache_hint");
}

/* Sets the op's address, `count` and `size`. False if the instruction is unsupported. */
bool decode_place(Decoder *decoder, const PtxOperand *address, Op *op);

static inline void note_access_size(const Decoder *decoder, const Op *op) {
  Function *function = decoder->function;
  if ((op->space == PTX_SHARED || op->space == PTX_GENERIC) && op->size < function->finest_access)
    function->finest_access = op->size;
}

/* `size` is 1, 2, 4 or 8. Hosts are little-endian, as devices are. */
INLINE uint64_t load_bytes(const void *from, int size) {
  uint64_t value = 0;
  switch (size) {
  case 1: memcpy(&value, from, 1); break;
  case 2: memcpy(&value, from, 2); break;
  case 4: memcpy(&value, from, 4); break;
  default: memcpy(&value, from, 8); break;
  }
  return value;
}

INLINE void store_bytes(void *to, uint64_t value, int size) {
  switch (size) {
  case 1: memcpy(to, &value, 1); break;
  case 2: memcpy(to, &value, 2); break;
  case 4: memcpy(to, &value, 4); break;
  default: memcpy(to, &value, 8); break;
  }
}

/* Starts a new epoch of the race detector if the op orders accesses. Call it before and after
   one. */
static inline void order_accesses(Warp *warp, const Op *op) {
  if (op->flags & FLAG_ORDERS) race_fence(warp->block);
}

/* These show an access to the searches for races and unwritten memory, and give false after a
   fault. */
INLINE bool note_reads(Warp *warp, const Op *op, Mask mask, const Places *places) {
  if (UNLIKELY(warp->machine->history)) return history_add_lanes(warp, op, mask, places, READS);
  return !places->shared || race_check_reads(warp, op, places);
}

/* It also stores the bytes. Each lane's are `stride` after the last's. */
bool store_each(Warp *warp, const Op *op, Mask mask, const Places *places, const void *bytes,
                size_t stride);

#endif
