/* Checks the arguments of operations, and broadcasts them against each other. */
#include "bindings/array/array_scope.h"
#include "bindings/array/element.h"
#include "bindings/core/options.h"
#include "bindings/ops/ops.h"

#include <string.h>

static void blame(Argument argument) {
  if (argument.name)
    failure_set("%s: %s ", argument.function_name, argument.name);
  else
    failure_set("%s: argument %d ", argument.function_name, argument.position);
}

#define raise_about(L, argument, ...)                                                              \
  (blame(argument), failure_append(__VA_ARGS__), raise_failure(L))

Array *check_operand(lua_State *L, int index, Argument argument, const Array *like, bool numeric) {
  Array *array = test_array(L, index);
  if (!array)
    raise_about(L, argument, "needs an array, got %s%s", describe_value(L, index).text,
                lua_istable(L, index) ? "; cuda.array makes one" : "");
  check_state(L, array_state(array));
  if (array_is_freed(array))
    raise_about(L, argument, "is an array that has been freed%s", array_freed_advice(array));
  if (numeric && !dtype_is_scalar(array->dtype))
    raise_about(L, argument, "needs an array of numbers or booleans, got one of %s; use :field%s",
                array->dtype->name, array->dtype->kind == DTYPE_VECTOR ? " or :reinterpret" : "");
  if (like && like->buffer->context != array->buffer->context) {
    int wanted = like->buffer->context->device->id, own = array->buffer->context->device->id;
    if (wanted == own)
      raise_about(L, argument, "is in another CUDA context than the other arrays; use :copy");
    raise_about(L, argument,
                "is on device %d, but the other arrays are on device %d; use :copy{device = %d}",
                own, wanted, wanted);
  }
  return array;
}

int check_axis(lua_State *L, int index, const char *function_name, int ndim) {
  lua_Integer axis;
  if (ndim == 0) raise_error(L, "%s: the array has no axes, so none can be given", function_name);
  if (!to_integer(L, index, &axis) || axis == 0 || axis > ndim || axis < -ndim)
    raise_error(L, "%s: the axis needs an integer from 1 to %d (or -%d to -1), got %s",
                function_name, ndim, ndim, describe_value(L, index).text);
  return (int)(axis > 0 ? axis - 1 : ndim + axis);
}

static void broadcast(lua_State *L, const char *function_name, Work *work, const Array *array) {
  int ndim = work->ndim > array->ndim ? work->ndim : array->ndim;
  int64_t shape[ARRAY_MAX_AXES];
  for (int back = 1; back <= ndim; back++) {
    int64_t old = back <= work->ndim ? work->shape[work->ndim - back] : 1;
    int64_t own = back <= array->ndim ? array->shape[array->ndim - back] : 1;
    if (old != own && old != 1 && own != 1)
      raise_error(L,
                  "%s: shapes %s and %s do not broadcast; from the last axis back, extents must "
                  "be equal or 1",
                  function_name, shape_text(work->ndim, work->shape).text,
                  shape_text(array->ndim, array->shape).text);
    shape[ndim - back] = old == 1 ? own : old;
  }
  work->ndim = ndim;
  for (int axis = 0; axis < ndim; axis++) work->shape[axis] = shape[axis];
}

static void read_scalar(lua_State *L, const ApplyCall *call, int slot, uint64_t words[2]) {
  const ProgramOperand *operand = &call->program->operands[slot - 1];
  int index = call->first + slot - 1;
  if (operand->fits && element_store(L, index, operand->fits, words, NULL) != OK)
    raise_error(L, "%s: argument %d %s; a Lua number takes the array's dtype, so use :astype first",
                call->function_name, slot, failure_text());
  if (operand->fits != operand->dtype && element_store(L, index, operand->dtype, words, NULL) != OK)
    raise_error(L, "%s: argument %d %s", call->function_name, slot, failure_text());
}

static inline const Array *read_array(lua_State *L, const ApplyCall *call, int slot,
                                      const Array *like) {
  int index = slot ? call->first + slot - 1 : call->out;
  const Dtype *dtype = slot ? call->program->operands[slot - 1].dtype : call->program->out;
  const Array *array = slot && call->arrays ? call->arrays[slot - 1] : test_array(L, index);
  if (array && array->dtype == dtype && !array_is_freed(array) &&
      (!like || like->buffer->context == array->buffer->context))
    return array;
  Argument argument = {call->function_name, slot ? NULL : "out", slot};
  array = check_operand(L, index, argument, like, true);
  raise_about(L, argument, "needs an array of %s, got one of %s", dtype->name, array->dtype->name);
}

void read_work(lua_State *L, State *state, const ApplyCall *call, Work *work) {
  Program *program = work->program = call->program;
  const Array *like = NULL;
  int last = program->argument_count;
  if (call->count != last)
    raise_error(L, "%s: needs %d arguments, got %d", call->function_name, last, call->count);
  work->ndim = 0;
  work->extra = NULL;
  for (int slot = 1; slot <= call->count; slot++) {
    work->arrays[slot] = NULL;
    if (program->operands[slot - 1].scalar) {
      uint64_t words[2] = {0};
      read_scalar(L, call, slot, words);
      work->scalars[slot] = words[0];
      if (UNLIKELY(program->operands[slot - 1].dtype->kind == DTYPE_COMPLEX128)) {
        work->arrays[++last] = NULL;
        work->scalars[last] = words[1];
      }
    } else {
      const Array *array = work->arrays[slot] = read_array(L, call, slot, like);
      if (!like) {
        work->ndim = array->ndim;
        memcpy(work->shape, array->shape, sizeof work->shape);
      } else if (!work_has_shape(work, array)) {
        broadcast(L, call->function_name, work, array);
      }
      like = array;
    }
  }
  work->arrays[0] = NULL;
  if (call->out) like = work->arrays[0] = read_array(L, call, 0, like);
  if (!like) raise_error(L, "%s: needs at least one array", call->function_name);
  work->stream = current_stream(L, state, like->buffer->context);
}
