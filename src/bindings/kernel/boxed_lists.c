#include "bindings/kernel/boxed_lists.h"

#include "bindings/array/table.h"

typedef union Word {
  lua_Number number;
  lua_Integer bits;
} Word;

/* These push what the number on top becomes. */
static void box(lua_State *L) {
  lua_Integer integer = lua_tointeger(L, -1);
  Word word = {lua_tonumber(L, -1)};
  if (lua_isinteger(L, -1) && can_box(integer))
    word.bits = integer < 0 ? (BOXED_ZERO - integer) | INT64_MIN : BOXED_ZERO + integer;
  else if (word.number != word.number)
    word.bits |= 1ll << 51; /* a quiet NaN */
  lua_pushinteger(L, word.bits);
}

static void unbox(lua_State *L) {
  Word word = {.bits = lua_tointeger(L, -1)};
  lua_Integer magnitude = (word.bits & INT64_MAX) - BOXED_ZERO;
  if (magnitude < 0 || magnitude > MOST_BOXED)
    lua_pushnumber(L, word.number);
  else
    lua_pushinteger(L, word.bits < 0 ? -magnitude : magnitude);
}

/* Copies the table below the top into the one on top, and makes any rows that it lacks. */
static void convert(lua_State *L, int ndim, void (*push)(lua_State *L)) {
  int to = lua_gettop(L), key = to + 1, value = to + 2;
  luaL_checkstack(L, LUA_MINSTACK, "nested tables");
  for (lua_pushnil(L); lua_next(L, to - 1); lua_settop(L, key)) {
    if (ndim > 1 && lua_istable(L, value)) {
      lua_pushvalue(L, key);
      if (lua_rawget(L, to) != LUA_TTABLE) {
        lua_pop(L, 1);
        lua_createtable(L, (int)lua_rawlen(L, value), 0);
      }
      convert(L, ndim - 1, push);
    } else if (lua_type(L, value) == LUA_TNUMBER) {
      push(L);
    }
    lua_pushvalue(L, key);
    lua_insert(L, -2);
    lua_rawset(L, to);
  }
}

void push_boxed(lua_State *L, int ndim) {
  lua_createtable(L, (int)lua_rawlen(L, -1), 0);
  convert(L, ndim, box);
}

void boxed_write_back(lua_State *L, int index, const Array *words, Stream *stream) {
  lua_newtable(L);
  table_write_back(L, -1, words, stream);
  lua_pushvalue(L, index);
  convert(L, words->ndim, unbox);
  lua_pop(L, 2);
}
