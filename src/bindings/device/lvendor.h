#ifndef CUDALUA_BINDINGS_DEVICE_LVENDOR_H
#define CUDALUA_BINDINGS_DEVICE_LVENDOR_H

#include <lua.h>

/* Adds the table `vendor` to the table on top. */
void open_vendor(lua_State *L);

#endif
