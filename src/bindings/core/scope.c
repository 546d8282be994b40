#include "bindings/core/scope.h"

#include "bindings/core/tables.h"

/* In the registry: a table with weak keys that maps each coroutine to its latest scope. */
static const char scopes_key;

void *push_innermost_scope(lua_State *L, const Class *class) {
  luaL_checkstack(L, 4, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_pushthread(L);
  lua_rawget(L, -2);
  for (;; lua_getiuservalue(L, -1, SCOPE_OUTER)) {
    lua_replace(L, -2);
    Object *scope = lua_touserdata(L, -1);
    if (!scope || (!scope->closed && (!class || scope->class == class))) return scope;
  }
}

void enter_scope(lua_State *L) {
  Scope *scope = lua_touserdata(L, -1);
  scope->outer = push_innermost_scope(L, NULL);
  lua_setiuservalue(L, -2, SCOPE_OUTER);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_pushthread(L);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void open_scopes(lua_State *L) {
  push_weak_table(L, &scopes_key, "k");
  lua_pop(L, 1);
}
