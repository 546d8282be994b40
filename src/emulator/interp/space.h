/* Translates a kernel's addresses to host memory, and reports any that is out of bounds. */
#ifndef CUDALUA_EMULATOR_INTERP_SPACE_H
#define CUDALUA_EMULATOR_INTERP_SPACE_H

#include "emulator/interp/lanes.h"

#define SPACE_WORDS "global shared shared::cta local const param param::entry param::func"

/* Whether `size` bytes at `address` lie within the `length` bytes at `start`. */
static inline bool lies_within(uint64_t address, uint64_t size, uint64_t start, uint64_t length) {
  return size <= length && address - start <= length - size;
}

/* The space that a generic address is in. */
PtxSpace space_of(const InterpModule *module, uint64_t address);

typedef struct Access {
  PtxSpace space;
  uint64_t address;
  uint32_t size;
  bool writes;
} Access;

/* Fills Machine.arguments. */
void find_arguments(Machine *machine);

/* The span that holds one lane's access. If there is none, it reports the fault. */
bool span_for(Warp *warp, const Op *op, int lane, const Access *access, Span *span);

void report_misaligned(Warp *warp, const Op *op, int lane, const Access *access);

/* Where each lane's bytes are, as host addresses. */
typedef struct Places {
  uint64_t host[LANES];
  Mask shared; /* the lanes whose bytes are shared memory */
  bool dense;  /* all 32 are active, and each one's bytes follow the last one's */
} Places;

INLINE void add_offset(const Warp *warp, const Op *op, uint64_t addresses[LANES]) {
  if (op->in[0].width == WIDE) {
    const U64 *bases = lanes_of(warp, op->in[0]);
    uint64_t offset = op->offset;
    ALL(i) addresses[i] = bases[i] + offset;
  } else {
    const U32 *bases = lanes_of(warp, op->in[0]);
    uint32_t offset = (uint32_t)op->offset;
    ALL(i) addresses[i] = bases[i] + offset;
  }
}

/* As `locate_at`, with a look-up for each lane. */
bool locate_each(Warp *warp, const Op *op, Mask mask, bool writes, const uint64_t *addresses,
                 Places *places);

/* Checks the op's access in every lane of the mask; false after a fault. Nearly always, all the
   lanes fall in the span of the first. */
INLINE bool locate_at(Warp *warp, const Op *op, Mask mask, bool writes, uint64_t addresses[LANES],
                      Places *places) {
  uint64_t size = op->size;
  int lane = first_lane(mask);
  uint64_t first = addresses[lane];
  Span span;
  if (!span_for(warp, op, lane, &(Access){op->space, first, op->size, writes}, &span)) return false;
  uint64_t last = span.size - size, host = (uintptr_t)span.host, expected = first;
  uint64_t outside = 0, address_bits = 0, gaps = 0;
  if (mask != ALL_LANES)
    ALL(i) addresses[i] = first ^ ((first ^ addresses[i]) & wide_mask(mask, i));
  ALL(i) {
    uint64_t offset = addresses[i] - span.start;
    outside |= offset | (last - offset); /* negative if the offset is out of range */
    address_bits |= addresses[i];
    gaps |= addresses[i] ^ expected;
    places->host[i] = host + offset;
    expected += size;
    host += span.lane_stride;
  }
  if (outside >> 63 || address_bits & (size - 1))
    return locate_each(warp, op, mask, writes, addresses, places);
  places->shared = span.space == FAULT_SHARED ? mask : 0;
  places->dense = mask == ALL_LANES && !gaps && !span.lane_stride;
  return true;
}

INLINE bool locate(Warp *warp, const Op *op, Mask mask, bool writes, Places *places) {
  uint64_t addresses[LANES];
  add_offset(warp, op, addresses);
  return locate_at(warp, op, mask, writes, addresses, places);
}

/* Copies one lane's bytes from a generic address; false after a fault. */
bool read_generic(Warp *warp, const Op *op, int lane, uint64_t address, void *to, uint32_t size);

#endif
