#include "emulator/interp/race.h"

#include "emulator/interp/history.h"

#include <stdio.h>

static Phrase element_phrase(const Warp *warp, const Op *op, size_t offset) {
  Phrase phrase;
  Region region = region_holding(warp, op, warp->block->shared + offset);
  if (region.element_size)
    snprintf(phrase.text, sizeof phrase.text, "%s[%u]", region.name,
             (unsigned)(((uintptr_t)warp->block->shared + offset - region.address) /
                        region.element_size));
  else
    snprintf(phrase.text, sizeof phrase.text, "%s", region.name);
  return phrase;
}

/* Gives false. */
static bool report_race(Warp *warp, const Op *op, int lane, bool writes, const Shadow *shadow,
                        bool after_write) {
  const Machine *machine = warp->machine;
  size_t offset = (size_t)(shadow - warp->block->shadow) << machine->shadow_shift;
  uint32_t other = after_write ? shadow->writer : shadow->reader;
  const Op *other_op = after_write ? shadow->write : shadow->read;
  report_other(warp, op, lane,
               "has a race on shared memory: %s %s %s, which %s %s at %s, with no "
               "__syncthreads()%s between them",
               thread_phrase(machine, thread_of(warp, lane)).text, writes ? "wrote" : "read",
               element_phrase(warp, op, offset).text, thread_phrase(machine, other).text,
               after_write ? "wrote" : "read", place_phrase(machine, other_op).text,
               other / LANES == warp->index ? " or __syncwarp()" : "");
  return false;
}

COLD bool race_is_guess(const Machine *machine, const Op *read, const Op *write) {
  const PtxInstruction *load = read->source, *other = write->source;
  if (!ptx_is_atomic(other) || ptx_has(other, "add") || ptx_has(other, "inc")) return false;
  const PtxFunction *const *owner = machine->module->ptx->functions;
  while ((uintptr_t)load - (uintptr_t)(*owner)->instructions >=
         (*owner)->instruction_count * sizeof *load)
    owner++;
  while (++load < (*owner)->instructions + (*owner)->instruction_count)
    if (!strcmp(load->opcode, other->opcode)) return true;
  return false;
}

static inline bool races_with_write(const Warp *warp, const Op *op, int lane,
                                    const Shadow *shadow) {
  if (shadow->write_epoch != warp->block->epoch) return false;
  if (shadow->writer / LANES != warp->index)
    return !(op->flags & shadow->write->flags & FLAG_STRONG);
  return shadow->writer % LANES != lane && shadow->writer_syncs == warp->syncs &&
         !((op->flags | shadow->write->flags) & FLAG_STRONG);
}

static inline bool races_with_read(const Warp *warp, const Op *op, const Shadow *shadow) {
  return shadow->read_epoch == warp->block->epoch && shadow->reader / LANES != warp->index &&
         !(op->flags & shadow->read->flags & FLAG_STRONG) &&
         !race_is_guess(warp->machine, shadow->read, op);
}

void race_new_epoch(Block *block) {
  block->ordered = ++block->warps->machine->clock;
  if (++block->epoch) return;
  memset(block->shadow, 0, shadow_count(block->warps->machine) * sizeof(Shadow));
  block->epoch = 1;
}

/* `shift` and `size` are constants in the commonest case: a word. */
INLINE bool check_reads(Warp *warp, const Op *op, const Places *places, int shift, uint32_t size) {
  const Block *block = warp->block;
  uint32_t epoch = block->epoch, first_thread = thread_of(warp, 0);
  uint64_t base = (uintptr_t)block->shared;
  Shadow *shadows = block->shadow;
  EACH_LANE(lane, places->shared) {
    Shadow *shadow = &shadows[(places->host[lane] - base) >> shift];
    for (uint32_t cell = 0; cell < size >> shift; cell++, shadow++) {
      if (shadow->write_epoch == epoch && !shadow->agreed &&
          races_with_write(warp, op, lane, shadow) &&
          !race_is_guess(warp->machine, op, shadow->write))
        return report_race(warp, op, lane, false, shadow, true);
      if (shadow->read_epoch == epoch) continue;
      shadow->read_epoch = epoch;
      shadow->reader = first_thread + lane;
      shadow->read = op;
    }
  }
  return true;
}

bool race_check_reads(Warp *warp, const Op *op, const Places *places) {
  int shift = warp->machine->shadow_shift;
  if (shift == 2 && op->size == 4) return check_reads(warp, op, places, 2, 4);
  return check_reads(warp, op, places, shift, op->size);
}

INLINE bool same_cell(const char *a, const char *b, int shift) {
  return shift == 2 ? !memcmp(a, b, 4) : shift == 1 ? !memcmp(a, b, 2) : *a == *b;
}

INLINE bool check_write(Warp *warp, const Op *op, int lane, const char *host, const char *bytes,
                        int shift, uint32_t size) {
  const Block *block = warp->block;
  uint32_t thread = thread_of(warp, lane);
  Shadow *shadow = &block->shadow[(host - block->shared) >> shift];
  for (uint32_t at = 0; at < size; at += 1u << shift, shadow++) {
    if (same_cell(host + at, bytes + at, shift)) {
      if (shadow->writer != thread && !(op->flags & FLAG_STRONG)) shadow->agreed = true;
      continue;
    }
    bool after_write = races_with_write(warp, op, lane, shadow);
    if (after_write || races_with_read(warp, op, shadow))
      return report_race(warp, op, lane, true, shadow, after_write);
    shadow->write_epoch = block->epoch;
    shadow->writer = thread;
    shadow->writer_syncs = warp->syncs;
    shadow->agreed = false;
    shadow->write = op;
  }
  return true;
}

bool race_check_write(Warp *warp, const Op *op, int lane, const char *host, const void *bytes) {
  int shift = warp->machine->shadow_shift;
  if (shift == 2 && op->size == 4) return check_write(warp, op, lane, host, bytes, 2, 4);
  return check_write(warp, op, lane, host, bytes, shift, op->size);
}

/* Lane by lane, because each is compared with what the one before it stored. */
INLINE bool store(Warp *warp, const Op *op, const Places *places, const char *bytes, size_t stride,
                  int shift, uint32_t size) {
  EACH_LANE(lane, places->shared) {
    char *host = host_pointer(places->host[lane]);
    if (!check_write(warp, op, lane, host, bytes + lane * stride, shift, size)) return false;
    memcpy(host, bytes + lane * stride, size);
  }
  return true;
}

bool race_store(Warp *warp, const Op *op, const Places *places, const void *bytes, size_t stride) {
  int shift = warp->machine->shadow_shift;
  if (shift == 2 && op->size == 4) return store(warp, op, places, bytes, stride, 2, 4);
  if (shift == 2 && op->size == 8) return store(warp, op, places, bytes, stride, 2, 8);
  return store(warp, op, places, bytes, stride, shift, op->size);
}
