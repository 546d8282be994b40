/* What the specs can do to the library's inside. None of this is in the module that is installed.
 */
#ifndef CUDALUA_SPEC_HOOKS_H
#define CUDALUA_SPEC_HOOKS_H

#include "emulator/api/shared_state.h"

#include <lua.h>

/* Makes the emulator's `nth` call from now (from 1) give `result`, counting only calls of `name`
   ("cuMemAlloc") unless that is NULL; 0 cancels. A call that releases something still releases
   it. A `sticky` failure also ruins the current context, as a kernel's fault does on a GPU. */
void emulator_fail(const char *name, long nth, CUresult result, bool sticky);

/* The call that emulator_fail last made fail; NULL until it has happened. */
const char *emulator_failed_call(void);

Census emulator_census(void);

/* The Lua module spec.hooks. */
int luaopen_hooks(lua_State *L);

#endif
