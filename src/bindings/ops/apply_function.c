/* cuda.map and cuda.mapreduce: a translated function inside the array library's kernels. */
#include "bindings/specialize/specialization.h"

enum { FAMILY = 1, OUT, FUNCTION, COMBINER, FIRST_OPERAND };

static void fill(lua_State *L, const FusedCall *fused, Stream *stream, Extra *extra) {
  static const int64_t no_limits[3] = {0};
  bind_parameters(L, fused->data, stream, no_limits, true, extra);
}

/* The work goes where the first array is. */
static Stream *operands_stream(lua_State *L, State *state, const Call *call) {
  for (int i = 0; i < call->count; i++)
    if (test_array(L, call->first + i)) return array_stream(L, check_array(L, call->first + i));
  return current_stream(L, state, check_context(L, state));
}

static int run(lua_State *L, void (*run_fused)(lua_State *, State *, const FusedCall *)) {
  State *state = get_state(L);
  luaL_checktype(L, FAMILY, LUA_TTABLE);
  luaL_checkany(L, COMBINER);
  Value values[MAX_INPUTS];
  Call call = {.family = FAMILY,
               .function = FUNCTION,
               .first = FIRST_OPERAND,
               .count = lua_gettop(L) - COMBINER,
               .has_combiner = true,
               .values = values};
  find_variant(L, &call);
  bool has_lists = call.variant->has_lists;
  if (has_lists) upload_lists(L, &call, operands_stream(L, state, &call));
  lua_getiuservalue(L, call.base, VARIANT_PRODUCT);
  FusedCall fused = {.what = call.variant->title,
                     .program = lua_gettop(L),
                     .first = call.first,
                     .count = call.count,
                     .out = lua_isnil(L, OUT) ? 0 : OUT,
                     .fill = fill,
                     .data = &call};
  run_fused(L, state, &fused);
  if (has_lists) finish_lists(L, &call, operands_stream(L, state, &call), true);
  return 1;
}

/* map(family, out, fn, nil, ...) -> array */
static int fused_map(lua_State *L) { return run(L, run_map); }

/* mapreduce(family, out, fn, combiner, ...) -> value */
static int fused_mapreduce(lua_State *L) { return run(L, run_mapreduce); }

void add_fused(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"map", fused_map}, {"mapreduce", fused_mapreduce}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
