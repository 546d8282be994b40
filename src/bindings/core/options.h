/* Reading numbers and option tables strictly. `function_name` starts each message ("cuda.stream").
   Tables are read raw, so no metamethod runs in the middle of a call. */
#ifndef CUDALUA_BINDINGS_CORE_OPTIONS_H
#define CUDALUA_BINDINGS_CORE_OPTIONS_H

#include "bindings/core/error.h"

/* True for a number with an integer value: 2.0, but not 2.5 or "2". */
bool to_integer(lua_State *L, int index, lua_Integer *value);

/* The value must be an integer from `low` to `high`; `name` says which value it is. */
lua_Integer check_integer(lua_State *L, int index, const char *function_name, const char *name,
                          lua_Integer low, lua_Integer high);

/* False for none or nil. Otherwise it must be a table with no key outside the NULL-ended list. */
bool check_options(lua_State *L, int index, const char *function_name, const char *const keys[]);

/* The same check. It gives a bit for each key that is there, so that the others need no lookup. */
unsigned given_options(lua_State *L, int index, const char *function_name,
                       const char *const keys[]);

/* Pushes the option and gives true; gives false, pushing nothing, if it or the table is absent. */
bool push_option(lua_State *L, int index, const char *key);

/* These give `absent` if the option is not there. */
bool option_boolean(lua_State *L, int index, const char *function_name, const char *key,
                    bool absent);
lua_Integer option_integer(lua_State *L, int index, const char *function_name, const char *key,
                           lua_Integer low, lua_Integer high, lua_Integer absent);
int option_choice(lua_State *L, int index, const char *function_name, const char *key,
                  const char *const choices[], int absent);

#endif
