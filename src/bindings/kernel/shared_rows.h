/* Tables that reach a kernel by two ways at once, as a nested list and one of its rows do. */
#ifndef CUDALUA_BINDINGS_KERNEL_SHARED_ROWS_H
#define CUDALUA_BINDINGS_KERNEL_SHARED_ROWS_H

#include "bindings/kernel/temporaries.h"

/* Once the temporary arrays are made, and if a table may be written: gives a row that is also
   passed by itself a view of the whole list's array. For a kernel in Lua, it raises where a written
   table would still have two copies. */
void share_rows(lua_State *L, const Temporaries *temporaries);

#endif
