#include "bindings/kernel/shared_rows.h"

typedef struct Sharing {
  lua_State *L;
  const Temporaries *temporaries;
  int spots; /* the stack index of a table that gives the Spot of each table seen so far */
} Sharing;

/* Where a table's elements are: in the array of which pointer, and from which element on. */
typedef struct Spot {
  int pointer;
  int64_t first;
} Spot;

/* For the table on top. The pointer is -1 if the table has not been seen. */
static Spot find_spot(const Sharing *sharing) {
  lua_State *L = sharing->L;
  int count = sharing->temporaries->count;
  lua_pushvalue(L, -1);
  lua_Integer code = lua_rawget(L, sharing->spots) == LUA_TNIL ? -1 : lua_tointeger(L, -1);
  lua_pop(L, 1);
  return code < 0 ? (Spot){-1, 0} : (Spot){(int)(code % count), code / count};
}

_Noreturn static void raise_shared(const Sharing *sharing, int pointer, const char *other) {
  raise_error(sharing->L,
              "%s: '%s' has a table that is also in '%s', and the kernel writes to it; give each "
              "place a table of its own, or use an array",
              sharing->temporaries->arguments->layout->title,
              sharing->temporaries->pointers[pointer].name, other);
}

/* Notes the spot of the table on top, which is a part of `array` at `axis`, and of its rows. */
static void add_spots(const Sharing *sharing, const Array *array, int axis, Spot spot) {
  lua_State *L = sharing->L;
  const Binding *pointers = sharing->temporaries->pointers, *own = &pointers[spot.pointer];
  if (!lua_istable(L, -1)) return;
  int earlier = find_spot(sharing).pointer;
  if (earlier >= 0 && own->kind == BIND_LIST && (own->writes || pointers[earlier].writes))
    raise_shared(sharing, earlier, own->name);
  lua_pushvalue(L, -1);
  lua_pushinteger(L, spot.first * sharing->temporaries->count + spot.pointer);
  lua_rawset(L, sharing->spots);
  for (int64_t i = 1; axis + 1 < array->ndim && i <= array->shape[axis]; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i);
    add_spots(sharing, array, axis + 1, spot);
    spot.first += array->strides[axis] / (int64_t)array->dtype->size;
  }
}

/* Replaces the array of pointer `i` with a view of the one that `spot` is in. */
static void use_view(const Sharing *sharing, int i, Array *own, Spot spot) {
  lua_State *L = sharing->L;
  const Temporaries *temporaries = sharing->temporaries;
  const Binding *row = &temporaries->pointers[i], *list = &temporaries->pointers[spot.pointer];
  push_temporary(L, temporaries, spot.pointer);
  const Array *whole = test_array(L, -1);
  if (whole == own || !(row->writes || list->writes)) return;
  if (whole->dtype != own->dtype || spot.first + own->size > whole->size) {
    if (row->kind == BIND_LIST) raise_shared(sharing, spot.pointer, row->name);
    return;
  }
  push_array_over(L, temporaries->state, whole->buffer,
                  whole->address + (size_t)spot.first * whole->dtype->size, own->dtype, own->ndim,
                  own->shape, NULL);
  lua_rawseti(L, temporaries->values, 2 * i + 2);
}

/* The array of pointer `i` if that was given a table, which is then on top. */
static Array *push_table(lua_State *L, const Temporaries *temporaries, int i) {
  push_temporary(L, temporaries, i);
  return push_given(L, temporaries, i) == LUA_TTABLE ? test_array(L, -2) : NULL;
}

/* A list without a dtype is not copied: the numbers that the kernel reads from it are parameters,
   which would not see a write. */
static void check_watched(const Sharing *sharing) {
  const ParamLayout *layout = sharing->temporaries->arguments->layout;
  for (const Binding *at = layout->bindings; at < layout->bindings + layout->count; at++) {
    if (at->kind != BIND_LIST || at->element) continue;
    lua_pushvalue(sharing->L, at->index);
    int pointer = find_spot(sharing).pointer;
    if (pointer >= 0 && sharing->temporaries->pointers[pointer].writes)
      raise_shared(sharing, pointer, at->name);
    lua_pop(sharing->L, 1);
  }
}

void share_rows(lua_State *L, const Temporaries *temporaries) {
  int top = lua_gettop(L), most_axes = 0;
  bool writes = false;
  for (int i = 0; i < temporaries->count; i++, lua_settop(L, top)) {
    const Array *array = push_table(L, temporaries, i);
    writes |= array && temporaries->pointers[i].writes;
    if (array && array->ndim > most_axes) most_axes = array->ndim;
  }
  if (!writes) return;
  luaL_checkstack(L, ARRAY_MAX_AXES + LUA_MINSTACK, "nested tables");
  lua_newtable(L);
  const Sharing sharing = {L, temporaries, top + 1};
  for (int axes = most_axes; axes > 0; axes--)
    for (int i = 0; i < temporaries->count; i++, lua_settop(L, top + 1)) {
      Array *array = push_table(L, temporaries, i);
      if (!array || array->ndim != axes) continue;
      Spot spot = find_spot(&sharing);
      if (spot.pointer >= 0)
        use_view(&sharing, i, array, spot);
      else
        add_spots(&sharing, array, 0, (Spot){i, 0});
    }
  check_watched(&sharing);
  lua_settop(L, top);
}
