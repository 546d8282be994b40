/* Hooks for the specs, most of them into the emulator. They are in `cudalua.core` only. */
#include "emulator/emulator.h"
#include "lua/call_slots.h"
#include "lua/core.h"
#include "lua/options.h"

#include <limits.h>

static const char *option_string(lua_State *L, const char *key, const char *absent) {
  if (!push_option(L, 2, key)) return absent;
  if (lua_type(L, -1) != LUA_TSTRING)
    raise_error(L, "fail_driver_call: %s must be a string, got %s", key,
                describe_value(L, -1).text);
  return lua_tostring(L, -1);
}

/* core.fail_driver_call(nth [, {call = "cuMemAlloc", result = "CUDA_ERROR_...", sticky = true}]) */
static int fail_driver_call(lua_State *L) {
  static const char *const keys[] = {"call", "result", "sticky", NULL};
  const char *what = "fail_driver_call";
  lua_settop(L, 2);
  lua_Integer nth = check_integer(L, 1, what, "nth", 0, LONG_MAX);
  check_options(L, 2, what, keys);
  const char *call = option_string(L, "call", NULL);
  const char *name = option_string(L, "result", "CUDA_ERROR_UNKNOWN");
  CUresult result = emulator_result_named(name);
  if (result == CUDA_SUCCESS) raise_error(L, "%s: the emulator has no error %s", what, name);
  emulator_fail(call, (long)nth, result, option_boolean(L, 2, what, "sticky", false));
  return 0;
}

/* core.set_emulator_memory(bytes) */
static int set_emulator_memory(lua_State *L) {
  emulator_set_memory((size_t)check_integer(L, 1, "set_emulator_memory", "bytes", 0, 1LL << 40));
  return 0;
}

static void set_count(lua_State *L, const char *key, lua_Integer count) {
  lua_pushinteger(L, count);
  lua_setfield(L, -2, key);
}

/* core.driver_resources() -> what is alive in the emulator, across the process */
static int driver_resources(lua_State *L) {
  static const char *const names[RESOURCE_KINDS] = {
      "contexts", "allocations", "streams", "events", "modules", "graphs", "arrays", "textures"};
  Census census = emulator_census();
  lua_newtable(L);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) set_count(L, names[kind], census.live[kind]);
  set_count(L, "bytes", (lua_Integer)census.bytes);
  set_count(L, "leaked", census.leaked);
  return 1;
}

/* core.driver_calls() -> how many calls the emulator has had */
static int driver_calls(lua_State *L) {
  lua_pushinteger(L, emulator_census().calls);
  return 1;
}

/* core.reads_calls() -> whether the probe of Lua's stack has passed */
static int reads_calls(lua_State *L) {
  lua_pushboolean(L, can_read_calls());
  return 1;
}

void open_testing(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fail_driver_call", fail_driver_call}, {"set_emulator_memory", set_emulator_memory},
      {"driver_resources", driver_resources}, {"driver_calls", driver_calls},
      {"reads_calls", reads_calls},           {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
