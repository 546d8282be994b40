/* Which threads run a kernel that is written in Lua. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_INDEX_GRID_H
#define CUDALUA_BINDINGS_SPECIALIZE_INDEX_GRID_H

#include "bindings/kernel/llaunch.h"
#include "bindings/specialize/specialization.h"

/* Sets the limits among the arguments. Where cuda.index decides the launch it also makes the choice
   and sets `explain`; else it sets the extents. It adds to `form` what the launch needs of the
   translation. */
void choose_threads(lua_State *L, const Specialization *self, BoundLaunch *bound, unsigned *form);

#endif
