/* Converts the bytes of an element to a Lua value. */
#include "base/half.h"
#include "bindings/array/element.h"
#include "bindings/array/lcomplex.h"
#include "bindings/array/lvector.h"

#define LOAD(type, bytes) (*(type *)memcpy(&(type){0}, (bytes), sizeof(type)))

static void push_plain(lua_State *L, const Dtype *dtype, const char *bytes) {
  switch (dtype->kind) {
  case DTYPE_BOOL: lua_pushboolean(L, LOAD(uint8_t, bytes)); break;
  case DTYPE_INT8: lua_pushinteger(L, LOAD(int8_t, bytes)); break;
  case DTYPE_INT16: lua_pushinteger(L, LOAD(int16_t, bytes)); break;
  case DTYPE_INT32: lua_pushinteger(L, LOAD(int32_t, bytes)); break;
  case DTYPE_UINT8: lua_pushinteger(L, LOAD(uint8_t, bytes)); break;
  case DTYPE_UINT16: lua_pushinteger(L, LOAD(uint16_t, bytes)); break;
  case DTYPE_UINT32: lua_pushinteger(L, LOAD(uint32_t, bytes)); break;
  case DTYPE_INT64:
  case DTYPE_UINT64: /* 2^63 and above become negative, as in string.unpack */
  case DTYPE_POINTER: lua_pushinteger(L, LOAD(int64_t, bytes)); break;
  case DTYPE_BFLOAT16:
  case DTYPE_FLOAT16:
    lua_pushnumber(L, half_to_double(LOAD(uint16_t, bytes), dtype->precision));
    break;
  case DTYPE_FLOAT32: lua_pushnumber(L, LOAD(float, bytes)); break;
  case DTYPE_FLOAT64: lua_pushnumber(L, LOAD(double, bytes)); break;
  case DTYPE_COMPLEX64: push_complex(L, LOAD(float, bytes), LOAD(float, bytes + 4)); break;
  case DTYPE_COMPLEX128: push_complex(L, LOAD(double, bytes), LOAD(double, bytes + 8)); break;
  default: lua_pushlstring(L, bytes, dtype->size);
  }
}

/* write_element and write_field put the new value on top of the stack, in place of the old one. If
   the old one is a table, they update and reuse it. */
static void write_element(lua_State *L, const Dtype *dtype, const char *bytes);

static void ensure_table(lua_State *L, int64_t listed, int named) {
  luaL_checkstack(L, LUA_MINSTACK, "nested fields");
  if (lua_istable(L, -1)) return;
  lua_pop(L, 1);
  lua_createtable(L, listed < INT32_MAX ? (int)listed : 0, named);
}

static const char *write_field(lua_State *L, const DtypeField *field, int axis, const char *bytes) {
  if (axis == field->ndim) {
    write_element(L, field->type, bytes);
    return bytes + field->type->size;
  }
  ensure_table(L, field->shape[axis], 0);
  for (lua_Integer i = 1; i <= field->shape[axis]; i++) {
    lua_rawgeti(L, -1, i);
    bytes = write_field(L, field, axis + 1, bytes);
    lua_rawseti(L, -2, i);
  }
  return bytes;
}

/* Pushes a member's key, which is its position or its name, and then its old value. */
static void push_member(lua_State *L, const DtypeField *field, int position, bool new_list) {
  if (lua_rawgeti(L, -1, position + 1) != LUA_TNIL || new_list) {
    lua_pushinteger(L, position + 1);
    lua_insert(L, -2);
    return;
  }
  lua_pop(L, 1);
  lua_pushstring(L, field->name);
  lua_pushvalue(L, -1);
  lua_rawget(L, -3);
}

/* True if the new value on top differs from the old number below it only because that number was
   rounded to `dtype`. */
static bool was_rounded(lua_State *L, const Dtype *dtype, const char *bytes) {
  char stored[sizeof(double)];
  return dtype_is_float(dtype) && lua_type(L, -2) == LUA_TNUMBER && !lua_rawequal(L, -1, -2) &&
         element_store(L, lua_gettop(L) - 1, dtype, stored, NULL) == OK &&
         memcmp(stored, bytes, dtype->size) == 0;
}

/* A complex number stays one, and `{re, im}` or `{re = , im = }` keeps its form. False if the old
   value is none of these. */
static bool update_complex(lua_State *L, const Dtype *dtype, const char *bytes) {
  const Dtype *numbers = dtype_as_complex(dtype), *part = numbers->element;
  char stored[LARGEST_SCALAR];
  if (test_complex(L, -1) || (dtype->kind == DTYPE_STRUCT && lua_type(L, -1) == LUA_TNUMBER)) {
    if (element_store(L, -1, numbers, stored, NULL) == OK && !memcmp(stored, bytes, dtype->size))
      return true;
    lua_pop(L, 1);
    push_plain(L, numbers, bytes);
    return true;
  }
  if (!lua_istable(L, -1) || !element_is_table(L, -1, numbers)) return false;
  ensure_table(L, 0, 0);
  for (int i = 0; i < 2; i++) {
    push_member(L, &(DtypeField){.name = i ? "im" : "re"}, i, false);
    write_element(L, part, bytes + (size_t)i * part->size);
    lua_rawset(L, -3);
  }
  return true;
}

static void write_element(lua_State *L, const Dtype *dtype, const char *bytes) {
  if (dtype_wraps_float(dtype) && lua_type(L, -1) == LUA_TNUMBER) dtype = dtype_as_numbers(dtype);
  if (!dtype_is_float(dtype) && dtype_as_complex(dtype) && update_complex(L, dtype, bytes)) return;
  if (dtype->kind != DTYPE_VECTOR && dtype->kind != DTYPE_STRUCT) {
    push_plain(L, dtype, bytes);
    lua_remove(L, was_rounded(L, dtype, bytes) ? -1 : -2);
    return;
  }
  bool new_list = dtype->kind == DTYPE_VECTOR && !lua_istable(L, -1);
  ensure_table(L, dtype->lanes, dtype->field_count);
  for (int i = 0; i < dtype_member_count(dtype); i++) {
    DtypeField field = dtype_member(dtype, i);
    push_member(L, &field, i, new_list);
    write_field(L, &field, 0, bytes + field.offset);
    lua_rawset(L, -3);
  }
  if (new_list) make_vector(L, dtype);
}

void element_push(lua_State *L, const Dtype *dtype, const void *bytes) {
  if (dtype_is_scalar(dtype)) {
    push_plain(L, dtype, bytes);
    return;
  }
  lua_pushnil(L);
  write_element(L, dtype, bytes);
}

void element_update(lua_State *L, int index, const Dtype *dtype, const void *bytes) {
  lua_pushvalue(L, index);
  write_element(L, dtype, bytes);
}

void *push_scratch(lua_State *L, size_t size, char small[SMALL_SCRATCH]) {
  if (size > SMALL_SCRATCH) return lua_newuserdatauv(L, size, 0);
  lua_pushnil(L);
  return small;
}
