#include "hooks.h"

#include "bindings/core/options.h"
#include "runtime/checked/checked_launch.h"
#include "runtime/module/module_internal.h"
#include "runtime/vendor/nccl.h"

#include <stdio.h>
#include <string.h>

/* The emulator's lock guards this. */
static struct {
  char name[64]; /* empty for any call */
  long countdown;
  CUresult result;
  bool sticky;
  const char *failed;
} injection;

static CUresult inject(const char *name, CUcontext context) {
  bool counts = injection.countdown && (!injection.name[0] || strcmp(injection.name, name) == 0);
  if (!counts || --injection.countdown > 0) return CUDA_SUCCESS;
  injection.failed = name;
  if (injection.sticky && context) context->sticky = injection.result;
  return injection.result;
}

void emulator_fail(const char *name, long nth, CUresult result, bool sticky) {
  machine_lock();
  machine.intercept = inject;
  snprintf(injection.name, sizeof injection.name, "%s", name ? name : "");
  injection.countdown = nth;
  injection.result = result;
  injection.sticky = sticky;
  injection.failed = NULL;
  machine_unlock();
}

const char *emulator_failed_call(void) {
  machine_lock();
  const char *name = injection.failed;
  machine_unlock();
  return name;
}

Census emulator_census(void) {
  machine_lock();
  Census census = machine.census;
  machine_unlock();
  return census;
}

static CUresult result_named(lua_State *L, const char *wanted) {
  for (CUresult result = CUDA_ERROR_INVALID_VALUE; result <= CUDA_ERROR_UNKNOWN; result++) {
    const char *name;
    if (emu_cuGetErrorName(result, &name) == CUDA_SUCCESS && strcmp(name, wanted) == 0)
      return result;
  }
  raise_error(L, "fail_driver_call: the emulator has no error %s", wanted);
}

static const char *option_string(lua_State *L, const char *key, const char *absent) {
  return push_option(L, 2, key) ? luaL_checkstring(L, -1) : absent;
}

/* hooks.fail_driver_call(nth [, {call = "cuMemAlloc", result = "CUDA_ERROR_...", sticky = true}])
 */
static int fail_driver_call(lua_State *L) {
  static const char *const keys[] = {"call", "result", "sticky", NULL};
  const char *what = "fail_driver_call";
  lua_settop(L, 2);
  check_options(L, 2, what, keys);
  emulator_fail(option_string(L, "call", NULL), (long)luaL_checkinteger(L, 1),
                result_named(L, option_string(L, "result", "CUDA_ERROR_UNKNOWN")),
                option_boolean(L, 2, what, "sticky", false));
  return 0;
}

/* hooks.set_emulator_memory(bytes), for each device */
static int set_emulator_memory(lua_State *L) {
  size_t bytes = (size_t)luaL_checkinteger(L, 1);
  machine_lock();
  machine.memory = bytes;
  machine_unlock();
  return 0;
}

/* hooks.make_integrated() makes the state treat its current device as an integrated GPU */
static int make_integrated(lua_State *L) {
  State *state = get_state(L);
  int id = check_context(L, state)->device->id;
  state->runtime.devices[id].integrated = true;
  return 0;
}

/* hooks.set_capability(id, 61) makes the state treat a device as sm_61 */
static int set_capability(lua_State *L) {
  Runtime *runtime = &get_state(L)->runtime;
  check_status(L, runtime_start(runtime));
  Device *device = &runtime->devices[luaL_checkinteger(L, 1)];
  device->major = (int)luaL_checkinteger(L, 2) / 10;
  device->minor = (int)luaL_checkinteger(L, 2) % 10;
  return 0;
}

/* hooks.start_blocks_backwards(), for the whole process */
static int start_blocks_backwards(lua_State *L) {
  (void)L;
  machine_lock();
  machine.backwards = true;
  machine_unlock();
  return 0;
}

/* Adds what hooks.compile_all gives of one module to the list on top. */
static void compile_again(lua_State *L, const Module *module, int arch) {
  Unit *unit = NULL;
  check_status(L, build_unit(module->source, &(BuildSetup){.target = {.arch = arch}},
                             &module->parts->request, &unit));
  lua_newtable(L);
  lua_pushstring(L, unit->binary ? unit->ptx : NULL);
  lua_setfield(L, -2, "ptx");
  lua_pushstring(L, unit->log);
  lua_setfield(L, -2, "log");
  unit_free(unit);
  for (size_t i = 0; i < module->source->file_count; i++) {
    lua_pushstring(L, module->source->files[i].name);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* hooks.compile_all(61) compiles each live module as for a GPU of sm_61. For each it gives a list
   of its files' names, with the `log` and, if a cubin was made, the `ptx`. */
static int compile_all(lua_State *L) {
  int arch = (int)luaL_checkinteger(L, 1);
  Module *newest = NULL;
  SourceSpec empty = builtin_source("", false);
  check_status(L, module_open(&get_state(L)->runtime, &empty, &newest));
  lua_newtable(L);
  for (const Module *module = newest->next; module; module = module->next)
    compile_again(L, module, arch);
  module_release(newest);
  return 1;
}

/* hooks.pool_bytes() -> what the current pool holds, used or cached, of all kinds of memory */
static int pool_bytes(lua_State *L) {
  const Pool *pool = &check_context(L, get_state(L))->pool;
  size_t bytes = pool->used + pool->cached + pool->pinned_used + pool->pinned_cached;
  lua_pushinteger(L, (lua_Integer)bytes);
  return 1;
}

static void set_count(lua_State *L, const char *key, lua_Integer count) {
  lua_pushinteger(L, count);
  lua_setfield(L, -2, key);
}

/* hooks.driver_resources() -> what is alive in the emulator, across the process */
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

/* hooks.driver_calls() -> how many calls the emulator has had */
static int driver_calls(lua_State *L) {
  lua_pushinteger(L, emulator_census().calls);
  return 1;
}

/* hooks.emulate_guards(wanted), for the whole process */
static int emulate_guards(lua_State *L) {
  luaL_checktype(L, 1, LUA_TBOOLEAN);
  check_emulate_guards(lua_toboolean(L, 1));
  return 0;
}

/* hooks.emulate_nccl(wanted): lets the emulator call NCCL, which must then be the stand-in */
static int emulate_nccl(lua_State *L) {
  nccl_emulate(lua_toboolean(L, 1));
  return 0;
}

int luaopen_hooks(lua_State *L) {
  static const luaL_Reg functions[] = {{"fail_driver_call", fail_driver_call},
                                       {"set_emulator_memory", set_emulator_memory},
                                       {"driver_resources", driver_resources},
                                       {"driver_calls", driver_calls},
                                       {"emulate_guards", emulate_guards},
                                       {"emulate_nccl", emulate_nccl},
                                       {"make_integrated", make_integrated},
                                       {"set_capability", set_capability},
                                       {"start_blocks_backwards", start_blocks_backwards},
                                       {"compile_all", compile_all},
                                       {"pool_bytes", pool_bytes},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
