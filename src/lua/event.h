/* Events as userdata. */
#ifndef CUDALUA_LUA_EVENT_H
#define CUDALUA_LUA_EVENT_H

#include "lua/object.h"
#include "runtime/event.h"

void push_event(lua_State *L, State *state);
bool is_event(lua_State *L, int index);

/* Raises unless the value is an open event. */
Event *check_event(lua_State *L, int index);

#endif
