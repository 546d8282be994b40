/* The cache of compiled specializations. Operators, the array library, plots and kernels in Lua all
   wrap the function that compiles theirs in one. */
#ifndef CUDALUA_BINDINGS_CORE_MEMOIZE_H
#define CUDALUA_BINDINGS_CORE_MEMOIZE_H

#include <lua.h>

/* Replaces the function on top with one that calls it once for each list of arguments, and keeps
   its result. Errors are not kept. Unless `most` is 0, a result is dropped some time after `most`
   others have been used since. */
void memoize(lua_State *L, lua_Integer most);

#endif
