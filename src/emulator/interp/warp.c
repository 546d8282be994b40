/* Runs a warp. Lanes that diverge are split into paths. The path that is furthest behind runs
   first, so that it catches up with the others and they reconverge. */
#include "emulator/interp/lanes.h"

enum { MAX_REFUSALS = 64 };

void warp_reset(Warp *warp) {
  uint32_t threads = warp->machine->thread_count - thread_of(warp, 0);
  warp->alive = (Mask)low_bits(threads);
  warp->started = false;
  warp->suspicion = 0;
  warp->starved = 0;
  warp->seen = warp->seen_before = 0;
}

Path *warp_park(Warp *warp, Mask lanes, const Op *op, Frame *frame, PathState state) {
  warp->active &= ~lanes;
  if (state == PATH_READY && frame == warp->frame && op->rank < warp->limit) warp->limit = op->rank;
  if (frame->depth > warp->frame->depth) warp->limit = 0;
  Path *path = &warp->paths[warp->path_count++];
  *path = (Path){op, frame, lanes, state, 0};
  return path;
}

void warp_end_lanes(Warp *warp, Mask lanes) {
  warp->active &= ~lanes;
  warp->alive &= ~lanes;
  warp->machine->thread_ended = true;
  if (!warp->alive) warp->block->live_warps &= ~(1u << warp->index);
  for (Frame *frame = warp->frame, *caller; frame; frame = caller) {
    caller = frame->caller;
    frame_leave(warp->machine, frame, lanes);
  }
  if (warp->gathering) collectives_complete(warp);
  if (warp->block->barriers_in_use) barriers_recount(warp);
}

void warp_polled(Warp *warp, const Op *op, uint64_t address, uint64_t value) {
  const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
  const Machine *machine = warp->machine;
  warp->suspicion++;
  warp->seen = ((warp->seen ^ address) * odd ^ value) * odd;
  warp->grid_poll =
      address - (uintptr_t)machine->grid_workspace < sizeof machine->grid_workspace ? op : NULL;
}

/* Yielding would let lanes that have left a loop run ahead of those still in it, which breaks code
   that relies on lockstep. So while other lanes are ready, the first MAX_REFUSALS yields are
   refused. */
static bool keeps_lanes_waiting(Warp *warp, Mask looping) {
  Mask ready = warp->active & ~looping;
  for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->state == PATH_READY) ready |= path->lanes;
  warp->starved &= ready;
  if (!warp->starved) {
    warp->starved = ready;
    warp->refusals = 0;
  }
  return ready && warp->refusals++ < MAX_REFUSALS;
}

bool warp_yields(Warp *warp, Mask looping) {
  bool spinning = warp->seen && warp->seen == warp->seen_before;
  warp->seen_before = warp->seen;
  warp->seen = 0;
  if (!spinning && warp->suspicion < SUSPICION_LIMIT) return false;
  warp->suspicion = 0;
  if (keeps_lanes_waiting(warp, looping)) return false;
  if (spinning && warp->grid_poll) {
    warp->machine->grid_waiters++;
    warp->machine->grid_waiter = warp;
  }
  return true;
}

static bool is_behind(const Path *a, const Path *b) {
  if (a->frame->depth != b->frame->depth) return a->frame->depth > b->frame->depth;
  return a->op->rank < b->op->rank;
}

/* Activates the ready lanes that are furthest behind, and gives their op; NULL if none is ready. */
static const Op *resume(Warp *warp) {
  const Path *best = NULL;
  for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->state == PATH_READY && (!best || is_behind(path, best))) best = path;
  if (!best) return NULL;
  const Op *op = best->op;
  warp_use_frame(warp, best->frame);
  warp->active = 0;
  warp->limit = UINT32_MAX;
  for (uint32_t i = warp->path_count; i-- > 0;) {
    Path *path = &warp->paths[i];
    if (path->state != PATH_READY || path->frame != warp->frame) continue;
    if (path->op == op) {
      warp->active |= path->lanes;
      *path = warp->paths[--warp->path_count];
    } else if (path->op->rank < warp->limit) {
      warp->limit = path->op->rank;
    }
  }
  warp->starved &= ~warp->active;
  return op;
}

static void run_active_lanes(Warp *warp, const Op *op) {
  do {
    Mask mask = warp->active;
    if (op->guard.width) mask &= read_predicate(warp, op->guard);
    op = mask ? op->run(warp, op, mask) : op + 1;
    if (!op) return;
  } while (op->rank < warp->limit);
  warp_park(warp, warp->active, op, warp->frame, PATH_READY);
}

static bool start(Warp *warp) {
  const Function *function = warp->machine->entry->function;
  warp->started = true;
  warp->frame = frame_open(warp, function, NULL, warp->alive);
  if (!warp->frame) return false;
  warp_park(warp, warp->alive, function->ops, warp->frame, PATH_READY);
  return machine_spend(warp, function->ops, warp->alive,
                       frame_cost(function) + warp->machine->shared_size / 1024);
}

Progress warp_run(Warp *warp) {
  if (!warp->started && !start(warp)) return PROGRESS_NONE;
  Progress progress = PROGRESS_NONE;
  for (const Op *op; warp->machine->status == OK && (op = resume(warp));) {
    run_active_lanes(warp, op);
    progress = PROGRESS_MADE;
  }
  for (uint32_t i = 0; i < warp->path_count; i++) {
    if (warp->paths[i].state != PATH_YIELDED) continue;
    warp->paths[i].state = PATH_READY;
    progress = PROGRESS_YIELDED;
  }
  return progress;
}
