/* A block's barriers. As in the hardware they count whole warps, and a thread that has ended is
   not waited for. */
#include "emulator/interp/decode.h"
#include "emulator/interp/race.h"

#include <stdio.h>

#define KINDS "sync arrive popc and or"
typedef enum Kind { SYNC, ARRIVE, COUNT, ALL_TRUE, ANY_TRUE } Kind;

static uint64_t reduction(const Barrier *barrier, Kind kind) {
  if (kind == COUNT) return barrier->votes;
  return kind == ALL_TRUE ? barrier->votes == barrier->voters : barrier->votes > 0;
}

static void release_warp(Warp *warp, uint32_t number) {
  Frame *current = warp->frame;
  for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
    if (path->state != PATH_AT_BARRIER || path->barrier != number) continue;
    if (path->op->out[0].width) {
      warp_use_frame(warp, path->frame);
      write_uniform(warp, path->op->out[0], path->lanes,
                    reduction(&warp->block->barriers[number], path->op->mode));
    }
    path->state = PATH_READY;
    path->op++;
  }
  warp_use_frame(warp, current);
  warp->limit = 0;
}

static void release_if_complete(Warp *warp, uint32_t number) {
  Block *block = warp->block;
  Barrier *barrier = &block->barriers[number];
  if (warp->arrived[number] && !(warp->alive & ~warp->arrived[number])) {
    warp->arrived[number] = 0;
    barrier->warps |= 1u << warp->index;
  }
  bool complete = barrier->expected
                      ? (uint32_t)__builtin_popcount(barrier->warps) * LANES >= barrier->expected
                      : !(block->live_warps & ~barrier->warps);
  if (!complete) return;
  EACH_LANE(index, barrier->warps) release_warp(&block->warps[index], number);
  race_new_epoch(block);
  barrier->warps = barrier->voters = barrier->votes = 0;
  for (uint32_t i = 0; barrier->expected && i < warp->machine->warp_count; i++)
    if (block->warps[i].arrived[number]) return;
  block->barriers_in_use &= ~(1u << number);
}

void barriers_recount(Warp *warp) {
  EACH_LANE(number, warp->block->barriers_in_use) release_if_complete(warp, number);
}

/* Compares source positions, because unrolling makes several instructions from one
   __syncthreads. */
static bool is_same_place(const PtxLocation *a, const PtxLocation *b) {
  if (!a) return false;
  for (; a && b; a = a->inlined_at, b = b->inlined_at)
    if (a->file != b->file || a->line != b->line || a->column != b->column) return false;
  return a == b;
}

static bool are_different(const Barrier *barrier, const Op *a, const Op *b) {
  return a != b && !barrier->expected && (a->flags & b->flags & FLAG_ALIGNED) &&
         !is_same_place(a->source->location, b->source->location);
}

/* CUDA leaves it undefined when a block's threads wait at different __syncthreads. On a GPU it
   works if whole warps differ, which gets a warning here. Within one warp it is a fault. */
static bool check_place(Warp *warp, const Op *op, int lane, uint32_t number) {
  const Machine *machine = warp->machine;
  const Barrier *barrier = &warp->block->barriers[number];
  if (warp->arrived[number] && are_different(barrier, warp->barrier_op, op)) {
    report_other(warp, op, lane,
                 "has a barrier that can never complete: %s waits at the __syncthreads() at %s, "
                 "and %s at another",
                 thread_phrase(machine, thread_of(warp, first_lane(warp->arrived[number]))).text,
                 place_phrase(machine, warp->barrier_op).text,
                 thread_phrase(machine, thread_of(warp, lane)).text);
    return false;
  }
  const AllowedRanges *watch = machine->launch->watch;
  if (watch && watch->warning && !atomic_load(&watch->warning->full) &&
      are_different(barrier, barrier->op, op)) {
    snprintf(watch->warning->text, sizeof watch->warning->text,
             "%s has warps at different barriers: %s waits at the __syncthreads() at %s, and %s at "
             "%s. That runs on today's GPUs, but CUDA leaves it undefined; move the barrier out of "
             "the branch",
             watch->kernel, thread_phrase(machine, barrier->first_thread).text,
             place_phrase(machine, barrier->op).text,
             thread_phrase(machine, thread_of(warp, lane)).text, place_phrase(machine, op).text);
    atomic_store(&watch->warning->full, true);
  }
  return true;
}

static uint32_t operand_in_lane(const Warp *warp, Operand operand, int lane) {
  return operand.width == NARROW ? ((const U32 *)lanes_of(warp, operand))[lane] : 0;
}

static bool arrive(Warp *warp, const Op *op, Mask mask, uint32_t number) {
  Block *block = warp->block;
  Barrier *barrier = &block->barriers[number];
  int lane = first_lane(mask);
  if (!(block->barriers_in_use >> number & 1)) {
    *barrier = (Barrier){.op = op,
                         .first_thread = thread_of(warp, lane),
                         .expected = operand_in_lane(warp, op->in[1], lane)};
    block->barriers_in_use |= 1u << number;
  } else if (!check_place(warp, op, lane, number)) {
    return false;
  }
  if (op->in[2].width) {
    barrier->voters += __builtin_popcount(mask);
    barrier->votes += __builtin_popcount(mask & read_predicate(warp, op->in[2]));
  }
  warp->arrived[number] |= mask;
  warp->barrier_op = op;
  if (op->mode != ARRIVE) warp_park(warp, mask, op, warp->frame, PATH_AT_BARRIER)->barrier = number;
  release_if_complete(warp, number);
  return true;
}

static const Op *run_barrier(Warp *warp, const Op *op, Mask mask) {
  uint32_t number = operand_in_lane(warp, op->in[0], first_lane(mask)) % BARRIER_COUNT;
  return arrive(warp, op, mask, number) ? warp_continue(warp, op) : NULL;
}

void barrier_report_stuck(Warp *warp, const Path *path) {
  const Machine *machine = warp->machine;
  const Block *block = warp->block;
  uint32_t waiting = 0, alive = 0;
  for (const Warp *other = block->warps; other < block->warps + machine->warp_count; other++) {
    alive += __builtin_popcount(other->alive);
    for (const Path *at = other->paths; at < other->paths + other->path_count; at++)
      if (at->state == PATH_AT_BARRIER && at->barrier == path->barrier)
        waiting += __builtin_popcount(at->lanes);
  }
  uint32_t expected = block->barriers[path->barrier].expected;
  report_other(warp, path->op, first_lane(path->lanes),
               "has a barrier that can never complete: %u threads wait at it, of the %u that it "
               "needs",
               waiting, expected ? expected : alive);
}

bool decode_barrier(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  if (word_index("bar barrier", instruction->mnemonic) < 0 || ptx_has(instruction, "warp"))
    return false;
  int kind = modifier_index(instruction, KINDS);
  bool reduces = kind >= COUNT;
  int numbers = (int)instruction->operand_count - 2 * reduces;
  if (!require(decoder, kind >= 0 && (numbers == 1 || numbers == 2) &&
                            modifiers_within(instruction, KINDS " red cta aligned")))
    return true;
  const PtxOperand *operands = instruction->operands;
  Op op = op_from_modifiers(instruction);
  op.run = run_barrier;
  op.mode = kind;
  if (ptx_is(instruction, "bar")) op.flags |= FLAG_ALIGNED;
  for (int i = 0; i < numbers; i++) {
    op.in[i] = decode_input(decoder, &operands[reduces + i], PTX_U32);
    require(decoder, op.in[i].width == NARROW);
  }
  if (reduces) {
    op.out[0] = decode_output(decoder, &operands[0], instruction->type);
    op.in[2] = decode_input(decoder, &operands[1 + numbers], PTX_PRED);
  }
  emit(decoder, op);
  return true;
}
