#include "bindings/specialize/type_key.h"

#include "bindings/array/lcomplex.h"
#include "bindings/core/tables.h"
#include "bindings/device/ltexture.h"
#include "bindings/kernel/boxed_lists.h"

#include <stdlib.h>
#include <string.h>

static TypeKey key_of_array(const Array *array) {
  TypeKey type = {.kind = VALUE_ARRAY, .ndim = array->ndim, .dtype = array->dtype};
  if (is_usual_array(array)) {
    type.dense_axes = most_dense_axes(array->ndim);
    return type;
  }
  int64_t size = (int64_t)array->dtype->size;
  for (int axis = 0; axis < array->ndim; axis++) type.in_bytes |= array->strides[axis] % size != 0;
  double unit = type.in_bytes ? 1 : (double)size, span = 0;
  for (int axis = 0; axis < array->ndim; axis++) {
    span += (double)llabs(array->strides[axis]) / unit * (double)array->shape[axis];
    type.wide |= array->shape[axis] > SMALL_INTEGER;
  }
  type.wide |= span > INT32_MAX;
  if (type.in_bytes) return type;
  type.dense_axes =
      array->contiguous ? most_dense_axes(array->ndim) : array->strides[array->ndim - 1] == size;
  return type;
}

enum { LARGE = 1u << VALUE_OTHER << 1 }; /* an integer that cannot be kept among floats */

/* Whether the value on top has this shape. `seen` gains the bit of each element's kind. */
static bool read_list(lua_State *L, int ndim, const lua_Integer *shape, unsigned *seen) {
  int type = lua_type(L, -1);
  if (ndim == 0) {
    *seen |= 1u << (type == LUA_TBOOLEAN   ? VALUE_BOOLEAN
                    : lua_isinteger(L, -1) ? VALUE_INTEGER
                                           : VALUE_FLOAT);
    if (lua_isinteger(L, -1) && !can_box(lua_tointeger(L, -1))) *seen |= LARGE;
    return type == LUA_TNUMBER || type == LUA_TBOOLEAN;
  }
  bool fits = type == LUA_TTABLE && (lua_Integer)lua_rawlen(L, -1) == shape[0];
  for (lua_Integer i = 1; fits && i <= shape[0]; i++) {
    lua_rawgeti(L, -1, i);
    fits = read_list(L, ndim - 1, shape + 1, seen);
    lua_pop(L, 1);
  }
  return fits;
}

static TypeKey key_of_table(lua_State *L, int index) {
  int top = lua_gettop(L), ndim = 0;
  lua_Integer shape[ARRAY_MAX_AXES];
  double size = 1;
  for (lua_pushvalue(L, index); ndim < ARRAY_MAX_AXES && lua_istable(L, -1);
       lua_rawgeti(L, -1, 1)) {
    shape[ndim] = (lua_Integer)lua_rawlen(L, -1);
    size *= (double)shape[ndim++];
  }
  lua_settop(L, top + 1);
  unsigned seen = 0;
  bool is_list = size >= 1 && size <= SMALL_INTEGER && read_list(L, ndim, shape, &seen);
  lua_settop(L, top);
  bool booleans = seen & 1u << VALUE_BOOLEAN;
  bool is_mixed = booleans ? seen != 1u << VALUE_BOOLEAN : seen & LARGE && seen & 1u << VALUE_FLOAT;
  if (!is_list || is_mixed) return (TypeKey){.kind = VALUE_TABLE};
  DtypeKind kind = booleans ? DTYPE_BOOL : seen & 1u << VALUE_FLOAT ? DTYPE_FLOAT64 : DTYPE_INT64;
  return (TypeKey){.kind = VALUE_LIST,
                   .ndim = ndim,
                   .dense_axes = most_dense_axes(ndim),
                   .wide = seen & LARGE,
                   .dtype = dtype_scalar(kind)};
}

static TypeKey key_of_userdata(lua_State *L, int index, Inspection inspection) {
  const Array *array = test_array(L, index);
  if (array && !array_is_freed(array))
    return inspection == INSPECT_ELEMENTS ? (TypeKey){.kind = VALUE_ARRAY, .dtype = array->dtype}
                                          : key_of_array(array);
  if (test_complex(L, index)) return (TypeKey){.kind = VALUE_COMPLEX};
  TypeKey type = {.kind = VALUE_TEXTURE};
  if (!texture_describe(L, index, &type.ndim, &type.dtype)) type.kind = VALUE_OTHER;
  return type;
}

static TypeKey key_of_number(lua_State *L, int index, Inspection inspection) {
  if (!lua_isinteger(L, index)) return (TypeKey){.kind = VALUE_FLOAT};
  bool wide = !is_small(lua_tointeger(L, index)) && inspection != INSPECT_ELEMENTS;
  return (TypeKey){.kind = VALUE_INTEGER, .wide = wide};
}

TypeKey type_key(lua_State *L, int index, Inspection inspection) {
  switch (lua_type(L, index)) {
  case LUA_TUSERDATA: return key_of_userdata(L, index, inspection);
  case LUA_TBOOLEAN: return (TypeKey){.kind = VALUE_BOOLEAN};
  case LUA_TFUNCTION:
    return (TypeKey){.kind = lua_iscfunction(L, index) ? VALUE_OTHER : VALUE_FUNCTION};
  case LUA_TTABLE:
    return inspection == INSPECT_LISTS ? key_of_table(L, index) : (TypeKey){.kind = VALUE_TABLE};
  case LUA_TNUMBER: return key_of_number(L, index, inspection);
  default: return (TypeKey){.kind = VALUE_OTHER};
  }
}

typedef struct Dump {
  char *bytes; /* NULL to count them only */
  size_t size;
} Dump;

static int add_to_dump(lua_State *L, const void *bytes, size_t size, void *data) {
  (void)L;
  Dump *dump = data;
  if (dump->bytes && size > 0) memcpy(dump->bytes + dump->size, bytes, size);
  dump->size += size;
  return 0;
}

/* Gives the size. A buffer cannot grow meanwhile, as Lua 5.5 pops whatever a writer pushes. */
static size_t dump_function(lua_State *L, int index, Dump dump) {
  lua_pushvalue(L, index);
  if (lua_iscfunction(L, -1) || !lua_isfunction(L, -1)) raise_error(L, "needs a Lua function");
  lua_dump(L, add_to_dump, &dump, false);
  lua_pop(L, 1);
  return dump.size;
}

/* In the registry: the code of each function, with weak keys. */
static const char codes_key;

void push_code(lua_State *L, int index) {
  index = lua_absindex(L, index);
  push_weak_table(L, &codes_key, "k");
  int codes = lua_gettop(L);
  lua_pushvalue(L, index);
  if (lua_rawget(L, codes) != LUA_TSTRING) {
    luaL_Buffer buffer;
    size_t size = dump_function(L, index, (Dump){0});
    lua_pushvalue(L, index);
    dump_function(L, index, (Dump){.bytes = luaL_buffinitsize(L, &buffer, size)});
    luaL_pushresultsize(&buffer, size);
    lua_copy(L, -1, codes + 1);
    lua_rawset(L, codes);
  }
  lua_remove(L, codes);
}
