#include "bindings/array/replaced.h"

#include "bindings/core/tables.h"
#include "bindings/core/warning.h"

/* In the registry, weak tables. The views of an element that were made since it was last replaced
   share a flag, which is set when it next is. These give the flag by view, and by element. */
static const char by_view, by_element;

/* The size tells a struct from its first field. */
static lua_Integer place_of(const Array *element) {
  return (lua_Integer)(element->address ^ (uint64_t)element->dtype->size << 52);
}

void watch_element(lua_State *L, const Array *element) {
  lua_Integer place = place_of(element);
  int view = lua_gettop(L);
  push_weak_table(L, &by_element, "v");
  push_weak_table(L, &by_view, "k");
  lua_pushvalue(L, view);
  if (lua_rawgeti(L, view + 1, place) == LUA_TNIL) {
    lua_pop(L, 1);
    *(bool *)lua_newuserdatauv(L, sizeof(bool), 0) = false;
    lua_pushvalue(L, -1);
    lua_rawseti(L, view + 1, place);
  }
  lua_rawset(L, view + 2);
  lua_settop(L, view);
}

void note_replaced(lua_State *L, const Array *element, int index) {
  const Array *value = test_array(L, index);
  if (value && value->address == element->address) return;
  int top = lua_gettop(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &by_element) == LUA_TTABLE &&
      lua_rawgeti(L, -1, place_of(element)) != LUA_TNIL) {
    *(bool *)lua_touserdata(L, -1) = true;
    lua_pushnil(L);
    lua_rawseti(L, top + 1, place_of(element));
  }
  lua_settop(L, top);
}

void warn_if_replaced(lua_State *L, int index) {
  const Array *view = test_array(L, index);
  if (!view) return;
  push_weak_table(L, &by_view, "k");
  lua_pushvalue(L, index);
  bool is_replaced = lua_rawget(L, -2) != LUA_TNIL && *(bool *)lua_touserdata(L, -1);
  lua_pop(L, 2);
  if (!is_replaced) return;
  failure_set("this stores a view of an element that has been replaced since, so the old numbers "
              "are lost; to swap or keep an element, take a[i]:copy() or a[i]:totable()");
  give_warning(L, array_state(view), "replaced element");
}
