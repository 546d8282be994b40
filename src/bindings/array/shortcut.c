#include "bindings/array/shortcut.h"

#include "bindings/array/larray.h"

#include <string.h>

enum { FUNCTION = 1, WORK, LAST_CALL };

/* Only their dtypes and shapes are used. */
typedef struct LastCall {
  Array input, result;
} LastCall;

static bool is_like(const Array *array, const Array *model) {
  return array->dtype == model->dtype && array->ndim == model->ndim && !array_is_freed(array) &&
         array_is_packed(array) &&
         memcmp(array->shape, model->shape, (size_t)array->ndim * sizeof *array->shape) == 0;
}

static int call_shortcut(lua_State *L) {
  LastCall *last = lua_touserdata(L, lua_upvalueindex(LAST_CALL));
  const Array *input = lua_gettop(L) == 1 ? test_array(L, 1) : NULL;
  if (input && is_like(input, &last->input)) {
    Array result = last->result; /* a finalizer may make another call */
    lua_pushvalue(L, lua_upvalueindex(WORK));
    push_array(L, check_state(L, array_state(input)), array_stream(L, input), result.dtype,
               result.ndim, result.shape);
    lua_pushvalue(L, 1);
    lua_copy(L, -2, 1);
    lua_call(L, 2, 0);
    return 1;
  }
  Array given = input ? *input : (Array){0};
  lua_pushvalue(L, lua_upvalueindex(FUNCTION));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 2);
  if (input && lua_isfunction(L, 2)) {
    *last = (LastCall){given, *check_shaped(L, 1)};
    lua_copy(L, 2, lua_upvalueindex(WORK));
  }
  lua_settop(L, 1);
  return 1;
}

int make_shortcut(lua_State *L) {
  lua_settop(L, WORK);
  memset(lua_newuserdatauv(L, sizeof(LastCall), 0), 0, sizeof(LastCall));
  lua_pushcclosure(L, call_shortcut, LAST_CALL);
  return 1;
}
