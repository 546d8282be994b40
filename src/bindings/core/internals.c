/* What the library's own Lua files need in order to behave like its C functions. */
#include "base/clock.h"
#include "base/memory.h"
#include "bindings/core/hints.h"
#include "bindings/core/histogram_edges.h"
#include "bindings/core/memoize.h"
#include "bindings/core/object.h"
#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "bindings/core/scope.h"
#include "bindings/core/warning.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* core.raise(message) raises at the user's line */
static int support_raise(lua_State *L) { raise_error(L, "%s", luaL_checkstring(L, 1)); }

/* core.warn(subject, message) warns at the user's line, once for each line and subject */
static int support_warn(lua_State *L) {
  const char *subject = luaL_checkstring(L, 1);
  failure_set("%s", luaL_checkstring(L, 2));
  give_warning(L, get_state(L), subject);
  return 0;
}

/* core.check_options(what, options, keys) -> options, or an empty table for nil */
static int support_check_options(lua_State *L) {
  enum { MAX_KEYS = 32 };
  const char *keys[MAX_KEYS + 1];
  const char *function_name = luaL_checkstring(L, 1);
  luaL_checktype(L, 3, LUA_TTABLE);
  int count = 0;
  for (; count < MAX_KEYS && lua_rawgeti(L, 3, count + 1) == LUA_TSTRING; lua_pop(L, 1))
    keys[count++] = lua_tostring(L, -1);
  keys[count] = NULL;
  if (check_options(L, 2, function_name, keys))
    lua_pushvalue(L, 2);
  else
    lua_newtable(L);
  return 1;
}

/* core.describe(value) -> what came, for a message */
static int support_describe(lua_State *L) {
  lua_pushstring(L, describe_value(L, 1).text);
  return 1;
}

/* core.class_of(value) -> "array", "kernel", ..., or nil for a value that is not ours */
static int support_class_of(lua_State *L) {
  const Object *object = test_any_object(L, 1);
  lua_pushstring(L, object ? object->class->name : NULL);
  return 1;
}

/* core.classes() -> { [metatable] = { name =, methods =, properties = } }, for help */
static int support_classes(lua_State *L) {
  push_classes(L);
  return 1;
}

/* core.clock() -> seconds on a monotonic clock */
static int support_clock(lua_State *L) {
  lua_pushnumber(L, clock_seconds());
  return 1;
}

/* core.terminal_size([descriptor]) -> columns, rows; nil if it (stdout) is not a terminal */
static int support_terminal_size(lua_State *L) {
  enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24 };
  struct winsize size = {0};
  if (ioctl((int)luaL_optinteger(L, 1, STDOUT_FILENO), TIOCGWINSZ, &size) != 0) {
    lua_pushnil(L);
    return 1;
  }
  lua_pushinteger(L, size.ws_col ? size.ws_col : USUAL_COLUMNS);
  lua_pushinteger(L, size.ws_row ? size.ws_row : USUAL_ROWS);
  return 2;
}

/* core.set_library_root(prefix): errors never point into chunks whose names start with it */
static int support_set_library_root(lua_State *L) {
  State *state = get_state(L);
  size_t length;
  const char *prefix = luaL_checklstring(L, 1, &length);
  char *copy = mem_strndup(prefix, length);
  if (!copy) raise_failure(L);
  mem_free(state->library_root);
  state->library_root = copy;
  state->library_root_length = length;
  return 0;
}

/* core.memoize(fn [, most]) -> function */
static int support_memoize(lua_State *L) {
  lua_Integer most = luaL_optinteger(L, 2, 0);
  lua_settop(L, 1);
  memoize(L, most);
  return 1;
}

/* core.hint(owner, name, fields) -> the end of a message about a name that `fields` lacks */
static int support_hint(lua_State *L) {
  const char *owner = luaL_checkstring(L, 1), *name = luaL_checkstring(L, 2);
  luaL_checktype(L, 3, LUA_TTABLE);
  lua_settop(L, 3);
  failure_set("%s", "");
  append_hint(L, owner, name, 1);
  lua_pushstring(L, failure_text());
  return 1;
}

void open_support(lua_State *L) {
  static const luaL_Reg functions[] = {{"raise", support_raise},
                                       {"warn", support_warn},
                                       {"check_options", support_check_options},
                                       {"describe", support_describe},
                                       {"hint", support_hint},
                                       {"class_of", support_class_of},
                                       {"classes", support_classes},
                                       {"clock", support_clock},
                                       {"memoize", support_memoize},
                                       {"terminal_size", support_terminal_size},
                                       {"set_library_root", support_set_library_root},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  open_scopes(L);
  open_histogram_edges(L);
#ifdef CUDALUA_BUILT_CODECS
  lua_pushboolean(L, true);
  lua_setfield(L, -2, "built_codecs");
#endif
  lua_pushliteral(L, "cudalua " CUDALUA_VERSION);
  lua_setfield(L, -2, "_VERSION");
}
