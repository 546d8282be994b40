/* Work that is queued at once, into an array that has memory, fused with its deferred operands. */
#include "runtime/array/view.h"
#include "runtime/fusion/internal.h"

#include <string.h>

static bool has_deferred_operand(const Work *work) {
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot] && array_is_deferred(work->arrays[slot])) return true;
  return false;
}

/* Whether an operand that has memory overlaps the result; with `in_place`, as for work_overlaps. */
static bool stored_operand_overlaps(const Work *work, bool in_place) {
  Work stored = *work;
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot] && array_is_deferred(work->arrays[slot])) stored.arrays[slot] = NULL;
  return work_overlaps(&stored, in_place);
}

static Status run_with_operands(const Work *work, const void *reduction) {
  Fusion *fusion = work->stream->context->runtime->fusion;
  Recipe *recipe = NULL;
  TRY(recipe_create(&fusion->source, work, reduction, &recipe));
  Status status = evaluate(fusion, recipe, work->stream, stored_operand_overlaps(work, false));
  recipe_free(recipe);
  return status;
}

static Status run_in_place(const Work *work, const Reduction *reduction) {
  if (!has_deferred_operand(work)) return run_unfused(work, reduction);
  roots_remove_operands(work->stream->context->runtime->fusion, work);
  TRY(work_prepare(work));
  return stored_operand_overlaps(work, !reduction)
             ? work_run_apart(work, run_with_operands, reduction)
             : run_with_operands(work, reduction);
}

Status fusion_run(const Work *work, const Reduction *reduction) {
  Array fresh;
  if (!overwrite_begin(work->arrays[0], work->stream, &fresh)) return run_in_place(work, reduction);
  Work apart = *work;
  apart.arrays[0] = &fresh;
  return overwrite_end(work->arrays[0], &fresh, run_in_place(&apart, reduction));
}

static bool can_write_directly(const Array *to, const Array *from, const Stream *stream) {
  const Recipe *recipe = from->buffer->recipe;
  return recipe && !recipe->reduces && recipe->in_graph == !!stream->recording &&
         from->buffer->context == stream->context && to->buffer->context == stream->context &&
         to->dtype == from->dtype && to->size == from->size && to->ndim == from->ndim;
}

/* Sparing the readers of `to` may compute the source, or give it other operands. */
static Status copy_in_place(const Array *to, const Array *from, Stream *stream) {
  if (can_write_directly(to, from, stream)) {
    fusion_skip(from);
    Access access = array_access(to, true);
    TRY(buffer_before_write(&access, stream));
  }
  if (can_write_directly(to, from, stream)) {
    Recipe *recipe = from->buffer->recipe;
    recipe->runs++;
    recipe->oldest = UINT64_MAX;
    Work work;
    recipe_work(recipe, stream, &work);
    work.arrays[0] = to;
    return run_in_place(&work, NULL);
  }
  TRY(fusion_compute(
      from, from->buffer->context == stream->context ? stream : from->buffer->context->stream));
  Array wide = *from;
  view_broadcast(&wide, to->ndim, to->shape);
  return array_copy(to, &wide, stream);
}

Status fusion_copy(const Array *to, const Array *from, Stream *stream) {
  TRY(array_check_live(to));
  TRY(array_check_live(from));
  Array fresh;
  if (!overwrite_begin(to, stream, &fresh)) return copy_in_place(to, from, stream);
  return overwrite_end(to, &fresh, copy_in_place(&fresh, from, stream));
}

/* The kernel writes to host memory, which saves a copy and its latency. */
Status fusion_run_to_host(const Work *work, const Reduction *reduction, void *value) {
  TRY(stream_refuse_recording(work->stream, "a reduction to a Lua value (give it `out`)"));
  Array result;
  TRY(array_create(&result, work->stream, work->program->out, 0, NULL, MEMORY_PINNED));
  Work whole = *work;
  whole.arrays[0] = &result;
  Status status = fusion_run(&whole, reduction);
  if (status == OK) status = stream_synchronize(work->stream);
  if (status == OK) memcpy(value, (const void *)(uintptr_t)result.address, result.dtype->size);
  array_release(&result);
  return status;
}
