#include "bindings/core/caller.h"

#include <string.h>

_Static_assert(sizeof(((lua_Debug *)0)->short_src) >= CALLER_SOURCE_SIZE,
               "LUA_IDSIZE is too small");

static bool is_library(const State *state, const lua_Debug *frame) {
  return state && state->library_root && frame->srclen >= state->library_root_length &&
         memcmp(frame->source, state->library_root, state->library_root_length) == 0;
}

HOT void find_caller_line(lua_State *L, const State *state, CallerLine *caller) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0 || is_library(state, &frame)) continue;
    memcpy(caller->source, frame.short_src, CALLER_SOURCE_SIZE);
    caller->source[CALLER_SOURCE_SIZE - 1] = '\0';
    caller->line = frame.currentline;
    return;
  }
  caller->source[0] = '\0';
  caller->line = 0;
}
