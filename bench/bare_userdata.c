/* The least that making and freeing an array can cost: a userdata that, like an array, has a
   finalizer and an __index function, but does nothing. */
#include <lauxlib.h>

static int do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

static int index_any(lua_State *L) {
  lua_pushcfunction(L, do_nothing);
  return 1;
}

static int make(lua_State *L) {
  lua_newuserdatauv(L, sizeof(void *), 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_bare_userdata(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__gc", do_nothing}, {"__index", index_any}, {NULL, NULL}};
  luaL_newlib(L, metamethods);
  lua_pushcclosure(L, make, 1);
  return 1;
}
