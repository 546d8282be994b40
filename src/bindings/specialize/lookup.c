/* Finds the specialization for a call. */
#include "bindings/specialize/specialization.h"

static lua_Integer count_strays(lua_State *L, int table) {
  lua_Integer count = 0;
  lua_Unsigned length = lua_rawlen(L, table);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    count += !lua_isinteger(L, -2) || (lua_Unsigned)lua_tointeger(L, -2) - 1 >= length;
  return count;
}

/* Kept out of line, so that the usual inputs take few lines of the cache. */
__attribute__((noinline)) static void push_other_input(lua_State *L, int constants,
                                                       const Input *input, int i) {
  switch (input->source) {
  case FROM_LENGTH: lua_len(L, input->parent_at); break;
  case FROM_STRAYS: lua_pushinteger(L, count_strays(L, input->parent_at)); break;
  case FROM_METATABLE:
    if (!lua_getmetatable(L, input->parent_at)) lua_pushnil(L);
    break;
  case FROM_IDENTITY: lua_pushinteger(L, identity_of(L, input->parent_at)); break;
  case FROM_SAMENESS: lua_pushboolean(L, lua_rawequal(L, input->parent_at, input->index)); break;
  case FROM_RECORDS: records_pack(L, input->records, input->parent_at, constants); break;
  default:
    lua_rawgeti(L, constants, key_place(i));
    if (input->source == FROM_RAW_FIELD) lua_rawget(L, input->parent_at);
  }
}

static void push_input(lua_State *L, int constants, const Input *input, int i) {
  if (input->source == FROM_UPVALUE) {
    lua_getupvalue(L, input->parent_at, input->index);
  } else if (input->source == FROM_FIELD) {
    lua_rawgeti(L, constants, key_place(i));
    lua_gettable(L, input->parent_at);
  } else {
    push_other_input(L, constants, input, i);
  }
}

/* Unlike Lua's ==, it tells 1 from 1.0 and 0.0 from -0.0, and takes a NaN for itself. */
static bool same_as_top(lua_State *L, int index) {
  if (lua_type(L, -1) != LUA_TNUMBER || lua_type(L, index) != LUA_TNUMBER)
    return lua_rawequal(L, -1, index);
  if (lua_isinteger(L, -1) || lua_isinteger(L, index))
    return lua_isinteger(L, -1) && lua_isinteger(L, index) && lua_rawequal(L, -1, index);
  union {
    double number;
    uint64_t bits;
  } a = {lua_tonumber(L, -1)}, b = {lua_tonumber(L, index)};
  return a.bits == b.bits;
}

/* Compares the value, or a function's code, with the constant that was kept for it. */
static bool equals_constant(lua_State *L, int constants, const Input *input, int i) {
  int top = lua_gettop(L);
  if (!input->pinned) push_code(L, input->at);
  lua_rawgeti(L, constants, value_place(i));
  bool same = same_as_top(L, input->pinned ? input->at : top + 1);
  lua_settop(L, top);
  return same;
}

static bool is_like_usual_array(const Array *array, const TypeKey *type) {
  return array && array->dtype == type->dtype && array->ndim == type->ndim &&
         type->dense_axes == most_dense_axes(array->ndim) && !type->in_bytes && !type->wide &&
         is_usual_array(array) && !array_is_freed(array);
}

static inline bool suits(lua_State *L, int constants, const Input *input, int i) {
  if (input->identity) return lua_topointer(L, input->at) == input->identity;
  if (input->pinned) return equals_constant(L, constants, input, i);
  if (input->source == FROM_FUNCTION) return true; /* a cache is for one function's code */
  if (UNLIKELY(input->source == FROM_RECORDS)) return !lua_isnil(L, input->at);
  if (input->type.kind == VALUE_ARRAY &&
      is_like_usual_array(test_array(L, input->at), &input->type))
    return true;
  TypeKey type = type_key(L, input->at, input->inspection);
  return same_type(&type, &input->type) &&
         (type.kind != VALUE_FUNCTION || equals_constant(L, constants, input, i));
}

/* Tries the specialization on top, which stays there to be kept alive. */
HOT static Specialization *try_top(lua_State *L, const CallStack *stack, unsigned form) {
  Specialization *self = test_object(L, stack->base, &specialization_class);
  if (!self || self->object.closed || self->argument_count != stack->count || !has_form(self, form))
    return NULL;
  luaL_checkstack(L, 2 * self->input_count + LUA_MINSTACK, "inputs");
  lua_getiuservalue(L, stack->base, SPECIALIZATION_CONSTANTS);
  for (int i = 0; i < self->input_count; i++) {
    const Input *input = &self->inputs[i];
    if (input->source >= FROM_CONSTANT) push_input(L, stack->base + 1, input, i);
    if (!suits(L, stack->base + 1, input, i)) return NULL;
  }
  return self;
}

COLD static void move_to_front(lua_State *L, const CallStack *stack, lua_Integer place) {
  for (; place > 1; place--) {
    lua_rawgeti(L, stack->cache, place - 1);
    lua_rawseti(L, stack->cache, place);
  }
  lua_pushvalue(L, stack->base);
  lua_rawseti(L, stack->cache, 1);
}

COLD static Specialization *translate(lua_State *L, const CallStack *stack, unsigned form) {
  lua_settop(L, stack->base - 1);
  luaL_checkstack(L, stack->count + LUA_MINSTACK, "arguments");
  lua_getfield(L, stack->cache, "translate");
  lua_pushvalue(L, stack->cache);
  lua_pushinteger(L, form);
  lua_pushvalue(L, stack->function);
  if (stack->combiner)
    lua_pushvalue(L, stack->combiner);
  else
    lua_pushnil(L);
  for (int i = 0; i < stack->count; i++) lua_pushvalue(L, stack->first + i);
  lua_call(L, 4 + stack->count, 1);
  Specialization *found = try_top(L, stack, form);
  if (!found)
    raise_error(L, "a value that the kernel reads changed its type while it was being compiled; "
                   "keep such values in locals or plain tables");
  return found;
}

HOT Specialization *cached_specialization(lua_State *L, const CallStack *stack, unsigned form) {
  for (lua_Integer place = 1; lua_rawgeti(L, stack->cache, place) != LUA_TNIL; place++) {
    Specialization *found = try_top(L, stack, form);
    if (found && place > 1) move_to_front(L, stack, place);
    if (found) return found;
    lua_settop(L, stack->base - 1);
  }
  lua_settop(L, stack->base - 1);
  return NULL;
}

Specialization *find_specialization(lua_State *L, const CallStack *stack, unsigned form) {
  Specialization *found = cached_specialization(L, stack, form);
  return found ? found : translate(L, stack, form);
}

void upload_records(lua_State *L, const Specialization *self, const CallStack *stack,
                    Context *context) {
  for (const Input *input = self->inputs; input < self->inputs + self->input_count; input++)
    if (input->records)
      records_upload(L, self->object.state, context, input->records, input->at, stack->base + 1);
}
