/* The functions that allocate a new array, such as cuda.zeros and a:copy. */
#include "bindings/array/array_parts.h"
#include "bindings/array/element.h"
#include "bindings/array/table.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/histogram_edges.h"
#include "bindings/core/options.h"
#include "bindings/core/warning.h"
#include "bindings/device/ldevice.h"
#include "runtime/array/unwritten.h"

/* What a `dtype | options` argument asks for. */
typedef struct Request {
  State *state;
  const Dtype *dtype; /* NULL if the argument gives no dtype */
  Placement placement;
} Request;

static void check_argument_count(lua_State *L, int most, const char *function_name,
                                 const char *usage) {
  for (int index = most + 1; index <= lua_gettop(L); index++)
    if (!lua_isnil(L, index))
      raise_error(L, "%s: too many arguments; the form is %s%s", function_name, function_name,
                  usage);
}

static void read_options(lua_State *L, int index, const char *function_name, Request *request,
                         Context **context) {
  static const char *const keys[] = {"dtype", "device", "pitched", "memory", NULL};
  static const char *const kinds[] = {"device", "pinned", "managed", NULL};
  Placement *placement = &request->placement;
  check_options(L, index, function_name, keys);
  if (push_option(L, index, "dtype")) {
    request->dtype = check_dtype(L, -1);
    lua_pop(L, 1);
  }
  if (push_option(L, index, "device")) {
    int id = check_device(L, request->state, -1, function_name)->id;
    check_status(L, runtime_device_context(&request->state->runtime, id, context));
    placement->kind = MEMORY_DEVICE;
    lua_pop(L, 1);
  }
  placement->kind =
      (MemoryKind)option_choice(L, index, function_name, "memory", kinds, (int)placement->kind);
  placement->pitched = option_boolean(L, index, function_name, "pitched", placement->pitched);
}

/* Reads a `dtype | options` argument. A device or a kind of memory that it does not give is taken
   from `model`, or is the default if `model` is NULL. */
static Request read_request(lua_State *L, int index, const char *function_name,
                            const Array *model) {
  Request request = {.state = model ? array_state(model) : lua_touserdata(L, lua_upvalueindex(1))};
  if (request.state->closed) check_state(L, request.state);
  Context *context = NULL;
  if (model) {
    context = model->buffer->context;
    request.placement = (Placement){.kind = model->buffer->kind, .pitched = model->pitched};
  }
  int type = lua_type(L, index);
  if (type == LUA_TTABLE)
    read_options(L, index, function_name, &request, &context);
  else if (type == LUA_TNUMBER)
    raise_error(L,
                "%s: expected a dtype or options, got %s; a shape of several axes is a list, "
                "such as {2, 3}",
                function_name, describe_value(L, index).text);
  else if (type > LUA_TNIL)
    request.dtype = check_dtype(L, index);
  if (!context) context = check_context(L, request.state);
  request.placement.stream = current_stream(L, request.state, context);
  return request;
}

static Array *push_shaped(lua_State *L, const char *function_name, const Request *request,
                          const Dtype *fallback) {
  int64_t shape[ARRAY_MAX_AXES];
  int ndim = check_shape(L, 1, function_name, 0, shape);
  return push_placed_array(L, request->state, &request->placement,
                           request->dtype ? request->dtype : fallback, ndim, shape);
}

static Array *push_uninitialised(lua_State *L, const char *function_name, Request *request) {
  check_argument_count(L, 2, function_name, "(shape [, dtype | options])");
  *request = read_request(L, 2, function_name, NULL);
  return push_shaped(L, function_name, request, dtype_scalar(DTYPE_FLOAT32));
}

/* cuda.empty(shape [, dtype | options]) -> array */
static int new_empty(lua_State *L) {
  State *state = lua_touserdata(L, lua_upvalueindex(1));
  Context *context = state->runtime.context;
  int64_t length = lua_gettop(L) == 1 && lua_isinteger(L, 1) ? lua_tointeger(L, 1) : -1;
  if (length >= 0 && context && !state->closed &&
      !context->driver->emulated) { /* fast path for cuda.empty(n) */
    push_array(L, state, current_stream(L, state, context), dtype_scalar(DTYPE_FLOAT32), 1,
               &length);
    return 1;
  }
  Request request;
  const Array *array = push_uninitialised(L, "cuda.empty", &request);
  if (array->buffer->context->driver->emulated)
    check_status(L, array_mark_unwritten(array, request.placement.stream));
  return 1;
}

/* Fills all of a new array's memory with one scalar, including the padding of pitched rows. */
static void fill_memory(lua_State *L, const Array *array, const Dtype *scalar, const void *value,
                        Stream *stream) {
  Array flat;
  int64_t length = (int64_t)(array_capacity(array) / scalar->size);
  check_status(L, array_describe(&flat, scalar, 1, &length));
  flat.buffer = array->buffer;
  flat.address = array->address;
  check_status(L, array_fill(&flat, value, stream));
}

/* cuda.zeros(shape [, dtype | options]) -> array */
static int new_zeros(lua_State *L) {
  Request request;
  const Array *array = push_uninitialised(L, "cuda.zeros", &request);
  fill_memory(L, array, dtype_scalar(DTYPE_UINT8), &(uint8_t){0}, request.placement.stream);
  return 1;
}

/* cuda.ones(shape [, dtype | options]) -> array */
static int new_ones(lua_State *L) {
  Request request;
  const Array *array = push_uninitialised(L, "cuda.ones", &request);
  const Dtype *lane = array->dtype->kind == DTYPE_VECTOR ? array->dtype->element : array->dtype;
  if (!dtype_is_scalar(lane))
    raise_error(L, "cuda.ones: %s is no number; give its fields to cuda.full", lane->name);
  char one[LARGEST_SCALAR];
  lua_pushinteger(L, 1);
  const Dtype *number = lane->kind == DTYPE_BOOL ? dtype_scalar(DTYPE_UINT8) : lane;
  check_status(L, element_store(L, -1, number, one, NULL));
  lua_pop(L, 1);
  fill_memory(L, array, lane, one, request.placement.stream);
  return 1;
}

/* cuda.full(shape, value [, dtype | options]) -> array */
static int new_full(lua_State *L) {
  const char *function_name = "cuda.full";
  check_argument_count(L, 3, function_name, "(shape, value [, dtype | options])");
  lua_settop(L, 3);
  Request request = read_request(L, 3, function_name, NULL);
  if (!request.dtype && check_default_holds(L, 2) != OK)
    raise_error(L, "%s: the value %s", function_name, failure_text());
  const Array *array = push_shaped(L, function_name, &request, default_dtype(L, 2));
  fill_with_value(L, array, request.placement.stream, 2, function_name);
  return 1;
}

static int push_requested_copy(lua_State *L, const Request *request) {
  const Array *from = check_array(L, 1);
  push_array_copy(L, request->state, &request->placement,
                  request->dtype ? request->dtype : from->dtype, from);
  return 1;
}

/* cuda.array(table | array [, dtype | options]) -> array */
static int new_array(lua_State *L) {
  const char *function_name = "cuda.array";
  if (!lua_istable(L, 1) && !test_array(L, 1))
    raise_error(L, "%s: expected a table or an array, got %s%s", function_name,
                describe_value(L, 1).text,
                lua_type(L, 1) == LUA_TSTRING ? "; cuda.frombytes takes a string" : "");
  drop_edges(L);
  check_argument_count(L, 2, function_name, "(table | array [, dtype | options])");
  Request request = read_request(L, 2, function_name, NULL);
  if (!lua_istable(L, 1)) return push_requested_copy(L, &request);
  const Array *array = push_placed_array_from_table(L, request.state, &request.placement, 1,
                                                    request.dtype, function_name);
  if (array->ndim > 0 && array->shape[array->ndim - 1] == 2 && table_could_be_rows(L, 1, array)) {
    failure_set("%s: takes {{a, b}, {c, d}} as two complex numbers; say so with cuda.complex(a, "
                "b), or for a matrix write cuda.array(t):astype(\"%s\")",
                function_name, array->dtype->name);
    give_warning(L, request.state, function_name);
  }
  return 1;
}

/* cuda.frombytes(string, dtype | options [, shape]) -> array */
static int new_from_bytes(lua_State *L) {
  const char *function_name = "cuda.frombytes";
  check_argument_count(L, 3, function_name, "(string, dtype [, shape])");
  if (lua_type(L, 1) != LUA_TSTRING)
    raise_error(L, "%s: expected a string, got %s", function_name, describe_value(L, 1).text);
  Request request = read_request(L, 2, function_name, NULL);
  const Dtype *dtype = request.dtype;
  if (!dtype)
    raise_error(L, "%s: needs the dtype of the bytes, such as \"float32\"", function_name);
  size_t size;
  const char *bytes = lua_tolstring(L, 1, &size);
  if (dtype->size == 0 || size % dtype->size != 0)
    raise_error(L, "%s: the string has %zu bytes, which is no multiple of %s's %zu", function_name,
                size, dtype->name, dtype->size);
  int64_t shape[ARRAY_MAX_AXES] = {(int64_t)(size / dtype->size)};
  int ndim = lua_isnoneornil(L, 3) ? 1 : check_shape(L, 3, function_name, 0, shape);
  Array wanted;
  check_status(L, array_describe(&wanted, dtype, ndim, shape));
  if (array_bytes(&wanted) != size)
    raise_error(L, "%s: shape %s of %s needs %zu bytes, but the string has %zu", function_name,
                shape_text(ndim, shape).text, dtype->name, array_bytes(&wanted), size);
  const Array *array = push_placed_array(L, request.state, &request.placement, dtype, ndim, shape);
  check_status(L, array_upload(array, bytes, request.placement.stream));
  return 1;
}

/* a:copy([options]) -> array */
int array_copy_method(lua_State *L) {
  Request request = read_request(L, 2, "copy", check_array(L, 1));
  return push_requested_copy(L, &request);
}

/* a:astype(dtype) -> array */
int array_astype_method(lua_State *L) {
  const Array *from = check_array(L, 1);
  check_dtype(L, 2);
  Request request = read_request(L, 2, "astype", from);
  request.placement.pitched = false;
  return push_requested_copy(L, &request);
}

void open_constructors(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"array", new_array}, {"empty", new_empty},          {"zeros", new_zeros}, {"ones", new_ones},
      {"full", new_full},   {"frombytes", new_from_bytes}, {NULL, NULL},
  };
  lua_pushlightuserdata(L, get_state(L));
  luaL_setfuncs(L, functions, 1);
}
