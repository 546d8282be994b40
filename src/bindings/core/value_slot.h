/* A value, as every release of Lua 5.4 stores it. This is private to Lua, so whatever hands one out
   has first probed that it holds, and every user can do the same job through the API. */
#ifndef CUDALUA_BINDINGS_CORE_VALUE_SLOT_H
#define CUDALUA_BINDINGS_CORE_VALUE_SLOT_H

#include <lua.h>
#include <stddef.h>

typedef struct ValueSlot {
  union {
    lua_Number number;
    lua_Integer integer;
    void *object;
  };
  unsigned char tag;
} ValueSlot;

enum {
  SLOT_OF_INTEGER = LUA_TNUMBER,
  SLOT_OF_FLOAT = LUA_TNUMBER | 1 << 4,
  SLOT_OF_LUA_FUNCTION = LUA_TFUNCTION | 1 << 6,
  SLOT_OF_USERDATA = LUA_TUSERDATA | 1 << 6
};

/* Without user values, the memory starts in place of `gray`. */
typedef struct UserdataHead {
  void *next;
  unsigned char type, marked;
  unsigned short value_count;
  size_t size;
  void *metatable, *gray;
  ValueSlot values[];
} UserdataHead;

/* The memory of a full userdata of just this size and so many user values; or else NULL. */
static inline void *slot_userdata(const ValueSlot *slot, size_t size, int user_values) {
  if (slot->tag != SLOT_OF_USERDATA) return NULL;
  UserdataHead *head = slot->object;
  if (head->size != size || head->value_count != user_values) return NULL;
  return user_values ? (void *)(head->values + user_values) : (void *)&head->gray;
}

#endif
