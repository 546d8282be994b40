#include "bindings/core/table_tostring.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

enum { TABLE = 1, KEY, LINE_WIDTH = 100 };

static const char metatable_key;

/* Replaces the string or nil at KEY with the table's next string key in alphabetical order. */
static bool advance_key(lua_State *L) {
  const char *last = lua_tostring(L, KEY);
  lua_pushnil(L);
  int least = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, TABLE); lua_pop(L, 1)) {
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : NULL;
    if (!key || (last && strcmp(key, last) <= 0)) continue;
    if (lua_isnil(L, least) || strcmp(key, lua_tostring(L, least)) < 0) lua_copy(L, -2, least);
  }
  lua_replace(L, KEY);
  return !lua_isnil(L, KEY);
}

static void add_value(lua_State *L, luaL_Buffer *text) {
  luaL_tolstring(L, -1, NULL);
  if (lua_type(L, -2) == LUA_TSTRING) {
    lua_pushfstring(L, "\"%s\"", lua_tostring(L, -1));
    lua_remove(L, -2);
  }
  lua_remove(L, -2);
  luaL_addvalue(text);
}

static size_t push_items(lua_State *L, const char *separator) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  lua_Integer length = (lua_Integer)lua_rawlen(L, TABLE);
  for (lua_Integer i = 1; i <= length; i++) {
    if (i > 1) luaL_addstring(&text, separator);
    lua_rawgeti(L, TABLE, i);
    add_value(L, &text);
  }
  while (advance_key(L)) {
    if (luaL_bufflen(&text)) luaL_addstring(&text, separator);
    luaL_addstring(&text, lua_tostring(L, KEY));
    luaL_addstring(&text, " = ");
    lua_pushvalue(L, KEY);
    lua_rawget(L, TABLE);
    add_value(L, &text);
  }
  luaL_pushresult(&text);
  return lua_rawlen(L, -1);
}

static int to_string(lua_State *L) {
  luaL_checktype(L, TABLE, LUA_TTABLE);
  lua_settop(L, TABLE);
  lua_pushnil(L);
  bool fits = push_items(L, ", ") + 2 <= LINE_WIDTH;
  if (!fits) push_items(L, ",\n  ");
  lua_pushfstring(L, fits ? "{%s}" : "{\n  %s\n}", lua_tostring(L, -1));
  return 1;
}

void make_printable(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, to_string);
    lua_setfield(L, -2, "__tostring");
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
  }
  lua_setmetatable(L, -2);
}
