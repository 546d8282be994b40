/* The emulator's search for races and for reads of memory that nothing wrote. */
#include "bindings/core/deferred.h"
#include "bindings/core/open.h"
#include "bindings/core/tables.h"
#include "runtime/device/context.h"

static void set_index(lua_State *L, const char *key, const uint32_t index[3]) {
  lua_createtable(L, 3, 0);
  for (int axis = 0; axis < 3; axis++) {
    lua_pushinteger(L, index[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, key);
}

static void set_access(lua_State *L, const char *key, const HazardAccess *access) {
  lua_newtable(L);
  set_string(L, "file", access->file);
  set_integer(L, "line", access->line);
  set_boolean(L, "writes", access->writes);
  set_boolean(L, "atomic", access->atomic);
  set_index(L, "block", access->block);
  set_index(L, "thread", access->thread);
  lua_setfield(L, -2, key);
}

static void push_hazard(lua_State *L, const Hazard *hazard) {
  static const char *const spaces[] = {"global", "shared", "local"};
  lua_newtable(L);
  set_string(L, "kind", hazard->is_race ? "race" : "unwritten");
  set_string(L, "space", spaces[hazard->space]);
  set_string(L, "kernel", hazard->kernel);
  set_string(L, "name", hazard->name);
  set_integer(L, "offset", (lua_Integer)hazard->offset);
  if (hazard->element_size)
    set_integer(L, "index", (lua_Integer)(hazard->offset / hazard->element_size));
  set_integer(L, "count", (lua_Integer)hazard->count);
  set_access(L, "access", &hazard->access);
  if (hazard->is_race) set_access(L, "other", &hazard->other);
}

/* core.find_hazards(fn) -> the hazards of the kernels that fn launches. On a GPU it gives nil, and
   does not call fn. */
static int find_hazards(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  State *state = get_state(L);
  const Driver *driver = check_context(L, state)->driver;
  if (!driver->emulated) {
    lua_pushnil(L);
    return 1;
  }
  queue_deferred(L, state);
  HazardList *list = lua_newuserdatauv(L, sizeof *list, 0);
  list->count = 0;
  lua_pushvalue(L, 1);
  driver->collect_hazards(list);
  int result = lua_pcall(L, 0, 0, 0);
  driver->collect_hazards(NULL);
  if (result != LUA_OK) return lua_error(L);
  check_status(L, context_synchronize(check_context(L, state)));
  lua_createtable(L, list->count, 0);
  for (int i = 0; i < list->count; i++) {
    push_hazard(L, &list->items[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

void open_hazards(lua_State *L) {
  lua_pushcfunction(L, find_hazards);
  lua_setfield(L, -2, "find_hazards");
}
