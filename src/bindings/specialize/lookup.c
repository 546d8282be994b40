/* Finds the variant for a call. */
#include "bindings/specialize/specialization.h"

static void push_input(lua_State *L, const Call *call, const Input *input, int i) {
  int parent = input_index(call, input->parent);
  if (input->source == FROM_UPVALUE) {
    lua_getupvalue(L, parent, input->index);
  } else if (input->source == FROM_LENGTH) {
    lua_len(L, parent);
  } else {
    lua_rawgeti(L, call->base + 1, key_place(i));
    lua_gettable(L, parent);
  }
}

/* Unlike Lua's ==, it tells 1 from 1.0 and 0.0 from -0.0, and takes a NaN for itself. */
static bool same_as_top(lua_State *L, int index) {
  if (lua_type(L, -1) != LUA_TNUMBER || lua_type(L, index) != LUA_TNUMBER)
    return lua_rawequal(L, -1, index);
  if (lua_isinteger(L, -1) || lua_isinteger(L, index))
    return lua_isinteger(L, -1) && lua_isinteger(L, index) && lua_rawequal(L, -1, index);
  Value a = {.number = lua_tonumber(L, -1)}, b = {.number = lua_tonumber(L, index)};
  return a.integer == b.integer;
}

/* Compares the value, or a function's code, with the constant that the variant keeps for it. */
static bool equals_constant(lua_State *L, const Call *call, const Input *input, int i) {
  int top = lua_gettop(L), index = input_index(call, input);
  if (!input->pinned) {
    push_code(L, index);
    index = top + 1;
  }
  lua_rawgeti(L, call->base + 1, value_place(i));
  bool same = same_as_top(L, index);
  lua_settop(L, top);
  return same;
}

static bool is_like_usual_array(const Array *array, const ValueClass *class) {
  return array && array->dtype == class->dtype && array->ndim == class->ndim &&
         class->dense_axes == most_dense_axes(array->ndim) && !class->in_bytes && !class->wide &&
         is_usual_array(array) && !array_is_freed(array);
}

static inline bool suits(lua_State *L, const Call *call, const Input *input, int i) {
  int index = input_index(call, input);
  Value *value = &call->values[i];
  if (input->identity) return lua_topointer(L, index) == input->identity;
  if (input->pinned) return equals_constant(L, call, input, i);
  if (input->source == FROM_FUNCTION) return true; /* the family stands for its code */
  if (input->class.kind == VALUE_ARRAY &&
      is_like_usual_array(value->array = test_array(L, index), &input->class))
    return true;
  if (input->class.kind == VALUE_INTEGER && lua_isinteger(L, index) &&
      is_small(value->integer = lua_tointeger(L, index)))
    return !input->class.wide;
  ValueClass class = classify(L, index, input->scrutiny, value);
  return same_class(&class, &input->class) &&
         (class.kind != VALUE_FUNCTION || equals_constant(L, call, input, i));
}

/* Tries the variant on top, which stays there to be kept alive. */
static bool try_variant(lua_State *L, Call *call) {
  Variant *variant = call->variant = test_object(L, call->base, &variant_class);
  if (!variant || variant->object.closed || variant->argument_count != call->count ||
      !has_form(variant, call->form))
    return false;
  luaL_checkstack(L, 2 * variant->input_count + LUA_MINSTACK, "inputs");
  lua_getiuservalue(L, call->base, VARIANT_CONSTANTS);
  for (int i = 0; i < variant->input_count; i++) {
    const Input *input = &variant->inputs[i];
    if (input->parent) push_input(L, call, input, i);
    if (!suits(L, call, input, i)) return false;
  }
  return true;
}

COLD static void move_to_front(lua_State *L, int family, lua_Integer place, int variant) {
  for (; place > 1; place--) {
    lua_rawgeti(L, family, place - 1);
    lua_rawseti(L, family, place);
  }
  lua_pushvalue(L, variant);
  lua_rawseti(L, family, 1);
}

COLD static void push_new_variant(lua_State *L, const Call *call) {
  luaL_checkstack(L, call->count + LUA_MINSTACK, "arguments");
  lua_getfield(L, call->family, "translate");
  lua_pushvalue(L, call->family);
  lua_pushinteger(L, call->form);
  lua_pushvalue(L, call->function);
  if (call->has_combiner)
    lua_pushvalue(L, call->function + 1);
  else
    lua_pushnil(L);
  for (int i = 0; i < call->count; i++) lua_pushvalue(L, call->first + i);
  lua_call(L, 4 + call->count, 1);
}

void find_variant(lua_State *L, Call *call) {
  int top = lua_gettop(L);
  call->base = top + 1;
  for (lua_Integer place = 1; lua_rawgeti(L, call->family, place) != LUA_TNIL; place++) {
    if (try_variant(L, call)) {
      if (place > 1) move_to_front(L, call->family, place, call->base);
      return;
    }
    lua_settop(L, top);
  }
  lua_settop(L, top);
  push_new_variant(L, call);
  if (!try_variant(L, call))
    raise_error(L, "a value that the kernel reads changed its type while it was being compiled; "
                   "keep such values in locals or plain tables");
}
