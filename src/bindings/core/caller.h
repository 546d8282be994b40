/* The user's line, for errors and for the history of launches. */
#ifndef CUDALUA_BINDINGS_CORE_CALLER_H
#define CUDALUA_BINDINGS_CORE_CALLER_H

#include "bindings/core/call_slots.h"
#include "bindings/core/state.h"

/* The nearest calling line that is not in C or in the library's own Lua files. `state` may be NULL.
   It gives the line's level in the stack, and needs no room there. */
int search_site(lua_State *L, const State *state, Site *site);

/* Makes find_site remember what it finds, where Lua's calls and tables can be read directly. */
void open_sites(lua_State *L, State *state);

static inline size_t known_site_index(const CallHead *frame) {
  return (uintptr_t)frame->place / sizeof(uint32_t) % KNOWN_SITES;
}

/* search_site, for calls that repeat. It runs no finalizer. */
COLD void find_site_slowly(lua_State *L, State *state, Site *site);
static inline void find_site(lua_State *L, State *state, Site *site) {
  const KnownSites *known = &state->known_sites;
  if (known->functions) {
    const CallHead *frame = calling_frame(L);
    size_t i = known_site_index(frame);
    if (known->entries[i].place == frame->place &&
        known->functions[i].tag == SLOT_OF_LUA_FUNCTION &&
        frame->function->tag == SLOT_OF_LUA_FUNCTION &&
        known->functions[i].object == frame->function->object) {
      *site = known->entries[i].site;
      return;
    }
  }
  find_site_slowly(L, state, site);
}

#endif
