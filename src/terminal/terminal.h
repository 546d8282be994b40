#ifndef CUDALUA_TERMINAL_TERMINAL_H
#define CUDALUA_TERMINAL_TERMINAL_H

#include <lua.h>

__attribute__((visibility("default"))) int luaopen_cudalua_terminal(lua_State *L);

#endif
