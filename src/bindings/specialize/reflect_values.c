/* What the translator asks about values, beyond what Lua's libraries (which a host may leave out)
   can tell it. */
#include "bindings/array/element.h"
#include "bindings/core/tables.h"
#include "bindings/specialize/type_key.h"

static void push_layout(lua_State *L, const Dtype *dtype) {
  if (dtype->kind == DTYPE_POINTER) dtype = dtype_scalar(DTYPE_UINT64);
  luaL_checkstack(L, 4, "nested structs");
  lua_newtable(L);
  set_string(L, "name", dtype->name);
  set_integer(L, "size", (lua_Integer)dtype->size);
  set_integer(L, "alignment", (lua_Integer)dtype->alignment);
  set_boolean(L, "is_vector", dtype->kind == DTYPE_VECTOR);
  set_boolean(L, "opaque", dtype->kind == DTYPE_OPAQUE);
  if (dtype_is_scalar(dtype)) return;
  lua_newtable(L);
  for (int i = 0; i < dtype_member_count(dtype); i++) {
    DtypeField field = dtype_member(dtype, i);
    lua_newtable(L);
    set_string(L, "name", field.name);
    set_integer(L, "offset", (lua_Integer)field.offset);
    push_integers(L, field.ndim, field.shape);
    lua_setfield(L, -2, "shape");
    push_layout(L, field.type);
    lua_setfield(L, -2, "dtype");
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "fields");
}

/* layout(dtype) -> { name, size, alignment, is_vector, opaque, fields } or nil */
static int describe_layout(lua_State *L) {
  const Dtype *dtype = lua_type(L, 1) == LUA_TSTRING ? dtype_named(lua_tostring(L, 1))
                       : is_struct_dtype(L, 1)       ? check_dtype(L, 1)
                                                     : NULL;
  if (dtype) push_layout(L, dtype);
  return dtype != NULL;
}

/* classify(value, finds_lists) -> { kind, ndim, wide, dense_axes, in_bytes, dtype } */
static int describe_class(lua_State *L) {
  static const char *const kinds[] = {"integer", "float", "boolean", "complex",  "array",
                                      "texture", "list",  "table",   "function", "other"};
  TypeKey type = type_key(L, 1, lua_toboolean(L, 2) ? INSPECT_LISTS : INSPECT_USUAL);
  lua_newtable(L);
  set_string(L, "kind", kinds[type.kind]);
  set_integer(L, "ndim", type.ndim);
  set_boolean(L, "wide", type.wide);
  set_integer(L, "dense_axes", type.dense_axes);
  set_boolean(L, "in_bytes", type.in_bytes);
  if (!type.dtype) return 1;
  push_layout(L, type.dtype);
  lua_setfield(L, -2, "dtype");
  return 1;
}

/* code(value) -> the bytecode of a Lua function, or nil */
static int describe_code(lua_State *L) {
  if (lua_type(L, 1) != LUA_TFUNCTION || lua_iscfunction(L, 1)) return 0;
  push_code(L, 1);
  return 1;
}

/* upvalue(fn, position) -> value */
static int describe_upvalue(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  return lua_getupvalue(L, 1, (int)luaL_checkinteger(L, 2)) != NULL;
}

/* metatable(table) -> its metatable, even a protected one, or nil */
static int describe_metatable(lua_State *L) {
  if (!lua_getmetatable(L, 1)) lua_pushnil(L);
  return 1;
}

/* identity(table) -> integer */
static int describe_identity(lua_State *L) {
  lua_pushinteger(L, identity_of(L, 1));
  return 1;
}

/* rounded(number, dtype) -> the nearest value of a float dtype, which may be infinite */
static int describe_rounded(lua_State *L) {
  const Dtype *dtype = check_dtype(L, 2);
  char bytes[sizeof(double)];
  luaL_argcheck(L, dtype_is_float(dtype), 2, "no float");
  element_round(L, 1, dtype, bytes);
  element_push(L, dtype, bytes);
  return 1;
}

void add_descriptions(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"layout", describe_layout},     {"classify", describe_class},
      {"code", describe_code},         {"upvalue", describe_upvalue},
      {"rounded", describe_rounded},   {"metatable", describe_metatable},
      {"identity", describe_identity}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
