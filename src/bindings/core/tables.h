/* Making and filling Lua tables. */
#ifndef CUDALUA_BINDINGS_CORE_TABLES_H
#define CUDALUA_BINDINGS_CORE_TABLES_H

#include <lua.h>
#include <stdbool.h>

/* These set a field of the table on top. */
void set_integer(lua_State *L, const char *key, lua_Integer value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_string(lua_State *L, const char *key, const char *value); /* nil for NULL */

/* Pushes the table that the registry has at `key`. On first need it is made, with this __mode. */
void push_weak_table(lua_State *L, const void *key, const char *mode);

#endif
