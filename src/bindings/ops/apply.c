/* Gives an elementwise or a reduce program its result, and runs it. */
#include "bindings/array/element.h"
#include "bindings/core/caller.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/ops/ops.h"
#include "runtime/ops/map.h"

#include <string.h>

/* What a call keeps on the C stack. */
typedef struct Frame {
  Work work;
  CallerLine caller;
  Extra extra;
} Frame;

static Work *begin(lua_State *L, State *state, const ApplyCall *call, Frame *frame) {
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
  if (call->out) {
    widen_to_out(L, call->function_name, work);
    lua_pushvalue(L, call->out);
  } else {
    work->arrays[0] =
        push_array(L, state, work->stream, work->program->out, work->ndim, work->shape);
  }
  CHECK_WITH_MEMORY(L, map_run(completed(L, call, &frame)));
}

/* Gives the number of axes. */
static int reduced_shape(lua_State *L, const char *function_name, const Work *work,
                         int reduced_axis, bool keepdims, int64_t shape[ARRAY_MAX_AXES]) {
  int ndim = 0;
  for (int axis = 0; axis < work->ndim; axis++) {
    bool reduced = reduced_axis == ALL_AXES || axis == reduced_axis;
    if (reduced && work->shape[axis] == 0 && work->program->needs_elements)
      raise_error(L, "%s: has no result for an empty %s (the shape is %s)", function_name,
                  reduced_axis == ALL_AXES ? "array" : "axis",
                  shape_text(work->ndim, work->shape).text);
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
  int ndim = reduced_shape(L, call->function_name, work, reduction->axis, keepdims, shape);
  if (call->out) {
    check_reduced_out(L, call->function_name, work->arrays[0], ndim, shape);
    lua_pushvalue(L, call->out);
  } else if (reduction->axis != ALL_AXES || keepdims) {
    work->arrays[0] = push_array(L, state, work->stream, work->program->out, ndim, shape);
  } else {
    uint64_t value = 0;
    CHECK_WITH_MEMORY(L, reduce_to_host(completed(L, call, &frame), reduction, &value));
    element_push(L, work->program->out, &value);
    return;
  }
  CHECK_WITH_MEMORY(L, reduce_run(completed(L, call, &frame), reduction));
}

void run_mapreduce(lua_State *L, State *state, const ApplyCall *call) {
  run_reduction(L, state, call, &(Reduction){ALL_AXES, 1}, false);
}
