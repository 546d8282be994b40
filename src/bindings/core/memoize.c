#include "bindings/core/memoize.h"

#include <lauxlib.h>

/* The upvalues. YOUNG and OLD are trees of tables, with a level for each argument. When YOUNG has
   MOST results it becomes OLD, and those that were only in OLD are dropped. */
enum { MAKE = 1, MOST, COUNT, YOUNG, OLD, UPVALUES = OLD };

static const char result_key;

static void push_key(lua_State *L, int index) {
  if (lua_isnil(L, index))
    lua_pushboolean(L, 0);
  else
    lua_pushvalue(L, index);
}

/* Pushes what a tree holds for the arguments, and says whether that is a result. */
static int push_kept(lua_State *L, int tree, int count) {
  lua_pushvalue(L, lua_upvalueindex(tree));
  for (int i = 1; lua_istable(L, -1); i++) {
    if (i > count) return lua_rawgetp(L, -1, &result_key) != LUA_TNIL;
    push_key(L, i);
    lua_rawget(L, -2);
    lua_replace(L, -2);
  }
  return 0;
}

static void keep_top(lua_State *L, int count) {
  int result = lua_gettop(L);
  lua_Integer kept = lua_tointeger(L, lua_upvalueindex(COUNT));
  if (kept == 0 || kept == lua_tointeger(L, lua_upvalueindex(MOST))) {
    lua_newtable(L);
    lua_copy(L, lua_upvalueindex(YOUNG), lua_upvalueindex(OLD));
    lua_replace(L, lua_upvalueindex(YOUNG));
    kept = 0;
  }
  lua_pushinteger(L, kept + 1);
  lua_replace(L, lua_upvalueindex(COUNT));
  lua_pushvalue(L, lua_upvalueindex(YOUNG));
  for (int i = 1; i <= count; i++, lua_replace(L, result + 1), lua_settop(L, result + 1)) {
    push_key(L, i);
    if (lua_rawget(L, result + 1) == LUA_TTABLE) continue;
    lua_newtable(L);
    push_key(L, i);
    lua_pushvalue(L, -2);
    lua_rawset(L, result + 1);
  }
  lua_pushvalue(L, result);
  lua_rawsetp(L, -2, &result_key);
  lua_settop(L, result);
}

static int call_memoized(lua_State *L) {
  int count = lua_gettop(L);
  if (push_kept(L, YOUNG, count)) return 1;
  if (!push_kept(L, OLD, count)) {
    luaL_checkstack(L, count + LUA_MINSTACK, "arguments");
    lua_pushvalue(L, lua_upvalueindex(MAKE));
    for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
    lua_call(L, count, 1);
  }
  keep_top(L, count);
  return 1;
}

void memoize(lua_State *L, lua_Integer most) {
  lua_pushinteger(L, most);
  lua_pushinteger(L, 0);
  lua_pushnil(L);
  lua_pushnil(L);
  lua_pushcclosure(L, call_memoized, UPVALUES);
}
