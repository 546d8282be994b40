/* Skips the checks of a Lua function that is called again with the same kind of array. */
#ifndef CUDALUA_BINDINGS_ARRAY_SHORTCUT_H
#define CUDALUA_BINDINGS_ARRAY_SHORTCUT_H

#include <lua.h>

/* shortcut(fn) -> a function that gives fn's first result. Given one array and nothing else, fn may
   give a second: `work(result, array)`, which fills a new result. Calls then go straight to `work`
   for as long as their array is packed, and has that dtype and shape. */
int make_shortcut(lua_State *L);

#endif
