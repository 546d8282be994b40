#include "runtime/launch/geometry.h"

#include <inttypes.h>
#include <string.h>

static const char axis_names[] = "xyz";

static Status check_block(const Function *function, const int64_t block[3]) {
  const Device *device = function->context->device;
  for (int axis = 0; axis < 3; axis++)
    if (block[axis] < 1 || block[axis] > device->max_block[axis])
      return fail(ERR_USAGE, "block %c is %" PRId64 ", but the limit on this device is 1 to %d",
                  axis_names[axis], block[axis], device->max_block[axis]);
  int64_t threads = block[0] * block[1] * block[2];
  if (threads > device->max_threads)
    return fail(ERR_USAGE, "the block has %" PRId64 " threads, over this device's limit of %d",
                threads, device->max_threads);
  if (threads > function->max_threads)
    return fail(ERR_USAGE,
                "the block has %" PRId64
                " threads, over this kernel's limit of %d, which comes from its %d registers a "
                "thread or its __launch_bounds__; use a smaller block",
                threads, function->max_threads, function->registers);
  return OK;
}

Status geometry_make(const Function *function, const int64_t grid[3], const int64_t block[3],
                     int64_t shared, Geometry *out) {
  const Device *device = function->context->device;
  TRY(check_block(function, block));
  for (int axis = 0; axis < 3; axis++) {
    if (grid[axis] < 0 || grid[axis] > device->max_grid[axis])
      return fail(ERR_USAGE, "grid %c is %" PRId64 ", over this device's limit of %d",
                  axis_names[axis], grid[axis], device->max_grid[axis]);
    out->grid[axis] = (unsigned)grid[axis];
    out->block[axis] = (unsigned)block[axis];
  }
  if (shared < 0 || shared > device->max_shared - function->static_shared)
    return fail(ERR_USAGE,
                "shared memory of %" PRId64 " dynamic and %d static bytes is over this "
                "device's limit of %d for a block",
                shared, function->static_shared, device->max_shared);
  out->shared = (unsigned)shared;
  return OK;
}

static int64_t blocks_for(int64_t threads, int64_t block) {
  return threads / block + (threads % block != 0);
}

/* The size nearest to `usual`, from `least` to `most`, that divides `threads` if `exact`. Where
   there is none, the result breaks a limit, which geometry_make then names. */
static int64_t choose_size(int64_t threads, int64_t usual, int64_t least, int64_t most,
                           bool exact) {
  if (usual > most) usual = most;
  for (int64_t size = usual; size >= least; size--)
    if (!exact || threads % size == 0) return size;
  for (int64_t size = least > usual ? least : usual; size <= most; size++)
    if (!exact || threads % size == 0) return size;
  return exact ? 1 : most;
}

void geometry_block(const Function *function, const Demand *demand, int64_t block[3]) {
  static const int64_t usual_blocks[3][3] = {{USUAL_BLOCK, 1, 1}, {16, 16, 1}, {8, 8, 4}};
  const Device *device = function->context->device;
  int64_t room = function->max_threads;
  for (int axis = 0; axis < 3; axis++)
    if (demand->fixed[axis]) room /= demand->fixed[axis];
  /* From z down, because x has by far the largest grid limit and can take whatever is left. */
  for (int axis = 2; axis >= 0; axis--) {
    block[axis] = demand->fixed[axis];
    if (block[axis]) continue;
    int64_t usual = usual_blocks[demand->rank - 1][axis], most = room < 1 ? 1 : room;
    int64_t threads = demand->threads[axis];
    int64_t least = threads ? blocks_for(threads, device->max_grid[axis]) : 1;
    if (most > device->max_block[axis]) most = device->max_block[axis];
    while (axis > 0 && usual > 1 && usual * usual > room) usual /= 2;
    block[axis] = choose_size(threads, usual, least, most, demand->exact >> axis & 1);
    room /= block[axis];
  }
}

HOT Status geometry_fit(const Function *function, const Demand *demand, Geometry *out) {
  bool is_free =
      !(demand->fixed[0] | demand->fixed[1] | demand->fixed[2] | demand->exact | demand->shared) &&
      !demand->grid;
  if (is_free && demand->rank == 1 && demand->threads[0] <= INT32_MAX && demand->threads[1] == 1 &&
      demand->threads[2] == 1 && function->max_threads >= USUAL_BLOCK) {
    *out = usual_geometry(demand->threads[0]);
    return OK;
  }
  int64_t grid[3], block[3];
  geometry_block(function, demand, block);
  for (int axis = 0; axis < 3; axis++)
    grid[axis] = demand->grid ? demand->grid[axis] : blocks_for(demand->threads[axis], block[axis]);
  return geometry_make(function, grid, block, demand->shared, out);
}

HOT Demand demand_of_settings(const LaunchSettings *settings, int rank) {
  Demand demand = {.rank = rank,
                   .threads = {1, 1, 1},
                   .grid = settings->has_grid ? settings->grid : NULL,
                   .shared = settings->shared,
                   .cooperative = settings->cooperative};
  if (settings->has_block) memcpy(demand.fixed, settings->block, sizeof demand.fixed);
  if (settings->extent.ndim) extent_threads(&settings->extent, rank, demand.threads);
  return demand;
}

void extent_threads(const Extent *extent, int rank, int64_t threads[3]) {
  threads[0] = threads[1] = threads[2] = 1;
  if (rank == 1) {
    for (int axis = 0; axis < extent->ndim; axis++) threads[0] *= extent->shape[axis];
    return;
  }
  int used = extent->ndim < rank ? extent->ndim : rank;
  for (int axis = 0; axis < used; axis++) threads[used - 1 - axis] = extent->shape[axis];
}
