/* The special registers. */
#include "base/clock.h"
#include "emulator/interp/decode.h"

#define NAMES                                                                                      \
  "%tid.x %tid.y %tid.z %ntid.x %ntid.y %ntid.z %ctaid.x %ctaid.y %ctaid.z "                       \
  "%nctaid.x %nctaid.y %nctaid.z %laneid %lanemask_eq %lanemask_lt %lanemask_le %lanemask_gt "     \
  "%lanemask_ge %warpid %nwarpid %smid %nsmid %gridid %clock %clock64 %globaltimer "               \
  "%globaltimer_lo %clock_hi %globaltimer_hi %dynamic_smem_size %total_smem_size %envreg1 "        \
  "%envreg2 "                                                                                      \
  "%reserved_smem_offset_1 %pm0 %pm1 %pm2 %pm3"

/* clang-format off */
typedef enum Special {
  TID, NTID = TID + 3, CTAID = NTID + 3, NCTAID = CTAID + 3, LANEID = NCTAID + 3,
  MASK_EQ, MASK_LT, MASK_LE, MASK_GT, MASK_GE, WARPID, NWARPID, SMID, NSMID, GRIDID,
  CLOCK, CLOCK64, TIMER, TIMER_LO, CLOCK_HI, TIMER_HI, DYNAMIC_SHARED, TOTAL_SHARED,
  WORKSPACE_HI, WORKSPACE_LO, RESERVED_SHARED, PERFORMANCE_COUNTERS
} Special;
/* clang-format on */

/* The shared memory that the driver adds to each block. cooperative_groups uses it. */
static const PtxVariable reserved_shared = {
    .name = RESERVED_SHARED_NAME, .alignment = 16, .size = 1024};

INLINE const Op *run_thread_index(Warp *warp, const Op *op, Mask mask) {
  write_narrow(warp, op->out[0], mask, &warp->machine->thread_index[op->mode][thread_of(warp, 0)]);
  return op + 1;
}
VECTORISE(run_thread_index)

static uint64_t lane_value(const Warp *warp, Special special, int lane) {
  Mask own = lane_bit(lane), below = own - 1;
  switch (special) {
  case LANEID: return lane;
  case MASK_EQ: return own;
  case MASK_LT: return below;
  case MASK_LE: return below | own;
  case MASK_GT: return ~(below | own);
  case MASK_GE: return ~below;
  default: return warp->machine->thread_index[special - TID][thread_of(warp, lane)];
  }
}

static const Op *run_by_lane(Warp *warp, const Op *op, Mask mask) {
  uint64_t values[LANES];
  EACH_LANE(lane, mask) values[lane] = lane_value(warp, op->mode, lane);
  write_lanes(warp, op->out[0], mask, values);
  return op + 1;
}

/* The device's clock runs at 1 GHz. */
static uint64_t nanoseconds(void) { return (uint64_t)(clock_seconds() * 1e9); }

/* cooperative_groups finds its grid barrier through two of the driver's registers. */
static uint64_t workspace(const Machine *machine) {
  return machine->launch->cooperative ? (uintptr_t)machine->grid_workspace : 0;
}

static uint64_t warp_value(const Warp *warp, Special special) {
  const Machine *machine = warp->machine;
  const InterpLaunch *launch = machine->launch;
  if (special < CTAID) return launch->block[special - NTID];
  if (special < NCTAID) return warp->block->index[special - CTAID];
  if (special < LANEID) return launch->grid[special - NCTAID];
  switch (special) {
  case WARPID: return warp->index;
  case NWARPID: return 2 * MAX_THREADS / LANES;
  case SMID: return warp->block->index[0] % INTERP_MULTIPROCESSORS;
  case NSMID: return INTERP_MULTIPROCESSORS;
  case GRIDID: return 1;
  case CLOCK_HI:
  case TIMER_HI: return nanoseconds() >> 32;
  case DYNAMIC_SHARED: return launch->dynamic_shared;
  case TOTAL_SHARED: return machine->shared_size;
  case WORKSPACE_HI: return workspace(machine) >> 32;
  case WORKSPACE_LO: return (uint32_t)workspace(machine);
  case RESERVED_SHARED: return segment_address(RESERVED_SHARED_SEGMENT);
  default: return special < PERFORMANCE_COUNTERS ? nanoseconds() : 0;
  }
}

static const Op *run_by_warp(Warp *warp, const Op *op, Mask mask) {
  write_uniform(warp, op->out[0], mask, warp_value(warp, op->mode));
  return op + 1;
}

void emit_special(Decoder *decoder, const char *name, Operand to) {
  int special = word_index(NAMES, name);
  if (!require(decoder, special >= 0)) return;
  if (special == RESERVED_SHARED) note_shared(decoder, &reserved_shared, RESERVED_SHARED_SEGMENT);
  Op op = {.run = run_by_warp, .mode = special, .out = {to}};
  if (special < NTID && to.width == NARROW)
    op.run = BEST(run_thread_index);
  else if (special < NTID || (special >= LANEID && special <= MASK_GE))
    op.run = run_by_lane;
  else if (special < CTAID || (special >= NCTAID && special < LANEID))
    op.flags = FLAG_PURE;
  emit(decoder, op);
}
