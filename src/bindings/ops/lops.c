/* `core.ops`, and the hook that loads lua/cudalua/ops when an array's method is first looked up. */
#include "base/embedded.h"
#include "bindings/array/array_parts.h"
#include "bindings/array/lcomplex.h"
#include "bindings/array/lvector.h"
#include "bindings/core/open.h"
#include "bindings/ops/ops.h"

#include <math.h>

static const char require_key;

void push_library_module(lua_State *L, const char *name) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &require_key) == LUA_TNIL)
    raise_error(L, "array operations need Lua's package library, to load %s", name);
  lua_pushstring(L, name);
  lua_call(L, 1, 1);
}

bool can_load_library(lua_State *L) {
  bool has_require = lua_rawgetp(L, LUA_REGISTRYINDEX, &require_key) != LUA_TNIL;
  lua_pop(L, 1);
  return has_require;
}

/* The `__index` of the table of methods. Looking a name up in the library adds it to that table. */
static int find_method(lua_State *L) {
  lua_settop(L, 2);
  push_library_module(L, "cudalua.ops");
  lua_pushvalue(L, 2);
  lua_gettable(L, 3);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, 1) != LUA_TNIL) return 1;
  luaL_callmeta(L, 3, "__pairs"); /* loads every method, for the hint of the error that follows */
  return 0;
}

/* ops.define_method(name, function [, of_complex_numbers]) */
static int define_method(lua_State *L) {
  const Class *class = lua_toboolean(L, 3) ? &complex_class : &array_class;
  lua_settop(L, 2);
  push_methods(L, class);
  lua_insert(L, 1);
  lua_rawset(L, 1);
  return 0;
}

/* ops.kernel_file("kernels/map.cuh") -> its text */
static int get_kernel_file(lua_State *L) {
  lua_pushstring(L, kernel_file(luaL_checkstring(L, 1)));
  return 1;
}

/* Functions of plain numbers that Lua's math library lacks, or for which it gives an integer. */
static const struct {
  const char *name;
  double (*of_one)(double), (*of_two)(double, double);
} libm[] = {{"sinh", sinh, NULL},          {"cosh", cosh, NULL},   {"tanh", tanh, NULL},
            {"asinh", asinh, NULL},        {"acosh", acosh, NULL}, {"atanh", atanh, NULL},
            {"expm1", expm1, NULL},        {"log1p", log1p, NULL}, {"erf", erf, NULL},
            {"floor", floor, NULL},        {"ceil", ceil, NULL},   {"rint", rint, NULL},
            {"trunc", trunc, NULL},        {"hypot", NULL, hypot}, {"copysign", NULL, copysign},
            {"nextafter", NULL, nextafter}};

static int call_libm(lua_State *L) {
  lua_Integer i = lua_tointeger(L, lua_upvalueindex(1));
  double x = luaL_checknumber(L, 1);
  lua_pushnumber(L, libm[i].of_one ? libm[i].of_one(x) : libm[i].of_two(x, luaL_checknumber(L, 2)));
  return 1;
}

static void push_libm(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < COUNT_OF(libm); i++) {
    lua_pushinteger(L, (lua_Integer)i);
    lua_pushcclosure(L, call_libm, 1);
    lua_setfield(L, -2, libm[i].name);
  }
}

static void hook_methods(lua_State *L, const Class *class) {
  push_methods(L, class);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, find_method);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
}

/* a:assign(value [, options]). The option `where` is the library's work. */
static int assign(lua_State *L) {
  if (lua_isnoneornil(L, 3)) return array_assign_method(L);
  push_library_module(L, "cudalua.ops.masked");
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

static void define_assign(lua_State *L) {
  push_methods(L, &array_class);
  lua_pushcfunction(L, assign);
  lua_setfield(L, -2, "assign");
  lua_pop(L, 1);
}

static int load_vectors(lua_State *L) {
  push_library_module(L, "cudalua.vectors");
  return 1;
}

void open_operations(lua_State *L) {
  lua_getglobal(L, "require"); /* a host may clear it once it has loaded its libraries */
  lua_rawsetp(L, LUA_REGISTRYINDEX, &require_key);
  hook_methods(L, &array_class);
  hook_methods(L, &complex_class);
  define_assign(L);
  open_fused_source(L);
  lua_newtable(L);
  open_programs(L);
  open_dispatch(L);
  open_steps(L);
  open_vectors(L, load_vectors);
  lua_pushcfunction(L, define_method);
  lua_setfield(L, -2, "define_method");
  lua_pushcfunction(L, get_kernel_file);
  lua_setfield(L, -2, "kernel_file");
  push_libm(L);
  lua_setfield(L, -2, "libm");
  lua_setfield(L, -2, "ops");
}
