/* The settings of `k:with`. */
#include "bindings/array/larray.h"
#include "bindings/core/options.h"
#include "bindings/kernel/compile_options.h"
#include "bindings/kernel/lkernel.h"
#include "bindings/stream/lstream.h"

#include <string.h>

int read_sizes(lua_State *L, const char *function_name, const char *key, lua_Integer low, int most,
               int64_t *sizes) {
  if (!lua_istable(L, -1)) {
    sizes[0] = check_integer(L, -1, function_name, key, low, LUA_MAXINTEGER);
    return 1;
  }
  lua_Unsigned count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count++;
  if (count < 1 || count > (lua_Unsigned)most || count != lua_rawlen(L, -1))
    raise_error(L, "%s: %s needs a number or a list of 1 to %d numbers", function_name, key, most);
  for (int i = 0; i < (int)count; i++) {
    lua_rawgeti(L, -1, i + 1);
    sizes[i] = check_integer(L, -1, function_name, key, low, LUA_MAXINTEGER);
    lua_pop(L, 1);
  }
  return (int)count;
}

static bool read_dimensions(lua_State *L, int index, const char *function_name, const char *key,
                            lua_Integer low, int64_t sizes[3]) {
  if (!push_option(L, index, key)) return false;
  sizes[1] = sizes[2] = 1;
  read_sizes(L, function_name, key, low, 3, sizes);
  lua_pop(L, 1);
  return true;
}

static bool read_extent(lua_State *L, int index, const char *function_name, Extent *extent) {
  if (!push_option(L, index, "extent")) return false;
  if (test_array(L, -1)) {
    const Array *array = check_array(L, -1);
    *extent = (Extent){.ndim = array->ndim ? array->ndim : 1, .shape = {1}};
    memcpy(extent->shape, array->shape, (size_t)array->ndim * sizeof array->shape[0]);
  } else {
    extent->ndim = read_sizes(L, function_name, "extent", 0, EXTENT_MAX_AXES, extent->shape);
  }
  int64_t threads = 1;
  for (int axis = 0; axis < extent->ndim; axis++)
    if (__builtin_mul_overflow(threads, extent->shape[axis], &threads))
      raise_error(L, "%s: the extent is over the limit of 2^63 - 1 threads", function_name);
  lua_pop(L, 1);
  return true;
}

static void read_timeout(lua_State *L, int index, const char *function_name,
                         LaunchSettings *settings) {
  if (!push_option(L, index, "timeout")) return;
  if (lua_type(L, -1) != LUA_TNUMBER || !(lua_tonumber(L, -1) > 0))
    raise_error(L, "%s: timeout needs a positive number of seconds, got %s", function_name,
                describe_value(L, -1).text);
  settings->timeout = lua_tonumber(L, -1);
  lua_pop(L, 1);
}

static void read_name(lua_State *L, int index, const char *function_name,
                      LaunchSettings *settings) {
  if (!push_option(L, index, "name")) return;
  const char *name = check_text(L, -1, function_name, "name");
  if (!*name || strlen(name) >= sizeof settings->name)
    raise_error(L, "%s: name needs 1 to %zu bytes, got %s", function_name,
                sizeof settings->name - 1, describe_value(L, -1).text);
  memcpy(settings->name, name, strlen(name) + 1);
  lua_pop(L, 1);
}

void read_launch_settings(lua_State *L, int index, const char *function_name,
                          LaunchSettings *settings) {
  index = lua_absindex(L, index);
  bool has_grid = read_dimensions(L, index, function_name, "grid", 0, settings->grid);
  bool has_extent = read_extent(L, index, function_name, &settings->extent);
  if (has_grid && has_extent) raise_error(L, "%s: give grid or extent, not both", function_name);
  if (has_grid || has_extent) settings->has_grid = has_grid;
  if (has_grid) settings->extent.ndim = 0;
  settings->has_block |= read_dimensions(L, index, function_name, "block", 1, settings->block);
  lua_Integer shared = option_integer(L, index, function_name, "shared", 0, LUA_MAXINTEGER, -1);
  if (shared >= 0) {
    settings->has_shared = true;
    settings->shared = shared;
  }
  settings->cooperative =
      option_boolean(L, index, function_name, "cooperative", settings->cooperative);
  settings->skips_bounds =
      !option_boolean(L, index, function_name, "bounds", !settings->skips_bounds);
  read_name(L, index, function_name, settings);
  if (push_option(L, index, "checked")) {
    lua_pop(L, 1);
    settings->has_checked = true;
    settings->checked = option_boolean(L, index, function_name, "checked", false);
    if (!settings->checked) settings->timeout = 0;
  }
  read_timeout(L, index, function_name, settings);
  if (settings->timeout > 0 && settings->has_checked && !settings->checked)
    raise_error(L, "%s: only a checked kernel can be stopped, so timeout needs checked = true",
                function_name);
  if (push_option(L, index, "stream")) {
    settings->stream = check_stream(L, -1);
    lua_pop(L, 1);
  }
}
