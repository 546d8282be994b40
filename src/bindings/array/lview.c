/* The methods that make views. */
#include "bindings/array/array_parts.h"
#include "bindings/core/options.h"
#include "runtime/array/view.h"

static lua_Integer check_position(lua_State *L, int index, int axis) {
  lua_Integer position;
  if (!to_integer(L, index, &position))
    raise_error(L, "slice: axis %d takes an integer, {first, last [, step]} or {}; got %s",
                axis + 1, describe_value(L, index).text);
  return position;
}

/* Turns a position, which counts from the end if negative, into an index from 1. The flags also
   allow 0 and extent + 1, for empty ranges such as {1, 0}. */
static lua_Integer resolve(lua_State *L, lua_Integer position, int axis, int64_t extent,
                           bool may_precede, bool may_follow) {
  lua_Integer resolved = position < 0 ? extent + 1 + position : position;
  if (resolved < !may_precede || resolved > extent + may_follow)
    raise_error(L, "slice: %lld is out of range for axis %d, whose length is %lld%s",
                (long long)position, axis + 1, (long long)extent,
                position == 0 ? "; indices start at 1" : "");
  return resolved;
}

static void apply_range(lua_State *L, int index, Array *view, int axis) {
  int count = 0;
  for (lua_pushnil(L); count <= 3 && lua_next(L, index); lua_pop(L, 1)) count++;
  if (count == 0) return;
  if (count == 1 || count > 3 || lua_rawlen(L, index) != (lua_Unsigned)count)
    raise_error(L, "slice: the range for axis %d must be {first, last [, step]}, or {} for all",
                axis + 1);
  lua_Integer given[3] = {0, 0, 1};
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, index, i + 1);
    given[i] = check_position(L, -1, axis);
    lua_pop(L, 1);
  }
  lua_Integer step = given[2];
  if (step == 0) raise_error(L, "slice: the step for axis %d is 0", axis + 1);
  lua_Integer first = resolve(L, given[0], axis, view->shape[axis], step<0, step> 0);
  lua_Integer last = resolve(L, given[1], axis, view->shape[axis], step > 0, step < 0);
  bool empty = step > 0 ? last < first : last > first;
  view_range(view, axis, first - 1, empty ? 0 : (last - first) / step + 1, step);
}

static _Noreturn void raise_all_numbers(lua_State *L, int count) {
  long long first = check_position(L, 2, 0);
  if (count == 1)
    raise_error(L,
                "slice: a number for every axis is one element; write a[%lld], or give a range "
                "such as {%lld, %lld}",
                first, first, first);
  raise_error(L, "slice: a range is a table, so write slice{%lld, %lld}; a[i][j] gives one element",
              first, (long long)check_position(L, 3, 1));
}

/* a:slice(range, ...) -> view */
int array_slice_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  int count = lua_gettop(L) - 1, numbers = 0;
  for (int i = 0; i < count; i++) numbers += lua_type(L, i + 2) == LUA_TNUMBER;
  if (count > 0 && numbers == count && count >= array->ndim) raise_all_numbers(L, count);
  if (count > array->ndim)
    raise_error(L, "slice: %d ranges for an array of shape %s", count,
                shape_text(array->ndim, array->shape).text);
  Array view = *array;
  for (int axis = count; axis-- > 0;) { /* backwards, since a number drops its axis */
    if (lua_istable(L, axis + 2)) {
      apply_range(L, axis + 2, &view, axis);
      continue;
    }
    lua_Integer position = check_position(L, axis + 2, axis);
    view_select(&view, axis, resolve(L, position, axis, view.shape[axis], false, false) - 1);
  }
  push_array_part(L, array, &view);
  return 1;
}

/* Replaces an extent of -1 by its value. False if the shape cannot have the array's size. */
static bool complete_shape(const Array *array, int ndim, int64_t *shape) {
  int64_t known = 1, *open = NULL;
  for (int axis = 0; axis < ndim; axis++) {
    if (shape[axis] < 0 && open) return false;
    if (shape[axis] < 0)
      open = &shape[axis];
    else if (__builtin_mul_overflow(known, shape[axis], &known))
      return false;
  }
  if (!open) return known == array->size;
  if (known == 0 || array->size % known != 0) return false;
  *open = array->size / known;
  return true;
}

/* a:reshape(shape) -> view | copy */
int array_reshape_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  if (lua_gettop(L) > 2) raise_error(L, "reshape: a shape is one list, such as reshape{2, 3}");
  int64_t shape[ARRAY_MAX_AXES];
  int ndim = check_shape(L, 2, "reshape", -1, shape);
  if (!complete_shape(array, ndim, shape))
    raise_error(L, "reshape: the %lld elements of shape %s cannot take shape %s",
                (long long)array->size, shape_text(array->ndim, array->shape).text,
                shape_text(ndim, shape).text);
  Array view;
  /* If one extent is 0, the size matches however large the others are, so they are checked. */
  check_status(L, array_describe(&view, array->dtype, ndim, shape));
  view = *array;
  if (view_reshape(&view, ndim, shape)) {
    push_array_part(L, array, &view);
    return 1;
  }
  Placement placement = {.stream = array_stream(L, array), .kind = array->buffer->kind};
  view_reshape(push_array_copy(L, array_state(array), &placement, array->dtype, array), ndim,
               shape);
  return 1;
}

static void read_axes(lua_State *L, int ndim, int *axes) {
  unsigned seen = 0;
  bool valid = lua_istable(L, 2) && lua_rawlen(L, 2) == (lua_Unsigned)ndim;
  for (int i = 0; valid && i < ndim; i++) {
    lua_Integer axis = 0;
    lua_rawgeti(L, 2, i + 1);
    valid = to_integer(L, -1, &axis);
    lua_pop(L, 1);
    if (axis < 0) axis += ndim + 1;
    valid = valid && axis >= 1 && axis <= ndim && !(seen & 1U << axis);
    if (valid) seen |= 1U << axis;
    axes[i] = valid ? (int)axis - 1 : 0;
  }
  if (!valid) raise_error(L, "transpose: expected a list of the axes 1 to %d, each once", ndim);
}

/* a:transpose([axes]) -> view */
int array_transpose_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  int axes[ARRAY_MAX_AXES];
  for (int axis = 0; axis < array->ndim; axis++) axes[axis] = array->ndim - 1 - axis;
  if (!lua_isnoneornil(L, 2)) read_axes(L, array->ndim, axes);
  Array view = *array;
  view_transpose(&view, axes);
  push_array_part(L, array, &view);
  return 1;
}

/* core.broadcast(what, a, shape) -> view. It repeats elements, so it must never reach a user, who
   might write to it. */
int array_broadcast_function(lua_State *L) {
  const char *function_name = luaL_checkstring(L, 1);
  const Array *array = check_array(L, 2);
  int64_t shape[ARRAY_MAX_AXES];
  int ndim = check_shape(L, 3, function_name, 0, shape);
  Array view;
  check_status(L, array_describe(&view, array->dtype, ndim, shape));
  view = *array;
  if (!view_broadcast(&view, ndim, shape))
    raise_error(L,
                "%s: shape %s does not broadcast to %s; from the last axis back, extents must be "
                "equal or 1",
                function_name, shape_text(array->ndim, array->shape).text,
                shape_text(ndim, shape).text);
  push_array_part(L, array, &view);
  return 1;
}

/* a:reinterpret(dtype) -> view */
int array_reinterpret_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  Array view = *array;
  check_call(L, "reinterpret", view_reinterpret(&view, check_dtype(L, 2)));
  push_array_part(L, array, &view);
  return 1;
}

DtypeField check_field(lua_State *L, int index, const Dtype *dtype) {
  DtypeField field;
  if (dtype_member_count(dtype) == 0)
    raise_error(L, "%s has no fields; only structs and vectors do", dtype->name);
  if (lua_type(L, index) != LUA_TSTRING)
    raise_error(L, "expected the name of a field, got %s", describe_value(L, index).text);
  if (dtype_find_field(dtype, lua_tostring(L, index), &field)) return field;
  failure_set("%s has no field '%.64s'; it has ", dtype->name, lua_tostring(L, index));
  for (int i = 0; i < dtype_member_count(dtype); i++)
    failure_append("%s%s", i ? ", " : "", dtype_member(dtype, i).name);
  raise_failure(L);
}

/* a:field(name) -> view */
int array_field_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  DtypeField field = check_field(L, 2, array->dtype);
  Array view = *array;
  check_status(L, view_field(&view, &field));
  push_array_part(L, array, &view);
  return 1;
}
