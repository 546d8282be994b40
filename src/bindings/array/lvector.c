#include "bindings/array/lvector.h"

#include <string.h>

/* The registry has the function that loads the module, and each dtype's metatable by its address. A
   metatable has its dtype. */
static const char load_key, dtype_key;

const Dtype *vector_dtype(lua_State *L, int index) {
  const Array *array = test_array(L, index);
  if (array && array_state(array)->closed) return NULL; /* its dtype may have gone */
  if (array)
    return array->dtype && array->dtype->kind == DTYPE_VECTOR && !array->ndim ? array->dtype : NULL;
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return NULL;
  lua_rawgetp(L, -1, &dtype_key);
  const Dtype *dtype = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return dtype;
}

int call_on_vectors(lua_State *L, const char *name) {
  int count = lua_gettop(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &load_key);
  lua_call(L, 0, 1);
  lua_getfield(L, -1, "apply");
  lua_replace(L, -2);
  lua_pushstring(L, name);
  lua_rotate(L, 1, 2);
  lua_call(L, count + 1, 1);
  return 1;
}

static int call_named(lua_State *L) {
  return call_on_vectors(L, lua_tostring(L, lua_upvalueindex(1)));
}

static void push_operation(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  lua_pushcclosure(L, call_named, 1);
}

/* The position from 1 of the component that argument 2 names, or 0. */
static int named_lane(lua_State *L) {
  static const char *const names[] = {"x", "y", "z", "w"};
  const Dtype *dtype = vector_dtype(L, 1);
  luaL_argcheck(L, dtype && lua_istable(L, 1), 1, "needs a vector");
  for (int i = 0; lua_type(L, 2) == LUA_TSTRING && i < dtype->lanes; i++)
    if (strcmp(lua_tostring(L, 2), names[i]) == 0) return i + 1;
  return 0;
}

static int get_field(lua_State *L) {
  int lane = named_lane(L);
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (lane)
    lua_rawgeti(L, 1, lane);
  else if (strcmp(key, "dtype") == 0)
    lua_pushstring(L, vector_dtype(L, 1)->name);
  else if (strcmp(key, "dot") == 0 || strcmp(key, "norm") == 0 || strcmp(key, "cross") == 0)
    push_operation(L, key);
  else
    lua_pushnil(L);
  return 1;
}

static int set_field(lua_State *L) {
  int lane = named_lane(L);
  lua_settop(L, 3);
  if (lane)
    lua_rawseti(L, 1, lane);
  else
    lua_rawset(L, 1);
  return 0;
}

static void push_new_metatable(lua_State *L, const Dtype *dtype) {
  static const char *const events[] = {"__add",  "__sub", "__mul", "__div",     "__pow", "__idiv",
                                       "__mod",  "__unm", "__eq",  "__band",    "__bor", "__bxor",
                                       "__bnot", "__shl", "__shr", "__tostring"};
  static const luaL_Reg fields[] = {
      {"__index", get_field}, {"__newindex", set_field}, {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, fields, 0);
  for (size_t i = 0; i < COUNT_OF(events); i++) {
    push_operation(L, events[i] + 2);
    lua_setfield(L, -2, events[i]);
  }
  lua_pushstring(L, dtype->name);
  lua_setfield(L, -2, "__name");
  lua_pushlightuserdata(L, (void *)dtype);
  lua_rawsetp(L, -2, &dtype_key);
}

void make_vector(lua_State *L, const Dtype *dtype) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, dtype) == LUA_TNIL) {
    lua_pop(L, 1);
    push_new_metatable(L, dtype);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, dtype);
  }
  lua_setmetatable(L, -2);
}

/* vector(dtype, list) -> the list, as a vector */
static int new_vector(lua_State *L) {
  const Dtype *dtype = check_dtype(L, 1);
  luaL_argcheck(L, dtype->kind == DTYPE_VECTOR, 1, "needs a vector's dtype");
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_settop(L, 2);
  make_vector(L, dtype);
  return 1;
}

/* vector_dtype(value) -> its name, or nil for anything but a vector */
static int name_dtype(lua_State *L) {
  const Dtype *dtype = vector_dtype(L, 1);
  lua_pushstring(L, dtype ? dtype->name : NULL);
  return 1;
}

void open_vectors(lua_State *L, lua_CFunction load) {
  static const luaL_Reg functions[] = {
      {"vector", new_vector}, {"vector_dtype", name_dtype}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  lua_pushcfunction(L, load);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &load_key);
}
