/* Objects whose resource lies outside their userdata, on a list of the state's. Lua never finalizes
   an object that is made while it closes, or whose finalizer it has no memory to call; the list
   lets the state close those itself. */
#ifndef CUDALUA_BINDINGS_CORE_RESOURCE_H
#define CUDALUA_BINDINGS_CORE_RESOURCE_H

#include "bindings/core/object.h"

typedef struct Resource {
  Object object;
  void *body; /* NULL once it is closed */
} Resource;

/* Pushes an object with a zeroed body of `size` bytes, which `close` is given once. The class has
   the size of a Resource, and closes with close_resource. */
Resource *push_resource(lua_State *L, State *state, const Class *class, size_t size,
                        void (*close)(void *body));
void close_resource(Object *object, bool asked);

/* Raises unless the value is an open object of this class. */
static inline void *check_body(lua_State *L, int index, const Class *class) {
  return ((Resource *)check_object(L, index, class))->body;
}

void close_lost_bodies(State *state);

#endif
