#include "bindings/core/open.h"

#include "bindings/core/object.h"

static const char core_key;

/* A state has one core, however often it is required: objects hold on to their classes. */
int luaopen_cudalua_core(lua_State *L) {
  /* Arrays come first, because a new object looks for its class in this order. */
  static void (*const parts[])(lua_State *) = {
      open_arrays,          open_support,  open_settings,     open_memory,  open_devices,
      open_streams,         open_textures, open_modules,      open_kernels, open_operations,
      open_specializations, open_files,    open_array_scopes, open_hazards, open_communicators};
  luaL_checkversion(L);
  open_state(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &core_key) == LUA_TTABLE) return 1;
  lua_newtable(L);
  for (size_t i = 0; i < COUNT_OF(parts); i++) parts[i](L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &core_key);
  return 1;
}
