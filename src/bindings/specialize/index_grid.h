/* Which threads run a kernel that is written in Lua. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_INDEX_GRID_H
#define CUDALUA_BINDINGS_SPECIALIZE_INDEX_GRID_H

#include "bindings/kernel/llaunch.h"
#include "bindings/specialize/specialization.h"

/* Binds the parameters and makes the choice. False, with a form added to the call, where the launch
   needs another translation. */
bool choose_threads(lua_State *L, Call *call, bool run, Extra *parameters, BoundLaunch *bound);

#endif
