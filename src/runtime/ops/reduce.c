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
static int order_axes(const Work *work, Strides *order, unsigned axes) {
  const Array *out = work->arrays[0];
  StrideAxis reduced[ARRAY_MAX_AXES], kept[ARRAY_MAX_AXES];
  int reduced_count = 0, kept_count = 0, leader = find_leader(work);
  for (int axis = work->ndim; axis-- > 0;) {
    if (axes >> axis & 1) {
      reduced[reduced_count++] = work_axis(work, axis);
    } else if (out->size > 1) {
      int dropped = out->ndim < work->ndim ? __builtin_popcount(axes & ((1U << axis) - 1)) : 0;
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

/* All that decides which thread takes which elements. */
typedef struct Layout {
  Strides order;
  int kernel;
  int64_t results;
  ReducePlan plan;
} Layout;

static Status launch(const Work *work, const Layout *layout, const Access *scratch,
                     int scratch_count) {
  const ReducePlan *plan = &layout->plan;
  Job job;
  TRY(job_begin_work(&job, work, layout->kernel));
  memcpy(job_parameter(&job, PLAN), plan, sizeof *plan);
  strides_store(&layout->order, job_parameter(&job, AXES));
  for (int i = 0; i < scratch_count; i++) job_access(&job, scratch[i]);
  return job_run(&job, (int64_t)plan->groups * plan->splits, (int)(plan->width * plan->lanes));
}

/* Whether the last block to finish can merge the partial results. */
static bool merges_in_one_block(const Layout *layout) {
  return layout->kernel == REDUCE_ALONG && layout->results == 1;
}

static Status launch_in_one(const Work *work, Layout *layout, Access partials) {
  Access scratch[2] = {partials};
  uint64_t generation;
  TRY(block_counter_take(work->stream, &scratch[1], &generation));
  layout->plan.epoch = generation;
  layout->plan.arrivals = (void *)(uintptr_t)scratch[1].address;
  return launch(work, layout, scratch, 2);
}

/* Merges the partial results in a launch of its own, in the same order as launch_in_one would. */
static Status launch_merge(const Work *work, Layout *layout, Access partials) {
  ReducePlan *plan = &layout->plan;
  plan->partials = (void *)(uintptr_t)partials.address;
  plan->columns = layout->results;
  plan->steps = plan->splits;
  plan->splits = 1;
  if (!merges_in_one_block(layout)) {
    plan->lanes_adjacent = false;
    shape_blocks(plan, work->program->threads, 1);
  }
  layout->kernel = REDUCE_PARTIALS;
  Work merge = {.program = work->program, .stream = work->stream, .caller = work->caller};
  merge.arrays[0] = work->arrays[0];
  merge.extra = work->extra;
  return launch(&merge, layout, &partials, 1);
}

Status reduce_create_partials(Array *partials, const Program *program, int64_t results,
                              uint32_t splits, Stream *stream) {
  int64_t bytes = results * splits * program->state_bytes;
  return array_create(partials, stream, dtype_scalar(DTYPE_UINT8), 1, &bytes, MEMORY_DEVICE);
}

/* A graph would replay the same generation of the block counter. So there a second launch merges
   the partial results, which costs a graph little. */
static Status launch_split(const Work *work, Layout *layout) {
  Array partials;
  TRY(reduce_create_partials(&partials, work->program, layout->results, layout->plan.splits,
                             work->stream));
  Access access = array_access(&partials, true);
  layout->plan.partials = (void *)(uintptr_t)partials.address;
  bool in_one = merges_in_one_block(layout) && !work->stream->recording;
  Status status = in_one ? launch_in_one(work, layout, access) : launch(work, layout, &access, 1);
  if (status == OK && !in_one) status = launch_merge(work, layout, access);
  array_release(&partials);
  return status;
}

static void shape_short_blocks(ReducePlan *plan, int threads) {
  plan->width = (uint32_t)threads;
  plan->groups =
      (uint32_t)smaller(cover(plan->columns, (int64_t)threads * REDUCE_SHORT_COLUMNS), UINT32_MAX);
  plan->lanes = plan->splits = 1;
}

static int choose_kernel(const Work *work, const Strides *order, int reduced_count) {
  const Program *program = work->program;
  if (reduced_count > 1)
    return program->axes_apart && order->axes[0].extent % program->vector == 0 &&
                   strides_have_vectors(order, 0, 1, program->vector)
               ? REDUCE_ALONG
               : REDUCE_STRIDED;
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

static void lay_out(const Work *work, const Reduction *reduction, Layout *layout) {
  const Program *program = work->program;
  Strides *order = &layout->order;
  ReducePlan *plan = &layout->plan;
  int reduced_count = order_axes(work, order, reduction->axes), leader = find_leader(work);
  int kernel = layout->kernel = choose_kernel(work, order, reduced_count);
  layout->results = work->arrays[0]->size;
  *plan = (ReducePlan){.columns = layout->results,
                       .length = strides_count(order, reduced_count),
                       .base = reduction->base,
                       .last_reduced_axis = (uint32_t)reduced_count - 1,
                       .last_axis = (uint32_t)order->ndim - 1};
  plan->steps = kernel == REDUCE_ALONG ? plan->length / program->vector : plan->length;
  plan->lanes_adjacent =
      order->ndim == reduced_count ||
      llabs(order->axes[0].strides[leader]) < llabs(order->axes[reduced_count].strides[leader]);
  if (kernel == REDUCE_SHORT) {
    shape_short_blocks(plan, program->threads);
    return;
  }
  if (kernel == REDUCE_ACROSS) plan->columns /= program->across_vector;
  shape_blocks(plan, program->threads, REDUCE_BATCH);
  split_runs(plan, count_blocks(work), REDUCE_BATCH);
}

static Status run(const Work *work, const void *reduction) {
  Layout layout;
  lay_out(work, reduction, &layout);
  return layout.plan.splits > 1 ? launch_split(work, &layout) : launch(work, &layout, NULL, 0);
}

ReduceOrder reduce_order(const Work *work, const Reduction *reduction) {
  Layout layout;
  lay_out(work, reduction, &layout);
  return (ReduceOrder){layout.kernel == REDUCE_ALONG ? (uint32_t)work->program->vector : 1,
                       layout.plan.lanes, layout.plan.splits, layout.plan.lanes_adjacent};
}

Status reduce_partials(const Work *work, const Reduction *reduction, const Array *partials) {
  Layout layout;
  lay_out(work, reduction, &layout);
  return launch_merge(work, &layout, array_access(partials, false));
}

Status reduce_run(const Work *work, const Reduction *reduction) {
  TRY(work_prepare(work));
  if (work->arrays[0]->size == 0) return OK;
  return work_overlaps(work, false) ? work_run_apart(work, run, reduction) : run(work, reduction);
}
