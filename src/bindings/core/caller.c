#include "bindings/core/caller.h"

#include <string.h>

_Static_assert(sizeof(((lua_Debug *)0)->short_src) >= SITE_SOURCE_SIZE, "LUA_IDSIZE is too small");

static bool is_library(const State *state, const lua_Debug *frame) {
  return state && state->library_root && frame->srclen >= state->library_root_length &&
         memcmp(frame->source, state->library_root, state->library_root_length) == 0;
}

int search_site(lua_State *L, const State *state, Site *site) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0 || is_library(state, &frame)) continue;
    memcpy(site->source, frame.short_src, SITE_SOURCE_SIZE);
    site->source[SITE_SOURCE_SIZE - 1] = '\0';
    site->line = frame.currentline;
    return level;
  }
  site->source[0] = '\0';
  site->line = 0;
  return 0;
}

void find_site_slowly(lua_State *L, State *state, Site *site) {
  KnownSites *known = &state->known_sites;
  if (search_site(L, state, site) != 1 || !known->functions || !lua_checkstack(L, 2)) return;
  size_t i = known_site_index(calling_frame(L));
  known->entries[i] = (KnownSite){calling_frame(L)->place, *site};
  lua_Debug frame;
  lua_getstack(L, 1, &frame);
  lua_rawgeti(L, LUA_REGISTRYINDEX, known->table);
  lua_getinfo(L, "f", &frame);
  lua_rawseti(L, -2, (lua_Integer)i + 1);
  lua_pop(L, 1);
}

void open_sites(lua_State *L, State *state) {
  lua_createtable(L, KNOWN_SITES, 0);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  state->known_sites.table = luaL_ref(L, LUA_REGISTRYINDEX);
}
