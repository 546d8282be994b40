#include "bindings/core/state.h"

#include "base/memory.h"
#include "bindings/core/error.h"
#include "bindings/core/resource.h"

static const char state_key;

/* The stock interpreter answers Ctrl-C with a hook that fires at the very next event. */
static bool has_interrupt_hook(lua_State *main) {
  const int events = LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT;
  return (lua_gethookmask(main) & events) == events && lua_gethookcount(main) == 1;
}

static bool is_interrupted(void *data) {
  State *state = data;
  bool interrupted = has_interrupt_hook(state->main);
  state->interrupted = interrupted;
  return interrupted;
}

void consume_interrupt(State *state) {
  if (state->interrupted && has_interrupt_hook(state->main)) lua_sethook(state->main, NULL, 0, 0);
  state->interrupted = false;
}

/* Lua finalizes in reverse order of making, so any object that is still open here never will be
   finalized. */
static int close_state(lua_State *L) {
  State *state = lua_touserdata(L, lua_upvalueindex(1));
  if (state->closed) return 0;
  state->closed = true;
  close_lost_bodies(state);
  runtime_close(&state->runtime, state->open_objects > 0);
  mem_free(state->library_root);
  state->library_root = NULL;
  state->library_root_length = 0;
  return 0;
}

State *find_state(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  State *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
}

State *open_state(lua_State *L) {
  if (find_state(L)) return get_state(L);
  State *state = lua_newuserdatauv(L, sizeof *state, 0);
  *state = (State){.runtime = {.interrupted = is_interrupted, .interrupt_data = state}};
  lua_createtable(L, 0, 1);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, close_state, 1);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  state->main = lua_tothread(L, -1);
  lua_pop(L, 1);
  check_status(L, runtime_init(&state->runtime));
  lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
  return state;
}

State *check_state(lua_State *L, State *state) {
  if (!state) raise_error(L, "cudalua has not been loaded in this Lua state");
  if (state->closed) raise_error(L, "cudalua has been closed with its Lua state");
  return state;
}

State *get_state(lua_State *L) { return check_state(L, find_state(L)); }

Context *check_context_slowly(lua_State *L, State *state) {
  Context *context = NULL;
  check_status(L, runtime_context(&check_state(L, state)->runtime, &context));
  return context;
}
