/* No choice here depends on timing, so on one device an input always gives the same bits. */
#include "runtime/ops/reduce.h"

#include "runtime/ops/block_counter.h"

#include <stdlib.h>
#include <string.h>

enum { PLAN = 2, AXES }; /* the kernels' parameters */

enum {
  WARP = 32,
  LEAST_ROUNDS = 2, /* the least work per block that pays for splitting a run */
  USUAL_BLOCKS = 512,
};

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* The greatest power of two within `count` and `most`; at least 1. */
static uint32_t power_of_two(int64_t count, int most) {
  uint32_t power = 1;
  while (power <= count / 2 && power < (uint32_t)most) power *= 2;
  return power;
}

/* The slot whose memory should be read in order: the first of the largest arrays. */
static int find_leader(const Work *work) {
  int leader = 0;
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot] && (!leader || work->arrays[slot]->size > work->arrays[leader]->size))
      leader = slot;
  return leader;
}

/* The reduced axes come first, and there is at least one. Gives their number. */
static int order_axes(const Work *work, Strides *order, int reduced_axis) {
  const Array *out = work->arrays[0];
  StrideAxis reduced[ARRAY_MAX_AXES], kept[ARRAY_MAX_AXES];
  int reduced_count = 0, kept_count = 0, leader = find_leader(work);
  for (int axis = work->ndim; axis-- > 0;) {
    if (reduced_axis == ALL_AXES || axis == reduced_axis) {
      reduced[reduced_count++] = work_axis(work, axis);
    } else if (out->size > 1) {
      bool dropped = out->ndim < work->ndim && axis > reduced_axis;
      kept[kept_count] = work_axis(work, axis);
      kept[kept_count++].strides[0] = out->strides[axis - dropped];
    }
  }
  strides_begin(order, work->arrays, work->program->operand_count + 1);
  strides_append(order, reduced, reduced_count, work->program->ordered ? -1 : leader);
  reduced_count = order->ndim;
  strides_append(order, kept, kept_count, leader);
  return reduced_count;
}

/* Shapes the blocks so that neighbouring threads read neighbouring memory. */
static void shape_blocks(ReducePlan *plan, int threads, int unroll) {
  if (plan->lanes_adjacent) {
    plan->lanes = power_of_two(plan->steps / unroll, threads);
    plan->width = (uint32_t)smaller(threads / plan->lanes, plan->columns);
  } else {
    uint32_t lanes = power_of_two(plan->steps / unroll / LEAST_ROUNDS, threads / WARP);
    plan->width = (uint32_t)smaller(threads / lanes, plan->columns);
    plan->lanes = (uint32_t)smaller(threads / plan->width, plan->steps / unroll + 1);
  }
  plan->groups = (uint32_t)smaller(cover(plan->columns, plan->width), UINT32_MAX);
  plan->splits = 1;
}

/* A partial last wave of blocks would leave the memory bus half idle. So the count is one full
   wave, or several. */
static int count_blocks(const Work *work) {
  int wave = work->stream->context->device->multiprocessors * work->program->blocks_per_sm;
  return wave > USUAL_BLOCKS ? wave : USUAL_BLOCKS / wave * wave;
}

/* Splits long runs among several blocks, until there are about `blocks` blocks. */
static void split_runs(ReducePlan *plan, int blocks, int unroll) {
  int64_t round = (int64_t)plan->lanes * unroll;
  int64_t splits = smaller(blocks / plan->groups, plan->steps / (round * LEAST_ROUNDS));
  if (splits > 1) plan->splits = (uint32_t)splits;
}

static Status launch(const Work *work, const Strides *order, int kernel, const ReducePlan *plan,
                     const Access *scratch, int scratch_count) {
  Job job;
  TRY(job_begin_work(&job, work, kernel));
  memcpy(job_parameter(&job, PLAN), plan, sizeof *plan);
  strides_store(order, job_parameter(&job, AXES));
  for (int i = 0; i < scratch_count; i++) job_access(&job, scratch[i]);
  return job_run(&job, (int64_t)plan->groups * plan->splits, (int)(plan->width * plan->lanes));
}

static Status launch_in_one(const Work *work, const Strides *order, ReducePlan *plan,
                            Access partials) {
  Access scratch[2] = {partials};
  uint64_t generation;
  TRY(block_counter_take(work->stream, &scratch[1], &generation));
  plan->epoch = generation;
  plan->arrivals = (void *)(uintptr_t)scratch[1].address;
  return launch(work, order, REDUCE_ALONG, plan, scratch, 2);
}

static Status launch_in_two(const Work *work, const Strides *order, int kernel, ReducePlan *plan,
                            Access partials) {
  TRY(launch(work, order, kernel, plan, &partials, 1));
  plan->columns = work->arrays[0]->size;
  plan->steps = plan->splits;
  plan->lanes_adjacent = false;
  shape_blocks(plan, work->program->threads, 1);
  return launch(work, order, REDUCE_PARTIALS, plan, &partials, 1);
}

/* A graph would replay the same generation of the block counter. So there a second launch merges
   the partial results, which costs a graph little. */
static Status launch_split(const Work *work, const Strides *order, int kernel, ReducePlan *plan) {
  Stream *stream = work->stream;
  int64_t results = work->arrays[0]->size, bytes = results * plan->splits * REDUCE_STATE_BYTES;
  Array partials;
  TRY(array_create(&partials, stream, dtype_scalar(DTYPE_UINT8), 1, &bytes, MEMORY_DEVICE));
  plan->partials = (void *)(uintptr_t)partials.address;
  Status status = kernel == REDUCE_ALONG && results == 1 && !stream->recording
                      ? launch_in_one(work, order, plan, array_access(&partials, true))
                      : launch_in_two(work, order, kernel, plan, array_access(&partials, true));
  array_release(&partials);
  return status;
}

static Status launch_short(const Work *work, const Strides *order, ReducePlan *plan) {
  plan->width = (uint32_t)work->program->threads;
  plan->groups = (uint32_t)smaller(
      cover(plan->columns, (int64_t)plan->width * REDUCE_SHORT_COLUMNS), UINT32_MAX);
  plan->lanes = plan->splits = 1;
  return launch(work, order, REDUCE_SHORT, plan, NULL, 0);
}

static int choose_kernel(const Work *work, const Strides *order, int reduced_count) {
  const Program *program = work->program;
  if (reduced_count > 1) return REDUCE_STRIDED;
  if (program->kernel_count > REDUCE_SHORT && order->ndim == 2 &&
      order->axes[0].extent <= REDUCE_SHORT_STEPS &&
      order->axes[1].extent >= (int64_t)program->threads * REDUCE_SHORT_COLUMNS)
    return REDUCE_SHORT;
  if (strides_have_vectors(order, 0, 1, program->vector)) return REDUCE_ALONG;
  bool across = program->kernel_count > REDUCE_ACROSS && order->ndim > 1 &&
                order->axes[1].extent % program->across_vector == 0 &&
                strides_have_vectors(order, 1, 0, program->across_vector);
  return across ? REDUCE_ACROSS : REDUCE_STRIDED;
}

static Status run(const Work *work, const void *data) {
  const Reduction *reduction = data;
  const Program *program = work->program;
  Strides order;
  int reduced_count = order_axes(work, &order, reduction->axis), leader = find_leader(work);
  int kernel = choose_kernel(work, &order, reduced_count);
  ReducePlan plan = {.columns = work->arrays[0]->size,
                     .length = strides_count(&order, reduced_count),
                     .base = reduction->base,
                     .last_reduced_axis = (uint32_t)reduced_count - 1,
                     .last_axis = (uint32_t)order.ndim - 1};
  plan.steps = kernel == REDUCE_ALONG ? plan.length / program->vector : plan.length;
  if (kernel == REDUCE_SHORT) return launch_short(work, &order, &plan);
  if (kernel == REDUCE_ACROSS) plan.columns /= program->across_vector;
  plan.lanes_adjacent =
      order.ndim == reduced_count ||
      llabs(order.axes[0].strides[leader]) < llabs(order.axes[reduced_count].strides[leader]);
  int unroll = kernel == REDUCE_STRIDED ? program->strided_unroll : program->unroll;
  shape_blocks(&plan, program->threads, unroll);
  split_runs(&plan, count_blocks(work), unroll);
  return plan.splits > 1 ? launch_split(work, &order, kernel, &plan)
                         : launch(work, &order, kernel, &plan, NULL, 0);
}

Status reduce_run(const Work *work, const Reduction *reduction) {
  TRY(work_check_live(work));
  if (work->arrays[0]->size == 0) return OK;
  return work_overlaps(work, false) ? work_run_apart(work, run, reduction) : run(work, reduction);
}

/* The kernel writes to host memory, which saves a copy and its latency. */
Status reduce_to_host(const Work *work, const Reduction *reduction, uint64_t *value) {
  TRY(stream_refuse_recording(work->stream, "a reduction to a Lua value (give it `out`)"));
  Array result;
  TRY(array_create(&result, work->stream, work->program->out, 0, NULL, MEMORY_PINNED));
  Work whole = *work;
  whole.arrays[0] = &result;
  Status status = reduce_run(&whole, reduction);
  if (status == OK) status = stream_synchronize(work->stream);
  if (status == OK) memcpy(value, (const void *)(uintptr_t)result.address, result.dtype->size);
  array_release(&result);
  return status;
}
