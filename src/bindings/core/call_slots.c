#include "bindings/core/call_slots.h"

#include <lauxlib.h>
#include <stdint.h>

enum { PROBE_BYTES = 24, PROBE_VALUES = 2, NEAR_BYTES = 64 };

atomic_bool call_slots_are_known;

/* What two calls from one Lua function saw. */
typedef struct Probe {
  int agreed;
  uintptr_t places[2];
} Probe;

/* No pointer is followed before the API has vouched for what holds it. */
static bool frames_agree(lua_State *L) {
  lua_Debug own, caller;
  if (!lua_getstack(L, 0, &own) || !lua_getstack(L, 1, &caller)) return false;
  if ((const void *)((const ThreadHead *)L)->call != own.i_ci ||
      (const void *)calling_frame(L) != caller.i_ci || call_slot_count(L) != lua_gettop(L))
    return false;
  lua_getinfo(L, "f", &caller);
  const ValueSlot *function = calling_frame(L)->function;
  return function->tag == SLOT_OF_LUA_FUNCTION && function->object == lua_topointer(L, -1);
}

static bool values_agree(lua_State *L) {
  const ValueSlot *slot = call_slot(L, 1);
  return slot[0].tag == SLOT_OF_INTEGER && slot[0].integer == -7 && slot[1].tag == SLOT_OF_FLOAT &&
         slot[1].number == 0.1 && slot_userdata(&slot[2], PROBE_BYTES, 0) == lua_touserdata(L, 3) &&
         slot_userdata(&slot[3], PROBE_BYTES, PROBE_VALUES) == lua_touserdata(L, 4);
}

static int look(lua_State *L) {
  Probe *probe = lua_touserdata(L, lua_upvalueindex(1));
  lua_pushinteger(L, -7);
  lua_pushnumber(L, 0.1);
  lua_newuserdatauv(L, PROBE_BYTES, 0);
  lua_newuserdatauv(L, PROBE_BYTES, PROBE_VALUES);
  if (probe->agreed < 2 && frames_agree(L) && values_agree(L))
    probe->places[probe->agreed++] = (uintptr_t)calling_frame(L)->place;
  return 0;
}

void probe_call_slots(lua_State *L) {
  if (can_read_calls()) return;
  Probe *probe = lua_newuserdatauv(L, sizeof *probe, 0); /* a hook may keep hold of `look` */
  *probe = (Probe){0};
  if (luaL_loadstring(L, "local look = ... look() look()") != LUA_OK) lua_error(L);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, look, 1);
  lua_call(L, 1, 0);
  uintptr_t distance = probe->places[1] - probe->places[0];
  if (probe->agreed == 2 && distance > 0 && distance < NEAR_BYTES) call_slots_are_known = true;
  lua_pop(L, 1);
}
