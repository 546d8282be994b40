/* Where work goes while `s:run` or `cuda.graph` is in progress; see scoped_stream. */
#ifndef CUDALUA_BINDINGS_CORE_CURRENT_STREAM_H
#define CUDALUA_BINDINGS_CORE_CURRENT_STREAM_H

#include "bindings/core/resource.h"
#include "runtime/stream/graph.h"

/* Pushes a value to be closed. Until it is closed or collected, the running coroutine's work goes
   to the stream at `stream_index`. */
void push_scope(lua_State *L, State *state, int stream_index);

/* Sends the work of every coroutine into the graph, until it is set to NULL. It never
   raises. */
void set_recording_graph(lua_State *L, State *state, Resource *graph);
Stream *recording_stream(lua_State *L, const State *state);

/* If a graph is being recorded, raises an error that says that the named call cannot be recorded.
 */
void refuse_while_recording(lua_State *L, const State *state, const char *function_name);

/* Raises unless the value can be called. */
void check_callable(lua_State *L, int index, const char *function_name);

#endif
