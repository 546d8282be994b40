/* A table's array part, reached directly. Through Lua's API each number costs two calls, which is
   most of the time that a large table takes to reach the device or to come back. */
#ifndef CUDALUA_LUA_TABLE_SLOTS_H
#define CUDALUA_LUA_TABLE_SLOTS_H

#include "lua/value_slot.h"

#include <stdint.h>

/* The processor stops fetching ahead at each 4 KiB page. */
static inline void prefetch_next_page(const ValueSlot *slot) {
  __builtin_prefetch((const void *)((uintptr_t)slot + 4096));
}

/* Tries, once, whether this Lua does store tables so. */
void probe_table_slots(lua_State *L);

/* The slots of `count` entries from `first` on, valid until Lua next allocates. NULL if those are
   not all in the array part, or the probe failed; then use the API. Numbers may be written over any
   other value, since the collector need not hear of them. */
ValueSlot *table_slots(lua_State *L, int table, lua_Integer first, lua_Integer count);

#endif
