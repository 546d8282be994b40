/* Raising errors at the user's line. */
#ifndef CUDALUA_BINDINGS_CORE_ERROR_H
#define CUDALUA_BINDINGS_CORE_ERROR_H

#include "bindings/core/state.h"

/* Raises the failure message. */
COLD _Noreturn void raise_failure(lua_State *L);

/* Takes printf's formats. */
#define raise_error(L, ...) (failure_set(__VA_ARGS__), raise_failure(L))

static inline void check_status(lua_State *L, Status status) {
  if (status != OK) raise_failure(L);
}

/* The same, with the function's name before the message. */
static inline void check_call(lua_State *L, const char *function_name, Status status) {
  if (status != OK) raise_error(L, "%s: %s", function_name, failure_text());
}

/* Describes a value for an error message: `2.5`, `the string "2"`, `nil`, `a table`, `a stream`. It
 * runs no metamethod and never raises: printf("%s", describe_value(L, 1).text). */
typedef struct Description {
  char text[96];
} Description;
Description describe_value(lua_State *L, int index);

/* "a" or "an", for a class's or a type's name. */
const char *article_for(const char *noun);

#endif
