/* Which threads run a kernel that is written in Lua. */
#ifndef CUDALUA_LUA_TRANSLATED_THREADS_H
#define CUDALUA_LUA_TRANSLATED_THREADS_H

#include "lua/launch.h"
#include "lua/translated/variant.h"

/* Binds the parameters and makes the choice. False, with a form added to the call, where the launch
   needs another translation. */
bool choose_threads(lua_State *L, Call *call, bool run, Extra *parameters, BoundLaunch *bound);

#endif
