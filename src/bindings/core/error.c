#include "bindings/core/error.h"

#include "bindings/core/caller.h"
#include "bindings/core/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The message is copied before anything can run a finalizer, which might overwrite it. */
_Noreturn void raise_failure(lua_State *L) {
  CallerLine caller;
  if (!lua_checkstack(L, 4)) lua_settop(L, 0);
  State *state = find_state(L);
  if (state) consume_interrupt(state);
  find_caller_line(L, state, &caller);
  if (caller.line) failure_set("%s:%d: %s", caller.source, caller.line, failure_text());
  lua_pushstring(L, failure_text());
  lua_error(L);
  __builtin_unreachable();
}

const char *article_for(const char *noun) { return *noun && strchr("aeio", *noun) ? "an" : "a"; }

static void describe_number(lua_State *L, int index, char *text, size_t size) {
  lua_Number number = lua_tonumber(L, index);
  if (lua_isinteger(L, index)) {
    snprintf(text, size, "%lld", (long long)lua_tointeger(L, index));
    return;
  }
  if (number != number) {
    snprintf(text, size, "nan");
    return;
  }
  /* Fourteen digits may hide the very thing that is wrong, as in 3.0000000000000004. */
  snprintf(text, size, "%.14g", number);
  if (strtod(text, NULL) != number) snprintf(text, size, "%.17g", number);
}

Description describe_value(lua_State *L, int index) {
  enum { SHOWN = 40 };
  Description result;
  char *text = result.text;
  size_t size = sizeof result.text;
  const Object *object = test_any_object(L, index);
  const char *noun = object ? object->class->name : luaL_typename(L, index);
  switch (lua_type(L, index)) {
  case LUA_TNONE: snprintf(text, size, "nothing"); break;
  case LUA_TNIL: snprintf(text, size, "nil"); break;
  case LUA_TBOOLEAN: snprintf(text, size, "%s", lua_toboolean(L, index) ? "true" : "false"); break;
  case LUA_TNUMBER: describe_number(L, index, text, size); break;
  case LUA_TSTRING:
    snprintf(text, size, "the string \"%.*s%s\"", SHOWN, lua_tostring(L, index),
             lua_rawlen(L, index) > SHOWN ? "..." : "");
    break;
  default:
    if (object && object->closed_by_scope)
      snprintf(text, size, "an array that has been freed by cuda.scope (cuda.keep prevents that)");
    else if (strcmp(noun, "complex") == 0)
      snprintf(text, size, "a complex number");
    else
      snprintf(text, size, "%s %s", object && object->closed ? "a freed" : article_for(noun), noun);
  }
  return result;
}
