/* A scope lists its arrays weakly, so the collector can still free them while the scope runs. */
#include "bindings/array/array_scope.h"

#include "bindings/core/current_stream.h"
#include "bindings/core/open.h"
#include "bindings/core/scope.h"

typedef struct ArrayScope {
  Scope scope;
  lua_Integer count, compact_at; /* of the list, gaps included */
  size_t escaped_views;          /* the state's count when the scope began */
  bool is_patient;
} ArrayScope;

/* The user value that lists the scope's arrays, oldest first. */
enum { SCOPE_ARRAYS = SCOPE_OUTER + 1 };

enum { USUAL_ARRAYS = 16 };

static const Class array_scope_class;

/* Pushes an entry of a scope's list. NULL if the scope no longer has to free it. */
static ArrayObject *push_entry(lua_State *L, int list, lua_Integer position) {
  lua_rawgeti(L, list, position);
  ArrayObject *entry = lua_touserdata(L, -1);
  return entry && !entry->object.closed && !entry->object.kept ? entry : NULL;
}

/* Closes the gaps in the list on top of the stack, so that a long loop does not make it grow. */
static void compact(lua_State *L, ArrayScope *scope) {
  int list = lua_gettop(L);
  lua_Integer count = 0;
  for (lua_Integer i = 1; i <= scope->count; i++, lua_settop(L, list))
    if (push_entry(L, list, i)) lua_rawseti(L, list, ++count);
  scope->count = count;
  scope->compact_at = 2 * count + USUAL_ARRAYS;
}

void add_to_scope(lua_State *L) {
  int array = lua_gettop(L);
  ArrayScope *scope = push_innermost_scope(L, &array_scope_class);
  if (scope) {
    lua_getiuservalue(L, -1, SCOPE_ARRAYS);
    if (scope->count >= scope->compact_at) compact(L, scope);
    lua_pushvalue(L, array);
    lua_rawseti(L, -2, ++scope->count);
  }
  lua_settop(L, array);
}

/* What a search for arrays has found: a table whose keys are the arrays and tables. Its elements 1
   to `waiting` are the tables that are still to be searched. */
typedef struct Search {
  int found;
  lua_Integer waiting;
  bool keeps;
} Search;

static bool is_found(lua_State *L, int found, int index) {
  lua_pushvalue(L, index);
  bool present = lua_rawget(L, found) != LUA_TNIL;
  lua_pop(L, 1);
  return present;
}

static void visit(lua_State *L, Search *search, int index) {
  ArrayObject *array = test_object(L, index, &array_class);
  if ((!array && !lua_istable(L, index)) || is_found(L, search->found, index)) return;
  if (array) {
    array->object.kept |= search->keeps;
    array->object.state->escaped_views += !array->array.owner;
  } else {
    lua_pushvalue(L, index);
    lua_rawseti(L, search->found, ++search->waiting);
  }
  lua_pushvalue(L, index);
  lua_pushboolean(L, true);
  lua_rawset(L, search->found);
}

/* Pushes a table whose keys include the arrays among the values from `first` to the top, and among
   the keys and values of their tables, at any depth. With `keeps`, no scope will free those. */
static int push_escaping(lua_State *L, int first, bool keeps) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  Search search = {.found = lua_gettop(L), .keeps = keeps};
  for (int index = first; index < search.found; index++) visit(L, &search, index);
  for (; search.waiting; lua_pop(L, 1)) {
    lua_rawgeti(L, search.found, search.waiting--);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      visit(L, &search, -2);
      visit(L, &search, -1);
    }
  }
  return search.found;
}

/* The views that the scope frees are newer than their base, and so are gone by now. If a view has
   escaped, it may be what still refers to the memory, which then goes with its last reference. */
static void free_array(ArrayObject *entry, const ArrayScope *scope) {
  const Buffer *buffer = entry->array.buffer;
  if (scope->escaped_views != entry->object.state->escaped_views && buffer &&
      buffer->references > buffer->pins + buffer->reader_count + 1)
    entry->array.owner = false;
  entry->object.closed_by_scope = true;
  close_object(&entry->object);
}

/* Computes what waits, and the arrays that leave the scope, so that none holds on to the others. No
   failure is raised here: it comes again when its array is used. */
static void settle(lua_State *L, const ArrayScope *scope, int escaping, int list) {
  State *state = scope->scope.object.state;
  for (int computes = 0; computes <= 1 && state->runtime.recipes; computes++) {
    if (computes) fusion_queue_quietly(&state->runtime);
    for (lua_Integer i = scope->count; i >= 1; i--, lua_settop(L, list)) {
      lua_rawgeti(L, list, i);
      const ArrayObject *entry = lua_touserdata(L, -1);
      if (!entry || !array_is_deferred(&entry->array)) continue;
      if (!entry->object.kept && !is_found(L, escaping, -1)) continue;
      if (computes)
        (void)fusion_compute(&entry->array, entry->array.buffer->context->stream);
      else
        fusion_want(&entry->array);
    }
  }
}

/* Index 1 holds the scope. What leaves it follows: the results, or an error value. It is also the
   scope's `__close`, so that an error passes through with its traceback. */
static int end_scope(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  ArrayScope *scope = test_object(L, 1, &array_scope_class);
  if (!scope || scope->scope.object.closed) return 0;
  close_object(&scope->scope.object);
  if (!scope->count || scope->scope.object.state->closed) return 0;
  int escaping = push_escaping(L, 2, false), list = escaping + 1;
  lua_getiuservalue(L, 1, SCOPE_ARRAYS);
  settle(L, scope, escaping, list);
  for (lua_Integer i = scope->count; i >= 1; i--, lua_settop(L, list)) {
    ArrayObject *entry = push_entry(L, list, i);
    if (entry && !is_found(L, escaping, -1)) free_array(entry, scope);
  }
  for (lua_Integer i = 1; i <= scope->count; i++, lua_settop(L, list))
    if (push_entry(L, list, i)) add_to_scope(L);
  lua_settop(L, escaping - 1);
  return 0;
}

/* The collector closes the scope of an abandoned coroutine. That frees no array, since the program
   cannot tell when it happens. */
static void close_scope(Object *object, bool asked) {
  (void)asked;
  object->state->array_scopes--;
  object->state->patient_scopes -= ((ArrayScope *)object)->is_patient;
}

static const Class array_scope_class = {
    .name = "scope",
    .size = sizeof(ArrayScope),
    .user_values = SCOPE_ARRAYS,
    .close = close_scope,
    .metamethods = (const luaL_Reg[]){{"__close", end_scope}, {NULL, NULL}},
};

static int finish_scope(lua_State *L, int status, lua_KContext unused) {
  (void)status, (void)unused;
  end_scope(L);
  return lua_gettop(L) - 1;
}

/* cuda.scope(fn, ...) -> what fn returns. The upvalues are the metatable of the lists, and whether
   collections are put off. The library's own `core.scope` does not put them off, or the dropped
   results of its functions would pile up, each in new memory. */
static int run_in_scope(lua_State *L) {
  State *state = get_state(L);
  check_callable(L, 1, "cuda.scope");
  lua_createtable(L, USUAL_ARRAYS, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  ArrayScope *scope = push_object(L, state, &array_scope_class);
  state->array_scopes++;
  state->patient_scopes += scope->is_patient = lua_toboolean(L, lua_upvalueindex(2));
  scope->compact_at = USUAL_ARRAYS;
  scope->escaped_views = state->escaped_views;
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, SCOPE_ARRAYS);
  enter_scope(L);
  lua_insert(L, 1);
  lua_toclose(L, 1);
  lua_callk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, finish_scope);
  return finish_scope(L, LUA_OK, 0);
}

/* cuda.keep(a, ...) -> a, ... */
static int keep(lua_State *L) {
  int count = lua_gettop(L);
  for (int index = 1; index == 1 || index <= count; index++)
    if (!test_object(L, index, &array_class) && !lua_istable(L, index))
      raise_error(L, "cuda.keep: argument %d needs an array or a table of arrays, got %s", index,
                  describe_value(L, index).text);
  if (get_state(L)->array_scopes) push_escaping(L, 1, true);
  lua_settop(L, count);
  return count;
}

void open_array_scopes(lua_State *L) {
  define_class(L, &array_scope_class);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, run_in_scope, 1);
  lua_setfield(L, -3, "scope");
  lua_pushboolean(L, true);
  lua_pushcclosure(L, run_in_scope, 2);
  lua_setfield(L, -2, "patient_scope");
  lua_pushcfunction(L, keep);
  lua_setfield(L, -2, "keep");
}
