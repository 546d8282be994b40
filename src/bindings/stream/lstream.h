/* Streams as userdata. */
#ifndef CUDALUA_BINDINGS_STREAM_LSTREAM_H
#define CUDALUA_BINDINGS_STREAM_LSTREAM_H

#include "bindings/core/object.h"

/* Raises unless the value is an open stream. */
Stream *check_stream(lua_State *L, int index);

/* The parts of open_streams. */
void open_scopes(lua_State *L);
void open_events(lua_State *L);
void open_graphs(lua_State *L);
void open_timing(lua_State *L);

#endif
