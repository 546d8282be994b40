/* The functions that cuda.info gets its data from. */
#ifndef CUDALUA_BINDINGS_DEVICE_LINFO_H
#define CUDALUA_BINDINGS_DEVICE_LINFO_H

#include <lua.h>

/* Adds `libraries` and `cache_usage` to the table on top of the stack. */
void open_info(lua_State *L);

#endif
