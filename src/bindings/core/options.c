#include "bindings/core/options.h"

#include "base/text.h"

#include <string.h>

bool to_integer(lua_State *L, int index, lua_Integer *value) {
  int exact = 0;
  if (lua_type(L, index) == LUA_TNUMBER) *value = lua_tointegerx(L, index, &exact);
  return exact;
}

lua_Integer check_integer(lua_State *L, int index, const char *function_name, const char *name,
                          lua_Integer low, lua_Integer high) {
  lua_Integer value = 0;
  if (to_integer(L, index, &value) && value >= low && value <= high) return value;
  failure_set("%s: %s needs an integer", function_name, name);
  if (high < LUA_MAXINTEGER)
    failure_append(" from %lld to %lld", (long long)low, (long long)high);
  else if (low > LUA_MININTEGER)
    failure_append(" of %lld or more", (long long)low);
  failure_append(", got %s", describe_value(L, index).text);
  raise_failure(L);
}

/* The place of the string at `index` in the list, or -1. */
static int find_string(lua_State *L, int index, const char *const words[]) {
  if (lua_type(L, index) != LUA_TSTRING) return -1;
  size_t length;
  const char *word = lua_tolstring(L, index, &length);
  for (int i = 0; words[i]; i++)
    if (strcmp(word, words[i]) == 0 && strlen(word) == length) return i;
  return -1;
}

static void append_words(const char *const words[], const char *quote) {
  for (int i = 0; words[i]; i++)
    failure_append("%s%s%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", quote, words[i], quote);
}

_Noreturn static void raise_unknown_key(lua_State *L, int index, const char *function_name,
                                        const char *const keys[]) {
  if (lua_type(L, index) == LUA_TSTRING) {
    const char *key = lua_tostring(L, index), *nearest = nearest_word(key, keys);
    failure_set("%s: unknown option \"%.60s\"", function_name, key);
    failure_append(nearest ? "; did you mean \"%s\"?" : ".", nearest);
  } else {
    failure_set("%s: options have names, but one key is %s.", function_name,
                describe_value(L, index).text);
  }
  if (keys[0]) failure_append(" It takes ");
  append_words(keys, "");
  raise_failure(L);
}

unsigned given_options(lua_State *L, int index, const char *function_name,
                       const char *const keys[]) {
  unsigned given = 0;
  if (lua_isnoneornil(L, index)) return 0;
  if (!lua_istable(L, index))
    raise_error(L, "%s: needs a table of options, got %s", function_name,
                describe_value(L, index).text);
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    int place = find_string(L, -2, keys);
    if (place < 0) raise_unknown_key(L, -2, function_name, keys);
    if (place < 32) given |= 1U << place;
  }
  return given;
}

bool check_options(lua_State *L, int index, const char *function_name, const char *const keys[]) {
  given_options(L, index, function_name, keys);
  return lua_istable(L, index);
}

bool push_option(lua_State *L, int index, const char *key) {
  if (!lua_istable(L, index)) return false;
  index = lua_absindex(L, index);
  lua_pushstring(L, key);
  if (lua_rawget(L, index) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

bool option_boolean(lua_State *L, int index, const char *function_name, const char *key,
                    bool absent) {
  if (!push_option(L, index, key)) return absent;
  if (!lua_isboolean(L, -1))
    raise_error(L, "%s: %s needs true or false, got %s", function_name, key,
                describe_value(L, -1).text);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

lua_Integer option_integer(lua_State *L, int index, const char *function_name, const char *key,
                           lua_Integer low, lua_Integer high, lua_Integer absent) {
  if (!push_option(L, index, key)) return absent;
  lua_Integer value = check_integer(L, -1, function_name, key, low, high);
  lua_pop(L, 1);
  return value;
}

int option_choice(lua_State *L, int index, const char *function_name, const char *key,
                  const char *const choices[], int absent) {
  if (!push_option(L, index, key)) return absent;
  int choice = find_string(L, -1, choices);
  if (choice < 0) {
    failure_set("%s: %s needs ", function_name, key);
    append_words(choices, "\"");
    failure_append(", got %s", describe_value(L, -1).text);
    raise_failure(L);
  }
  lua_pop(L, 1);
  return choice;
}
