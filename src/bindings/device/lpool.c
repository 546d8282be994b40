/* cuda.memory and cuda.trim. */
#include "base/text.h"
#include "bindings/core/deferred.h"
#include "bindings/core/open.h"
#include "runtime/vendor/handles.h"

#include <string.h>

static const char *const figures[] = {"used", "cached", "peak", "free", "total", "plans", "limit"};

static int report_tostring(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (size_t i = 0; i < COUNT_OF(figures); i++) {
    bool present = lua_getfield(L, 1, figures[i]) == LUA_TNUMBER;
    size_t bytes = (size_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (!present || (!bytes && !strcmp(figures[i], "plans"))) continue;
    lua_pushfstring(L, "%s%s %s", i ? ", " : "", figures[i], size_text(bytes).text);
    luaL_addvalue(&text);
  }
  luaL_pushresult(&text);
  return 1;
}

/* cuda.memory() -> {used, cached, peak, free, total, plans, limit} */
static int memory(lua_State *L) {
  State *state = get_state(L);
  Context *context = check_context(L, state);
  queue_deferred(L, state);
  const Pool *pool = &context->pool;
  size_t values[] = {pool->used,
                     pool->cached,
                     pool->peak,
                     0,
                     0,
                     handles_bytes(context),
                     state->runtime.settings.memory_limit};
  check_status(L, DRIVER_CALL(context, cuMemGetInfo, &values[3], &values[4]));
  size_t count = COUNT_OF(figures) - !values[6];
  lua_createtable(L, 0, (int)count);
  for (size_t i = 0; i < count; i++) {
    lua_pushinteger(L, (lua_Integer)values[i]);
    lua_setfield(L, -2, figures[i]);
  }
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, report_tostring);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
  return 1;
}

/* cuda.trim() */
static int trim(lua_State *L) {
  State *state = get_state(L);
  queue_deferred(L, state);
  for (Context *context = state->runtime.contexts; context; context = context->next) {
    handles_trim(context);
    check_status(L, pool_trim(context));
  }
  return 0;
}

/* core.collection_seconds() -> the time spent in collections that array allocations started */
static int collection_seconds(lua_State *L) {
  lua_pushnumber(L, get_state(L)->pacing.seconds);
  return 1;
}

/* core.reset_peak() */
static int reset_peak(lua_State *L) {
  Pool *pool = &check_context(L, get_state(L))->pool;
  pool->peak = pool->used;
  return 0;
}

void open_memory(lua_State *L) {
  static const luaL_Reg functions[] = {{"memory", memory},
                                       {"trim", trim},
                                       {"collection_seconds", collection_seconds},
                                       {"reset_peak", reset_peak},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
