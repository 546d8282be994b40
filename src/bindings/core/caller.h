/* The user's line, for errors and for the list of recent launches. */
#ifndef CUDALUA_BINDINGS_CORE_CALLER_H
#define CUDALUA_BINDINGS_CORE_CALLER_H

#include "bindings/core/state.h"

/* The nearest calling line that is not in C or in the library's own Lua files. `state` may be NULL.
   It needs no room on the stack, and runs no finalizer. */
void find_caller_line(lua_State *L, const State *state, CallerLine *caller);

#endif
