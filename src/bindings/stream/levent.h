/* Events as userdata. */
#ifndef CUDALUA_BINDINGS_STREAM_LEVENT_H
#define CUDALUA_BINDINGS_STREAM_LEVENT_H

#include "bindings/core/object.h"
#include "runtime/stream/event.h"

void push_event(lua_State *L, State *state);
bool is_event(lua_State *L, int index);

/* Raises unless the value is an open event. */
Event *check_event(lua_State *L, int index);

#endif
