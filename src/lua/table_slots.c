#include "lua/table_slots.h"

#include <stdatomic.h>
#include <stdbool.h>

/* How Lua's own Table starts. The array part has at least `limit` slots. */
typedef struct TableHead {
  void *next;
  unsigned char type, marked, flags, log_of_nodes;
  unsigned limit;
  ValueSlot *slots;
} TableHead;

static atomic_bool layout_is_known;

void probe_table_slots(lua_State *L) {
  enum { LENGTH = 37 };
  lua_createtable(L, LENGTH, 4);
  lua_pushnumber(L, 0.1);
  lua_rawseti(L, -2, 1);
  lua_pushinteger(L, LUA_MININTEGER + 5);
  lua_rawseti(L, -2, 2);
  const TableHead *head = lua_topointer(L, -1);
  layout_is_known = head->type == LUA_TTABLE && head->log_of_nodes == 2 && head->limit == LENGTH &&
                    head->slots[0].tag == SLOT_OF_FLOAT && head->slots[0].number == 0.1 &&
                    head->slots[1].tag == SLOT_OF_INTEGER &&
                    head->slots[1].integer == LUA_MININTEGER + 5;
  lua_pop(L, 1);
}

ValueSlot *table_slots(lua_State *L, int table, lua_Integer first, lua_Integer count) {
  if (!layout_is_known) return NULL;
  const TableHead *head = lua_topointer(L, table);
  return first - 1 + count <= head->limit ? head->slots + (first - 1) : NULL;
}
