#include "runtime/launch/by_size.h"

#include <inttypes.h>
#include <stdio.h>

int kernel_rank(const KernelInfo *info) {
  int axes = info->traits.thread_axes | info->traits.block_axes;
  return axes & 4 ? 3 : axes & 2 ? 2 : 1;
}

void extents_add_shaped(ArrayExtents *extents, int rank, const Array *array, int lanes) {
  if (array->ndim < rank) return;
  int64_t channels = 1;
  for (int axis = rank; axis < array->ndim; axis++) channels *= array->shape[axis];
  for (int axis = 0; axis < rank; axis++) {
    int64_t threads = array->shape[rank - 1 - axis];
    if (axis == 0 && channels % lanes) threads = threads * channels / lanes;
    if (threads > extents->threads[axis]) extents->threads[axis] = threads;
  }
  extents->shaped++;
  extents->pitched |= array->pitched;
}

static bool holds_integer(const Dtype *type) {
  if (type->kind == DTYPE_VECTOR) return holds_integer(type->element);
  for (int i = 0; i < type->field_count; i++)
    if (holds_integer(type->fields[i].type)) return true;
  return dtype_is_integer(type);
}

/* True unless the kernel has an integer parameter and compares its index with something. */
static bool may_lack_guard(const KernelInfo *info) {
  for (int i = 0; info->traits.compares && !info->tests_indices && i < info->param_count; i++) {
    const Param *param = &info->params[i];
    const Dtype *type = param->is_reference ? param->type->element : param->type;
    if (type && holds_integer(type)) return false;
  }
  return true;
}

const char *extent_placeholder(int rank) {
  static const char *const names[] = {"n", "{rows, columns}", "{planes, rows, columns}"};
  return names[rank - 1];
}

typedef struct Example {
  char text[96];
} Example;

/* An `extent` for an error message: numbers, or placeholder names where they are not known. */
static Example extent_example(int rank, const ArrayExtents *extents) {
  const int64_t *threads = extents->threads;
  Example example;
  if (rank == 1 && extents->arrays)
    snprintf(example.text, sizeof example.text, "%" PRId64, extents->most_size);
  else if (rank == 2 && extents->shaped)
    snprintf(example.text, sizeof example.text, "{%" PRId64 ", %" PRId64 "}", threads[1],
             threads[0]);
  else
    snprintf(example.text, sizeof example.text, "%s", extent_placeholder(rank));
  return example;
}

/* A kernel without PTX, or whose threads cooperate, must be given its launch by the user. */
static Status check_explicit(const KernelInfo *info, const LaunchSettings *settings,
                             const ArrayExtents *extents) {
  static const char *const blocks[] = {"256", "{16, 16}", "{8, 8, 4}"};
  const PtxTraits *traits = &info->traits;
  if (info->has_ptx && !traits->cooperates && !traits->dynamic_shared) return OK;
  bool wants_blocks = traits->block_axes || !info->has_ptx;
  bool lacks_blocks = wants_blocks && !settings->has_grid && !settings->extent.ndim;
  bool lacks_shared = traits->dynamic_shared && !settings->has_shared;
  if (settings->has_block && !lacks_blocks && !lacks_shared) return OK;
  int rank = kernel_rank(info);
  failure_set("%s, so its launch cannot be guessed; write k:with{ ",
              info->has_ptx ? "its threads cooperate (shared memory, barriers or warp intrinsics)"
                            : "its code has no PTX to read");
  if (wants_blocks) failure_append("grid = blocks, ");
  failure_append("block = %s%s } with the sizes that it was written for", blocks[rank - 1],
                 traits->dynamic_shared ? ", shared = bytes" : "");
  if (wants_blocks)
    failure_append(" (or, for one thread an element, extent = %s in place of grid)",
                   extent_example(rank, extents).text);
  return ERR_USAGE;
}

static Status threads_from_arguments(const KernelInfo *info, const ArrayExtents *extents,
                                     int64_t threads[3]) {
  int rank = kernel_rank(info);
  if (!extents->arrays)
    failure_set("no array argument says how many threads to run");
  else if (rank > 1 && !extents->shaped)
    failure_set("it is a %d-D kernel, but no argument has %d axes", rank, rank);
  else if (extents->least_size != extents->most_size && may_lack_guard(info))
    failure_set("it may have no bounds guard, and its arguments have unequal sizes, from %" PRId64
                " to %" PRId64 " elements",
                extents->least_size, extents->most_size);
  else {
    for (int axis = 0; axis < 3; axis++)
      threads[axis] = axis >= rank ? 1 : rank == 1 ? extents->most_size : extents->threads[axis];
    return OK;
  }
  failure_append("; write k:with{ extent = %s }", extent_example(rank, &(ArrayExtents){0}).text);
  return ERR_USAGE;
}

/* Fixes the block along the axes where the kernel lacks an index. Without threadIdx a block is one
   thread wide; without blockIdx one block must hold all threads; without both, one thread runs. */
static void fix_by_axis(const KernelInfo *info, bool has_extent, Demand *demand) {
  const PtxTraits *traits = &info->traits;
  for (int axis = 0; axis < 3; axis++) {
    bool reads_thread = traits->thread_axes >> axis & 1,
         reads_block = traits->block_axes >> axis & 1;
    int64_t *threads = &demand->threads[axis];
    if (!reads_thread && !reads_block && *threads && !has_extent) *threads = 1;
    if (!reads_thread || !reads_block)
      demand->fixed[axis] = reads_thread && *threads ? *threads : 1;
  }
}

/* With the user's block: one thread (or, without threadIdx, one block) for each element. */
static void scale_to_block(const KernelInfo *info, Demand *demand) {
  for (int axis = 0; axis < 3; axis++) {
    int64_t *threads = &demand->threads[axis];
    bool reads_block = info->traits.block_axes >> axis & 1;
    if (!reads_block) *threads = *threads > 0;
    if ((!reads_block || !(info->traits.thread_axes >> axis & 1)) &&
        __builtin_mul_overflow(*threads, demand->fixed[axis], threads))
      *threads = INT64_MAX;
  }
}

Status demand_by_size(const KernelInfo *info, const LaunchSettings *settings,
                      const ArrayExtents *extents, Demand *out) {
  const PtxTraits *traits = &info->traits;
  int extent_axes = settings->extent.ndim > 3 ? 3 : settings->extent.ndim;
  bool indexes = traits->thread_axes || traits->block_axes,
       is_given = settings->has_grid || extent_axes;
  TRY(check_explicit(info, settings, extents));
  *out =
      demand_of_settings(settings, info->has_ptx || !extent_axes ? kernel_rank(info) : extent_axes);
  if (settings->has_block && is_given) return OK;
  if (settings->has_grid) {
    for (int axis = 0; axis < 3 && !traits->thread_axes; axis++) out->fixed[axis] = 1;
    if (!traits->thread_axes ||
        (traits->thread_axes == traits->block_axes && !may_lack_guard(info)))
      return OK;
    return fail(ERR_USAGE, "it was given a grid, and its block cannot be guessed; write k:with{ "
                           "grid = blocks, block = threads }");
  }
  if (!is_given && (settings->has_block ? traits->block_axes : indexes))
    TRY(threads_from_arguments(info, extents, out->threads));
  else if (!is_given)
    out->threads[0] = !extents->arrays || extents->most_size;
  out->exact = may_lack_guard(info) ? 7 : 0;
  if (settings->has_block)
    scale_to_block(info, out);
  else if (indexes)
    fix_by_axis(info, is_given, out);
  return OK;
}
