/* The checks and small steps from which lua/cudalua/ops builds operations of several kernels. */
#include "bindings/core/gc_pacing.h"
#include "bindings/core/options.h"
#include "bindings/ops/ops.h"
#include "runtime/array/view.h"
#include "runtime/launch/rng_state.h"

static const Array *optional_array(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? NULL : check_shaped(L, index);
}

/* ops.inspect(what, name, value, like, numeric) -> the dtype's name; see check_operand. `numeric`
   is true for booleans and real numbers, or "complex" for complex numbers too. */
static int step_inspect(lua_State *L) {
  Argument argument = {luaL_checkstring(L, 1), luaL_checkstring(L, 2), 0};
  const Array *array = check_operand(L, 3, argument, optional_array(L, 4), lua_toboolean(L, 5));
  if (dtype_is_complex(array->dtype) && lua_isboolean(L, 5) && lua_toboolean(L, 5))
    raise_error(L, "%s: %s needs real numbers, got an array of %s; use :real() or :abs()",
                argument.function_name, argument.name, array->dtype->name);
  lua_pushstring(L, array->dtype->name);
  return 1;
}

/* ops.integer(what, name, value [, low [, high]]) -> integer */
static int step_integer(lua_State *L) {
  lua_pushinteger(L, check_integer(L, 3, luaL_checkstring(L, 1), luaL_checkstring(L, 2),
                                   luaL_optinteger(L, 4, LUA_MININTEGER),
                                   luaL_optinteger(L, 5, LUA_MAXINTEGER)));
  return 1;
}

/* ops.axis(what, value, ndim) -> the axis, from 1 */
static int step_axis(lua_State *L) {
  int ndim = (int)luaL_checkinteger(L, 3);
  lua_pushinteger(L, check_axis(L, 2, luaL_checkstring(L, 1), ndim) + 1);
  return 1;
}

/* ops.shape(what, value) -> list */
static int step_shape(lua_State *L) {
  int64_t shape[ARRAY_MAX_AXES];
  push_integers(L, check_shape(L, 2, luaL_checkstring(L, 1), 0, shape), shape);
  return 1;
}

/* ops.dtype(value) -> its name, size and alignment */
static int step_dtype(lua_State *L) {
  const Dtype *dtype = check_dtype(L, 1);
  lua_pushstring(L, dtype->name);
  lua_pushinteger(L, (lua_Integer)dtype->size);
  lua_pushinteger(L, (lua_Integer)dtype->alignment);
  return 3;
}

/* ops.empty(what, like, dtype, shape) -> an array on the device of `like`, or the current one */
static int step_empty(lua_State *L) {
  State *state = get_state(L);
  const Array *like = optional_array(L, 2);
  Context *context = like ? like->buffer->context : check_context(L, state);
  int64_t shape[ARRAY_MAX_AXES];
  int ndim = check_shape(L, 4, luaL_checkstring(L, 1), 0, shape);
  push_array(L, state, current_stream(L, state, context), check_dtype(L, 3), ndim, shape);
  return 1;
}

/* ops.clear(a) -> a, all zeros */
static int step_clear(lua_State *L) {
  const Array *array = check_array(L, 1);
  luaL_argcheck(L, dtype_is_scalar(array->dtype), 1, "needs numbers");
  Stream *stream = array_stream(L, array);
  CHECK_WITH_MEMORY(L, array_fill(array, (char[LARGEST_SCALAR]){0}, stream));
  lua_settop(L, 1);
  return 1;
}

/* ops.is_packed(a, ...) -> whether it has no gaps, is aligned for vectors and overlaps no other */
static int step_is_packed(lua_State *L) {
  compute_arrays(L, 1, lua_gettop(L));
  const Array *array = check_array(L, 1);
  bool packed = array_is_packed(array);
  for (int index = 2; packed && index <= lua_gettop(L); index++) {
    const Array *other = optional_array(L, index);
    packed = !other || !accesses_overlap(array_access(array, false), array_access(other, false));
  }
  lua_pushboolean(L, packed);
  return 1;
}

static Status copy_broadcast(const Array *to, const Array *from, Stream *stream) {
  Array wide = *from;
  if (!view_broadcast(&wide, to->ndim, to->shape))
    return fail(ERR_USAGE, "shape %s does not broadcast to %s",
                shape_text(from->ndim, from->shape).text, shape_text(to->ndim, to->shape).text);
  return array_copy(to, &wide, stream);
}

/* ops.copy(to, from) converts and broadcasts */
static int step_copy(lua_State *L) {
  compute_arrays(L, 1, 2);
  const Array *to = check_array(L, 1), *from = check_array(L, 2);
  Stream *stream = array_stream(L, to);
  CHECK_WITH_MEMORY(L, copy_broadcast(to, from, stream));
  return 0;
}

/* ops.is_recording(a) -> whether work on it goes into a graph */
static int step_is_recording(lua_State *L) {
  lua_pushboolean(L, array_stream(L, check_shaped(L, 1))->recording != NULL);
  return 1;
}

/* ops.wait(a) waits for the stream that work on it goes to, and raises what kernels posted */
static int step_wait(lua_State *L) {
  check_status(L, stream_synchronize(array_stream(L, check_array(L, 1))));
  return 0;
}

/* ops.seed(integer) */
static int step_seed(lua_State *L) {
  random_seed(&get_state(L)->runtime, (uint64_t)luaL_checkinteger(L, 1));
  return 0;
}

void open_steps(lua_State *L) {
  static const luaL_Reg functions[] = {{"inspect", step_inspect},
                                       {"integer", step_integer},
                                       {"axis", step_axis},
                                       {"shape", step_shape},
                                       {"dtype", step_dtype},
                                       {"empty", step_empty},
                                       {"clear", step_clear},
                                       {"is_packed", step_is_packed},
                                       {"copy", step_copy},
                                       {"seed", step_seed},
                                       {"is_recording", step_is_recording},
                                       {"wait", step_wait},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
