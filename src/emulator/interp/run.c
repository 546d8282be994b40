/* Runs a grid, one block at a time. If a block seems to be waiting for another, more are started,
   up to as many as the device could hold. */
#include "base/clock.h"
#include "emulator/interp/history.h"
#include "emulator/interp/race.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

enum {
  POLL_INTERVAL = 1 << 16, /* ops between checks of the timeout and Ctrl-C */
  IDLE_ROUNDS = 4,         /* rounds in which no thread ends, before another block is started */
  BLOCKS_PER_MULTIPROCESSOR = 32,
  THREADS_PER_MULTIPROCESSOR = 2048
};

bool machine_poll(Warp *warp, const Op *op, Mask mask) {
  Machine *machine = warp->machine;
  const InterpHost *host = &machine->launch->host;
  machine->budget = POLL_INTERVAL;
  /* Any loop may be waiting for another thread, so in the end every loop yields. */
  warp->suspicion += SUSPICION_LIMIT / 16;
  if (machine->deadline > 0 && clock_seconds() > machine->deadline)
    report(warp, op, first_lane(mask), FAULT_TIMEOUT);
  else if (host->poll(host->data))
    report(warp, op, first_lane(mask), FAULT_INTERRUPT);
  return machine->status == OK;
}

static Block *allocate_block(Machine *machine) {
  size_t head = sizeof(Block) + machine->warp_count * sizeof(Warp);
  size_t shadow_bytes = shadow_count(machine) * sizeof(Shadow);
  Block *block = mem_zalloc(1, head + shadow_bytes + CACHE_LINE + machine->shared_size);
  if (!block) return NULL;
  block->shadow = (void *)((char *)block + head);
  block->shared = align_pointer((char *)block->shadow + shadow_bytes, CACHE_LINE);
  for (uint32_t i = 0; i < machine->warp_count; i++) {
    Warp *warp = &block->warps[i];
    warp->machine = machine;
    warp->block = block;
    warp->index = i;
    warp->banks[BANK_CONSTANTS] = machine->module->constants;
  }
  return block;
}

void block_index(const Machine *machine, uint64_t number, uint32_t index[3]) {
  const uint32_t *grid = machine->launch->grid;
  for (int axis = 0; axis < 3; axis++) {
    index[axis] = number % grid[axis];
    if (machine->launch->backwards) index[axis] = grid[axis] - 1 - index[axis];
    number /= grid[axis];
  }
}

static void start_block(Machine *machine, uint64_t number) {
  Block *block = machine->spare_blocks;
  if (block) {
    machine->spare_blocks = block->next;
  } else if (!(block = allocate_block(machine))) {
    machine->status = ERR_HOST_MEMORY;
    return;
  }
  block_index(machine, number, block->index);
  block->live_warps = (uint32_t)low_bits(machine->warp_count);
  block->barriers_in_use = 0;
  race_new_epoch(block);
  memset(block->shared, POISON, machine->shared_size);
  for (uint32_t i = 0; i < machine->warp_count; i++) warp_reset(&block->warps[i]);
  block->next = machine->running;
  machine->running = block;
  if (machine->history) history_start_block(block, number);
}

/* Reports a deadlock. A warp stuck at a collective also keeps its block from a barrier, so it is
   reported first, as the cause. */
static void report_stuck(Block *block) {
  EACH_LANE(index, block->live_warps) {
    Warp *warp = &block->warps[index];
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
      if (path->state == PATH_AT_COLLECTIVE) collective_report_stuck(warp, path);
      if (path->state == PATH_AT_MATRIX)
        report_other(warp, path->op, first_lane(path->lanes),
                     "ran %s in %d threads of a warp, but all 32 must run it together",
                     path->op->source->mnemonic, __builtin_popcount(path->lanes));
      if (warp->machine->status != OK) return;
    }
  }
  Warp *warp = &block->warps[first_lane(block->live_warps)];
  barrier_report_stuck(warp, warp->paths);
}

/* Runs the block until it ends, or some of its threads yield. */
static void run_block(Machine *machine, Block *block) {
  while (block->live_warps) {
    Progress most = PROGRESS_NONE;
    EACH_LANE(index, block->live_warps) {
      Progress progress = warp_run(&block->warps[index]);
      if (machine->status != OK) return;
      if (progress > most) most = progress;
    }
    if (most == PROGRESS_NONE) report_stuck(block);
    if (most != PROGRESS_MADE) return;
  }
}

/* Gives each block in flight a turn, and counts those that are left. */
static uint64_t run_round(Machine *machine) {
  uint64_t left = 0;
  for (Block **link = &machine->running; *link && machine->status == OK;) {
    Block *block = *link;
    run_block(machine, block);
    if (block->live_warps) {
      link = &block->next;
      left++;
    } else {
      *link = block->next;
      block->next = machine->spare_blocks;
      machine->spare_blocks = block;
    }
  }
  return left;
}

static uint64_t most_in_flight(const Machine *machine) {
  if (machine->launch->cooperative) return UINT64_MAX;
  uint64_t each = THREADS_PER_MULTIPROCESSOR / (machine->warp_count * LANES);
  if (each > BLOCKS_PER_MULTIPROCESSOR) each = BLOCKS_PER_MULTIPROCESSOR;
  return each * INTERP_MULTIPROCESSORS;
}

static void run_grid(Machine *machine) {
  const uint32_t *grid = machine->launch->grid;
  uint64_t total = (uint64_t)grid[0] * grid[1] * grid[2], started = 0, in_flight = 0;
  for (int idle = 0; machine->status == OK && (in_flight || started < total);) {
    if (started < total &&
        (!in_flight || (idle >= IDLE_ROUNDS && in_flight < most_in_flight(machine))))
      start_block(machine, started++);
    machine->thread_ended = false;
    machine->grid_waiters = 0;
    in_flight = run_round(machine);
    if (machine->status == OK && started == total && in_flight &&
        machine->grid_waiters == in_flight)
      report_other(machine->grid_waiter, machine->grid_waiter->grid_poll, 0,
                   "has a grid barrier that can never complete: %" PRIu64 " of its %" PRIu64
                   " blocks wait at it, and the others have ended",
                   in_flight, total);
    idle = machine->thread_ended ? 0 : idle + (idle < IDLE_ROUNDS);
  }
}

static void number_threads(Machine *machine) {
  const uint32_t *block = machine->launch->block;
  uint32_t thread = 0;
  for (uint32_t z = 0; z < block[2]; z++)
    for (uint32_t y = 0; y < block[1]; y++)
      for (uint32_t x = 0; x < block[0]; x++, thread++) {
        machine->thread_index[0][thread] = x;
        machine->thread_index[1][thread] = y;
        machine->thread_index[2][thread] = z;
      }
  machine->thread_count = thread;
  machine->warp_count = align_up(thread, LANES) / LANES;
}

static void free_blocks(Block *block) {
  for (Block *next; block; block = next) {
    next = block->next;
    mem_free(block);
  }
}

Status interp_run(const InterpLaunch *launch, Fault *fault) {
  const Entry *entry = (const Entry *)launch->entry;
  size_t function_count = entry->module->ptx->function_count;
  size_t argument_count = 1 + entry->module->parameter_count;
  Machine *machine = mem_zalloc(1, sizeof(Machine) + function_count * sizeof(Frame *) +
                                       argument_count * sizeof(Span));
  if (!machine) return ERR_HOST_MEMORY;
  machine->spare_frames = (Frame **)(machine + 1);
  machine->arguments = (Span *)(machine->spare_frames + function_count);
  machine->launch = launch;
  machine->entry = entry;
  machine->module = entry->module;
  machine->fault = fault;
  machine->shared_size = entry->dynamic_offset + launch->dynamic_shared;
  machine->shadow_shift = __builtin_ctz(entry->finest_access);
  machine->budget = POLL_INTERVAL;
  if (launch->watch && launch->watch->timeout > 0)
    machine->deadline = clock_seconds() + launch->watch->timeout;
  number_threads(machine);
  find_arguments(machine);
  if (launch->hazards) machine->status = history_open(machine);

  fenv_t hosts;
  fegetenv(&hosts);
  fesetenv(FE_DFL_ENV);
  run_grid(machine);
  fesetenv(&hosts);

  if (machine->printed) fflush(stdout);
  Status status = machine->status;
  free_blocks(machine->running);
  free_blocks(machine->spare_blocks);
  frames_free(machine);
  history_free(machine->history);
  mem_free(machine);
  return status;
}
