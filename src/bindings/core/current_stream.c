#include "bindings/core/current_stream.h"

#include "bindings/stream/lstream.h"

/* A closed scope stays in its coroutine's chain, and lookups skip it. So closing needs no Lua state
 * and cannot fail. The user value keeps `outer` alive. */
typedef struct Scope {
  Object object;
  Stream *stream; /* retained; NULL once closed */
  const struct Scope *outer;
} Scope;

/* In the registry: a table with weak keys that maps each coroutine to its latest scope. Its element
 * 1 is the graph that is being recorded. */
static const char scopes_key;

static void close_scope(Object *object, bool asked) {
  (void)asked;
  Scope *scope = (Scope *)object;
  if (!scope->stream) return;
  object->state->stream_scopes--;
  stream_release(scope->stream);
  scope->stream = NULL;
}

static const Class scope_class = {
    .name = "scope", .size = sizeof(Scope), .user_values = 1, .close = close_scope};

static void push_latest_scope(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_pushthread(L);
  lua_rawget(L, -2);
  lua_remove(L, -2);
}

static void link_scope(lua_State *L, Scope *scope) {
  push_latest_scope(L);
  while ((scope->outer = lua_touserdata(L, -1)) && !scope->outer->stream) {
    lua_getiuservalue(L, -1, 1);
    lua_remove(L, -2);
  }
  lua_setiuservalue(L, -2, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_pushthread(L);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void push_scope(lua_State *L, State *state, int stream_index) {
  Scope *scope = push_object(L, state, &scope_class);
  link_scope(L, scope);
  scope->stream = stream_retain(check_stream(L, stream_index));
  state->stream_scopes++;
}

void set_recording_graph(lua_State *L, State *state, Resource *graph) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_pushlightuserdata(L, graph);
  lua_rawseti(L, -2, 1);
  lua_pop(L, 1);
  state->stream_scopes += graph ? 1 : -1;
}

Stream *recording_stream(lua_State *L, const State *state) {
  if (!state->stream_scopes) return NULL;
  luaL_checkstack(L, 3, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scopes_key);
  lua_rawgeti(L, -1, 1);
  const Resource *resource = lua_touserdata(L, -1);
  lua_pop(L, 2);
  /* The graph's resource is gone if the Lua state has begun to close. */
  return resource && resource->body ? ((const Graph *)resource->body)->stream : NULL;
}

void refuse_while_recording(lua_State *L, const State *state, const char *function_name) {
  const Stream *stream = recording_stream(L, state);
  if (stream) check_status(L, stream_refuse_recording(stream, function_name));
}

Stream *scoped_stream(lua_State *L, Context *context) {
  Stream *recording = recording_stream(L, (const State *)context->runtime);
  if (recording && recording->context != context)
    raise_error(
        L, "work on device %d cannot be recorded in a graph of device %d; record a graph on each",
        context->device->id, recording->context->device->id);
  if (recording) return recording;
  push_latest_scope(L);
  const Scope *scope = lua_touserdata(L, -1);
  lua_pop(L, 1);
  for (; scope; scope = scope->outer)
    if (scope->stream && scope->stream->context == context) return scope->stream;
  return context->stream;
}

_Static_assert(offsetof(State, runtime) == 0, "scoped_stream finds the State from its Runtime");

void check_callable(lua_State *L, int index, const char *function_name) {
  if (lua_isfunction(L, index)) return;
  if (lua_isnone(L, index) || luaL_getmetafield(L, index, "__call") == LUA_TNIL)
    raise_error(L, "%s: needs a function, got %s", function_name, describe_value(L, index).text);
  lua_pop(L, 1);
}

void open_scopes(lua_State *L) {
  define_class(L, &scope_class);
  lua_createtable(L, 1, 0);
  lua_pushlightuserdata(L, NULL);
  lua_rawseti(L, -2, 1);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &scopes_key);
}
