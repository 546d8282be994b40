/* The running C function's arguments and its caller, reached directly. The driver's own code
   empties the processor's first caches between two launches, so each call into Lua's API then costs
   a few misses, and together they are most of what a launch would add to the driver's time. */
#ifndef CUDALUA_BINDINGS_CORE_CALL_SLOTS_H
#define CUDALUA_BINDINGS_CORE_CALL_SLOTS_H

#include "bindings/core/value_slot.h"

#include <stdatomic.h>
#include <stdbool.h>

/* How Lua's own CallInfo starts. */
typedef struct CallHead {
  const ValueSlot *function, *limit;
  const struct CallHead *caller, *next;
  const void *place; /* in a Lua function, the next instruction */
} CallHead;

/* How a lua_State starts. */
typedef struct ThreadHead {
  void *next;
  unsigned char type, marked, status, allows_hooks;
  const ValueSlot *top;
  void *global;
  const CallHead *call;
} ThreadHead;

/* Tries whether this Lua does store calls so. */
void probe_call_slots(lua_State *L);
extern __attribute__((visibility("hidden"))) atomic_bool call_slots_are_known;
static inline bool can_read_calls(void) {
  return atomic_load_explicit(&call_slots_are_known, memory_order_relaxed);
}

/* These three need a probe that has passed. Slots are valid until Lua next allocates. */
static inline const ValueSlot *call_slot(lua_State *L, int index) {
  return ((const ThreadHead *)L)->call->function + index;
}

static inline int call_slot_count(lua_State *L) {
  return (int)(((const ThreadHead *)L)->top - call_slot(L, 1));
}

/* Level 1 of lua_getstack. Where a host made the call, its function is nil. */
static inline const CallHead *calling_frame(lua_State *L) {
  return ((const ThreadHead *)L)->call->caller;
}

/* The value at a positive index. NULL for any other, past the top, or if the probe failed. */
static inline const ValueSlot *argument_slot(lua_State *L, int index) {
  if (index <= 0 || !can_read_calls()) return NULL;
  const ValueSlot *slot = call_slot(L, index);
  return slot < ((const ThreadHead *)L)->top ? slot : NULL;
}

#endif
