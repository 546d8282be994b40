/* Gives an elementwise or a reduce program its result, and runs it. */
#include "bindings/array/element.h"
#include "bindings/core/caller.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/warning.h"
#include "bindings/ops/ops.h"

#include <string.h>

/* What a call keeps on the C stack. */
typedef struct Frame {
  Work work;
  CallerLine caller;
  Extra extra;
} Frame;

static Work *begin(lua_State *L, State *state, const ApplyCall *call, Frame *frame) {
  if (call->out) compute_arrays(L, call->out, call->out);
  read_work(L, state, call, &frame->work);
  find_caller_line(L, state, &frame->caller);
  frame->work.caller = &frame->caller;
  return &frame->work;
}

/* Call this last: a finalizer could free the arrays that the extra values point to. */
static const Work *completed(lua_State *L, const ApplyCall *call, Frame *frame) {
  if (call->fill) {
    frame->extra.access_count = 0;
    call->fill(L, call, frame->work.stream, &frame->extra);
    frame->work.extra = &frame->extra;
  }
  return &frame->work;
}

/* Computes the operands, unless the work can be fused with them. */
static inline Deferral ready_operands(lua_State *L, const ApplyCall *call, const Work *work,
                                      const Reduction *reduction) {
  Deferral deferral = fusion_deferral(work, reduction);
  if (!deferral.fuses) compute_arrays(L, call->first, call->first + call->count - 1);
  return deferral;
}

/* A recipe may come to hold a copy of its operand, which only a collection frees. */
static void pace_for_copies(lua_State *L, State *state, const Work *work) {
  for (int slot = 1; slot <= work->program->operand_count; slot++) {
    const Buffer *buffer = work->arrays[slot] ? work->arrays[slot]->buffer : NULL;
    if (buffer && buffer->size && !buffer->readers)
      pace_collector(L, state, buffer->context, MEMORY_DEVICE, array_bytes(work->arrays[slot]));
  }
}

static inline void defer(lua_State *L, State *state, Work *work, const Reduction *reduction,
                         int ndim, const int64_t *shape) {
  pace_for_recipe(L, state);
  Array *result = push_described(L, state, work->program->out, ndim, shape);
  work->arrays[0] = result;
  check_status(L, fusion_defer(work, reduction, result));
  Context *context = work->stream->context;
  if (UNLIKELY(atomic_load(&context->warning.full))) warn_of_kernels(L, state, context);
}

/* Pushes the result, which has this shape unless the call has `out`. */
static inline void run(lua_State *L, State *state, const ApplyCall *call, Frame *frame,
                       const Reduction *reduction, int ndim, const int64_t *shape) {
  Work *work = &frame->work;
  Deferral deferral = ready_operands(L, call, work, reduction);
  if (deferral.waits && !call->out) {
    if (deferral.is_crowded) queue_roots(L, state, deferral.room);
    if (deferral.is_first_reader) pace_for_copies(L, state, work);
    defer(L, state, work, reduction, ndim, shape);
    return;
  }
  if (call->out)
    lua_pushvalue(L, call->out);
  else
    work->arrays[0] = push_array(L, state, work->stream, work->program->out, ndim, shape);
  CHECK_WITH_MEMORY(L, fusion_run(completed(L, call, frame), reduction));
}

static void run_to_host(lua_State *L, const ApplyCall *call, Frame *frame,
                        const Reduction *reduction) {
  ready_operands(L, call, &frame->work, reduction);
  char value[LARGEST_SCALAR] = {0};
  CHECK_WITH_MEMORY(L, fusion_run_to_host(completed(L, call, frame), reduction, value));
  element_push(L, frame->work.program->out, value);
}

_Noreturn static void raise_out_shape(lua_State *L, const char *function_name, const Array *out,
                                      int ndim, const int64_t *shape) {
  raise_error(L, "%s: out has shape %s, but the result has shape %s", function_name,
              shape_text(out->ndim, out->shape).text, shape_text(ndim, shape).text);
}

/* The operands may broadcast to a larger `out`. */
static void widen_to_out(lua_State *L, const char *function_name, Work *work) {
  const Array *out = work->arrays[0];
  bool fits = out->ndim >= work->ndim;
  for (int back = 1; fits && back <= work->ndim; back++) {
    int64_t extent = work->shape[work->ndim - back];
    fits = extent == 1 || extent == out->shape[out->ndim - back];
  }
  if (!fits) raise_out_shape(L, function_name, out, work->ndim, work->shape);
  work->ndim = out->ndim;
  memcpy(work->shape, out->shape, sizeof work->shape);
}

void run_map(lua_State *L, State *state, const ApplyCall *call) {
  Frame frame;
  Work *work = begin(L, state, call, &frame);
  if (call->out) widen_to_out(L, call->function_name, work);
  run(L, state, call, &frame, NULL, work->ndim, work->shape);
}

/* Gives the number of axes. */
static int reduced_shape(lua_State *L, const char *function_name, const Work *work, unsigned axes,
                         bool keepdims, int64_t shape[ARRAY_MAX_AXES]) {
  int ndim = 0;
  for (int axis = 0; axis < work->ndim; axis++) {
    bool reduced = axes >> axis & 1;
    if (reduced && work->shape[axis] == 0 && work->program->needs_elements)
      raise_error(L, "%s: has no result for an empty %s (the shape is %s)", function_name,
                  axes == ALL_AXES ? "array" : "axis", shape_text(work->ndim, work->shape).text);
    if (!reduced || keepdims) shape[ndim++] = reduced ? 1 : work->shape[axis];
  }
  return ndim;
}

/* Any array of one element can take a single result. */
static void check_reduced_out(lua_State *L, const char *function_name, const Array *out, int ndim,
                              const int64_t *shape) {
  bool single = out->size == 1, same = out->ndim == ndim;
  for (int axis = 0; axis < ndim; axis++) {
    single = single && shape[axis] == 1;
    same = same && shape[axis] == out->shape[axis];
  }
  if (!single && !same) raise_out_shape(L, function_name, out, ndim, shape);
}

void run_reduction(lua_State *L, State *state, const ApplyCall *call, const Reduction *reduction,
                   bool keepdims) {
  Frame frame;
  Work *work = begin(L, state, call, &frame);
  Array whole; /* broadcasting can make a shape that has too many elements to count */
  check_status(L, array_describe(&whole, dtype_scalar(DTYPE_UINT8), work->ndim, work->shape));
  int64_t shape[ARRAY_MAX_AXES];
  int ndim = reduced_shape(L, call->function_name, work, reduction->axes, keepdims, shape);
  if (call->out) check_reduced_out(L, call->function_name, work->arrays[0], ndim, shape);
  if (call->out || reduction->axes != ALL_AXES || keepdims)
    run(L, state, call, &frame, reduction, ndim, shape);
  else
    run_to_host(L, call, &frame, reduction);
}

void run_mapreduce(lua_State *L, State *state, const ApplyCall *call) {
  run_reduction(L, state, call, &(Reduction){.axes = ALL_AXES}, false);
}
