/* What the module keeps for one Lua state. */
#ifndef CUDALUA_BINDINGS_CORE_STATE_H
#define CUDALUA_BINDINGS_CORE_STATE_H

#include "runtime/stream/stream.h"

#include <lauxlib.h>
#include <lua.h>

/* The last time that one kind of collection ran; see gc_pacing.c. */
typedef struct Effort {
  size_t settled; /* the fewest bytes in use since it last ran */
  double ended;   /* when that was */
} Effort;

typedef struct Pacing {
  Effort step, full;
  double step_cost;
  double seconds; /* spent collecting, in all */
  int recipes;    /* made since the collector was last told of them */
} Pacing;

/* Where the registry holds a class's tables. An integer key is the quickest to look up. */
typedef struct ClassTables {
  const struct Class *class;
  int metatable, methods, properties; /* 0 until the class is first used */
  int freed_metatable;
} ClassTables;

enum { MAX_CLASSES = 32 };

typedef struct State {
  Runtime runtime;
  bool closed;
  atomic_bool interrupted; /* a waiting call has seen Ctrl-C */
  int stream_scopes;       /* how many `s:run` and `cuda.graph` calls are in progress */
  int array_scopes;        /* how many scopes of arrays are */
  int patient_scopes;      /* how many of those put collections off */
  size_t escaped_views;    /* how many views have been kept, or returned from one */
  lua_State *main;
  lua_State *generator; /* see ops/fused_source.c */
  char *library_root;   /* how the chunk names of our own Lua files start */
  size_t library_root_length;
  Pacing pacing;
  size_t open_objects;            /* of the classes that need closing */
  struct ResourceLink *resources; /* see resource.h */
  int class_count;
  ClassTables classes[MAX_CLASSES];
} State;

/* Makes the State, once, and ties its end to the Lua state's. */
State *open_state(lua_State *L);

/* Call this before raising an error. If that error reports Ctrl-C, it removes the interpreter's
 * hook, which would raise a second one. */
void consume_interrupt(State *state);

/* NULL before open_state. */
State *find_state(lua_State *L);

/* These raise once the Lua state has begun to close the module. */
State *get_state(lua_State *L);
State *check_state(lua_State *L, State *state);
COLD Context *check_context_slowly(lua_State *L, State *state);
static inline Context *check_context(lua_State *L, State *state) {
  return state->runtime.context ? state->runtime.context : check_context_slowly(L, state);
}

/* The stream that the running coroutine's work in `context` goes to. */
COLD Stream *scoped_stream(lua_State *L, Context *context);
static inline Stream *current_stream(lua_State *L, const State *state, Context *context) {
  return state->stream_scopes ? scoped_stream(L, context) : context->stream;
}

#endif
