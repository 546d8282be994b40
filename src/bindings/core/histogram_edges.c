#include "bindings/core/histogram_edges.h"

#include "bindings/core/tables.h"

/* The registry has a weak table from edges to their counts. */
static const char counts_key;

bool ends_with_edges(lua_State *L) {
  int top = lua_gettop(L);
  if (top < 2 || lua_type(L, top) != LUA_TUSERDATA) return false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &counts_key);
  lua_pushvalue(L, top);
  bool found = lua_rawget(L, -2) != LUA_TNIL && lua_rawequal(L, -1, top - 1);
  lua_settop(L, top);
  return found;
}

bool drop_edges(lua_State *L) {
  bool found = ends_with_edges(L);
  if (found) lua_pop(L, 1);
  return found;
}

/* core.with_edges(counts, edges) -> counts, edges */
static int with_edges(lua_State *L) {
  lua_settop(L, 2);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &counts_key);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  return 2;
}

/* core.without_edges(...) -> ... */
static int without_edges(lua_State *L) {
  drop_edges(L);
  return lua_gettop(L);
}

void open_histogram_edges(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"with_edges", with_edges}, {"without_edges", without_edges}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  push_weak_table(L, &counts_key, "kv");
  lua_pop(L, 1);
}
