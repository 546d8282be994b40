#include "bindings/device/linfo.h"

#include "bindings/core/error.h"
#include "bindings/core/tables.h"
#include "bindings/device/lvendor.h"
#include "compiler/cache/cache.h"
#include "compiler/nvrtc/toolkit.h"
#include "driver/driver.h"
#include "runtime/module/module.h"

/* Sets `path` and `version`, or `error`, in the table on top. A version of 0 means unknown. */
static void describe(lua_State *L, Status status, const char *path, int version) {
  if (status == ERR_HOST_MEMORY) raise_failure(L);
  set_string(L, status == OK ? "path" : "error", status == OK ? path : failure_text());
  if (status != OK || !version) return;
  lua_pushfstring(L, "%d.%d", version / 1000, version % 1000 / 10);
  lua_setfield(L, -2, "version");
}

static void describe_driver(lua_State *L) {
  const Driver *driver = NULL;
  int version = 0;
  Status status = driver_forked ? context_usable(NULL) : driver_open_gpu(&driver);
  if (driver && status == OK) status = CONTEXT_FREE_CALL(driver, cuDriverGetVersion, &version);
  describe(L, status, driver_gpu_path(), version);
}

/* Gives NVRTC's version, or 0. NVRTC is described even if no backend can start. */
static int describe_nvrtc(lua_State *L, Runtime *runtime) {
  const Toolchain *toolchain = NULL;
  int version = 0;
  Status status = runtime_start(runtime) == OK ? runtime_toolchain(runtime, &toolchain)
                                               : toolchain_find(false, &toolchain);
  if (status == OK) status = toolchain_version(toolchain, &version);
  describe(L, status, status == OK ? toolchain->library.text : NULL, version);
  if (status == OK && *toolchain->headers.text) set_string(L, "headers", toolchain->headers.text);
  return version;
}

/* core.libraries() -> { driver, nvrtc, nvjitlink }, each { path, version } or { error } */
static int libraries(lua_State *L) {
  Runtime *runtime = &get_state(L)->runtime;
  lua_newtable(L);
  lua_newtable(L);
  describe_driver(L);
  lua_setfield(L, -2, "driver");
  lua_newtable(L);
  int major = describe_nvrtc(L, runtime) / 1000;
  lua_setfield(L, -2, "nvrtc");
  LibraryPath path;
  lua_newtable(L);
  describe(L, library_find("nvJitLink", major, &path), path.text, 0);
  lua_setfield(L, -2, "nvjitlink");
  return 1;
}

/* core.cache_usage() -> { folder, entries, bytes, limit }, or nothing if the cache is off */
static int cache_usage(lua_State *L) {
  const Settings *settings = &get_state(L)->runtime.settings;
  size_t entries = 0, bytes = 0;
  lua_newtable(L);
  if (!settings->cache) return 0;
  cache_measure(settings->cache, &entries, &bytes);
  set_string(L, "folder", settings->cache);
  set_integer(L, "entries", (lua_Integer)entries);
  set_integer(L, "bytes", (lua_Integer)bytes);
  set_integer(L, "limit", CACHE_LIMIT);
  return 1;
}

void open_info(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"libraries", libraries}, {"cache_usage", cache_usage}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  open_vendor(L);
}
