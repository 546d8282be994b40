/* Objects whose resource lies outside their userdata, on a list of the state's. Lua never finalizes
   an object that is made while it closes, or whose finalizer it has no memory to call; the list
   lets the state close those itself. */
#ifndef CUDALUA_BINDINGS_CORE_RESOURCE_H
#define CUDALUA_BINDINGS_CORE_RESOURCE_H

#include "bindings/core/object.h"

typedef struct Holder {
  Object object;
  void *body; /* NULL once it is closed */
} Holder;

/* Pushes an object with a zeroed body of `size` bytes, which `close` is given once. The class has
   the size of a Holder, and closes with close_holder. */
Holder *push_holder(lua_State *L, State *state, const Class *class, size_t size,
                    void (*close)(void *body));
void close_holder(Object *object, bool asked);

/* Raises unless the value is an open object of this class. */
static inline void *check_body(lua_State *L, int index, const Class *class) {
  return ((Holder *)check_object(L, index, class))->body;
}

void close_lost_bodies(State *state);

#endif
