/* The array class: making its userdata, its properties, and its table of methods. */
#include "bindings/array/array_parts.h"
#include "bindings/array/array_scope.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "bindings/core/table_tostring.h"
#include "bindings/device/ldevice.h"
#include "runtime/array/dtype_intern.h"

#include <string.h>
#include <sys/mman.h>

static void close_array(Object *object, bool asked) {
  Array *array = &((ArrayObject *)object)->array;
  fusion_release(array, asked && array->owner);
}

Array *check_shaped(lua_State *L, int index) {
  Array *array = &((ArrayObject *)check_object(L, index, &array_class))->array;
  check_status(L, array_check_live(array));
  return array;
}

Array *check_array(lua_State *L, int index) {
  Array *array = check_shaped(L, index);
  if (!array->buffer->recipe) return array;
  queue_array(L, array_state(array), array);
  return check_shaped(L, index);
}

bool compute_arrays(lua_State *L, int first, int last) {
  bool found = false;
  for (int index = first; index <= last; index++) {
    const Array *array = test_array(L, index);
    if (!array || array_state(array)->closed || !array_is_deferred(array)) continue;
    fusion_want(array);
    found = true;
  }
  for (int index = first; found && index <= last; index++) {
    const Array *array = test_array(L, index);
    if (array && array_is_deferred(array)) queue_array(L, array_state(array), array);
  }
  return found;
}

static Array *push_blank(lua_State *L, State *state) {
  ArrayObject *object = push_object(L, state, &array_class);
  if (state->array_scopes) add_to_scope(L);
  return &object->array;
}

Array *push_described(lua_State *L, State *state, const Dtype *dtype, int ndim,
                      const int64_t *shape) {
  check_status(L, dtype_intern(&state->runtime, &dtype));
  Array *array = push_blank(L, state);
  check_status(L, array_describe(array, dtype, ndim, shape));
  return array;
}

Array *push_placed_array(lua_State *L, State *state, const Placement *placement, const Dtype *dtype,
                         int ndim, const int64_t *shape) {
  Array *array = push_described(L, state, dtype, ndim, shape);
  if (placement->pitched) check_status(L, array_pad_rows(array));
  pace_collector(L, state, placement->stream->context, placement->kind, array_capacity(array));
  CHECK_WITH_MEMORY(L, array_allocate(array, placement->stream, placement->kind));
  return array;
}

Array *push_array(lua_State *L, State *state, Stream *stream, const Dtype *dtype, int ndim,
                  const int64_t *shape) {
  return push_placed_array(L, state, &(Placement){.stream = stream}, dtype, ndim, shape);
}

Array *push_array_copy(lua_State *L, State *state, const Placement *placement, const Dtype *dtype,
                       const Array *from) {
  Array *copy = push_placed_array(L, state, placement, dtype, from->ndim, from->shape);
  CHECK_WITH_MEMORY(L, array_copy(copy, from, placement->stream));
  return copy;
}

Array *push_array_over(lua_State *L, State *state, Buffer *buffer, CUdeviceptr address,
                       const Dtype *dtype, int ndim, const int64_t *shape, const int64_t *strides) {
  Array view;
  check_status(L, dtype_intern(&state->runtime, &dtype));
  check_status(L, array_describe(&view, dtype, ndim, shape));
  view.buffer = buffer;
  view.address = address;
  if (strides) memcpy(view.strides, strides, (size_t)ndim * sizeof *strides);
  array_measure(&view);
  Array *array = push_blank(L, state);
  array_share(array, &view);
  return array;
}

Array *push_array_part(lua_State *L, const Array *array, const Array *part) {
  Array *view = push_blank(L, array_state(array));
  check_status(L, array_check_live(array)); /* a finalizer may have freed it since */
  array_share(view, part);
  return view;
}

static int64_t check_extent(lua_State *L, int index, const char *function_name, int64_t least) {
  lua_Integer extent;
  if (!to_integer(L, index, &extent) || extent < least)
    raise_error(L, "%s: a shape is a whole number of at least 0%s, or a list of them; got %s",
                function_name, least < 0 ? " (or one -1)" : "", describe_value(L, index).text);
  return extent;
}

int check_shape(lua_State *L, int index, const char *function_name, int64_t least,
                int64_t shape[ARRAY_MAX_AXES]) {
  if (!lua_istable(L, index)) {
    shape[0] = check_extent(L, index, function_name, least);
    return 1;
  }
  index = lua_absindex(L, index);
  int ndim = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2))
      raise_error(L, "%s: a shape is a list of extents, but this has %s as a key", function_name,
                  describe_value(L, -2).text);
    if (++ndim > ARRAY_MAX_AXES)
      raise_error(L, "%s: an array has at most %d axes", function_name, ARRAY_MAX_AXES);
  }
  for (int axis = 0; axis < ndim; axis++) {
    lua_rawgeti(L, index, axis + 1);
    shape[axis] = check_extent(L, -1, function_name, least);
    lua_pop(L, 1);
  }
  return ndim;
}

void push_integers(lua_State *L, int count, const int64_t *values) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
  make_printable(L);
}

static int push_integer(lua_State *L, lua_Integer value) {
  lua_pushinteger(L, value);
  return 1;
}

static int get_ndim(lua_State *L) { return push_integer(L, check_shaped(L, 1)->ndim); }

static int get_size(lua_State *L) { return push_integer(L, check_shaped(L, 1)->size); }

static int get_nbytes(lua_State *L) {
  return push_integer(L, (lua_Integer)array_bytes(check_shaped(L, 1)));
}

static int get_pitch(lua_State *L) { return push_integer(L, array_pitch(check_shaped(L, 1))); }

static int get_device(lua_State *L) {
  return push_integer(L, check_shaped(L, 1)->buffer->context->device->id);
}

static int get_address(lua_State *L) {
  const Array *array = check_array(L, 1);
  CHECK_WITH_MEMORY(L, fusion_expose(array));
  return push_integer(L, (lua_Integer)array->address);
}

static int get_shape(lua_State *L) {
  const Array *array = check_shaped(L, 1);
  push_integers(L, array->ndim, array->shape);
  return 1;
}

static int get_strides(lua_State *L) {
  const Array *array = check_shaped(L, 1);
  push_integers(L, array->ndim, array->strides);
  return 1;
}

static int get_dtype(lua_State *L) {
  const Array *array = check_shaped(L, 1);
  push_dtype(L, array_state(array), array->dtype);
  return 1;
}

/* Page faults take most of the time of filling a large new buffer, and huge pages avoid them. */
static void advise_huge_pages(char *bytes, size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
  if (size >= (size_t)4 * HUGE_PAGE)
    (void)madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* a:tobytes() -> string */
static int array_tobytes(lua_State *L) {
  const Array *array = check_array(L, 1);
  Stream *stream = array_stream(L, array);
  size_t size = array_bytes(array);
  luaL_Buffer buffer;
  char *bytes = luaL_buffinitsize(L, &buffer, size);
  advise_huge_pages(bytes, size);
  CHECK_WITH_MEMORY(L, array_download(array, bytes, stream));
  luaL_pushresultsize(&buffer, size);
  return 1;
}

/* a:prefetch([device | "host"]) */
static int array_prefetch_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  State *state = array_state(array);
  const Device *device = state->runtime.device;
  if (lua_type(L, 2) == LUA_TSTRING) {
    if (strcmp(lua_tostring(L, 2), "host") != 0)
      raise_error(L, "prefetch: expected a device, its id or \"host\", got %s",
                  describe_value(L, 2).text);
    device = NULL;
  } else if (!lua_isnoneornil(L, 2)) {
    device = check_device(L, state, 2, "prefetch");
  }
  check_status(L, array_prefetch(array, device, array_stream(L, array)));
  return 0;
}

static const luaL_Reg methods[] = {
    {"assign", array_assign_method},
    {"astype", array_astype_method},
    {"copy", array_copy_method},
    {"field", array_field_method},
    {"prefetch", array_prefetch_method},
    {"reinterpret", array_reinterpret_method},
    {"reshape", array_reshape_method},
    {"slice", array_slice_method},
    {"tobytes", array_tobytes},
    {"totable", array_totable_method},
    {"transpose", array_transpose_method},
    {NULL, NULL},
};

static const luaL_Reg properties[] = {
    {"address", get_address}, {"device", get_device}, {"dtype", get_dtype}, {"nbytes", get_nbytes},
    {"ndim", get_ndim},       {"pitch", get_pitch},   {"shape", get_shape}, {"size", get_size},
    {"strides", get_strides}, {NULL, NULL},
};

static const luaL_Reg metamethods[] = {
    {"__index", array_index_metamethod},
    {"__newindex", array_newindex_metamethod},
    {"__len", array_len_metamethod},
    {"__tostring", array_tostring_metamethod},
    {NULL, NULL},
};

const Class array_class = {.name = "array",
                           .size = sizeof(ArrayObject),
                           .close = close_array,
                           .methods = methods,
                           .properties = properties,
                           .metamethods = metamethods};

/* cuda.eval(a, ...) -> a, ... Numbers and booleans pass, as they do through array functions. */
static int eval(lua_State *L) {
  int count = lua_gettop(L);
  for (int index = 1; index <= count; index++) {
    if (test_array(L, index))
      check_shaped(L, index);
    else if (lua_type(L, index) != LUA_TNUMBER && !lua_isboolean(L, index))
      raise_error(L, "cuda.eval: argument %d needs an array, got %s%s", index,
                  describe_value(L, index).text,
                  lua_istable(L, index) ? "; write cuda.eval(table.unpack(t))" : "");
  }
  compute_arrays(L, 1, count);
  return count;
}

/* core.fill(what, a, value) -> a. As `assign` of one value, with errors in the caller's name. */
static int fill(lua_State *L) {
  lua_settop(L, 3);
  const Array *array = check_array(L, 2);
  fill_with_value(L, array, array_stream(L, array), 3, luaL_checkstring(L, 1));
  lua_settop(L, 2);
  return 1;
}

void open_arrays(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"eval", eval}, {"fill", fill}, {"broadcast", array_broadcast_function}, {NULL, NULL}};
  define_class(L, &array_class);
  luaL_setfuncs(L, functions, 0);
  open_constructors(L);
  open_structs(L);
}
