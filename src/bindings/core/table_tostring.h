/* Plain tables that print as their content, for people at the stock interpreter's prompt. */
#ifndef CUDALUA_BINDINGS_CORE_TABLE_TOSTRING_H
#define CUDALUA_BINDINGS_CORE_TABLE_TOSTRING_H

#include <lua.h>

/* Makes the table on top print as `{2, 3}` or `{block = 256, shared = 0}`. */
void make_printable(lua_State *L);

#endif
