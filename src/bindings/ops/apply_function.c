/* cuda.map, mapreduce and scan: a translated function inside the array library's kernels. */
#include "bindings/core/options.h"
#include "bindings/kernel/temporaries.h"
#include "bindings/ops/ops.h"
#include "bindings/specialize/specialization.h"

static void fill(lua_State *L, const ApplyCall *call, Stream *stream, Extra *extra) {
  Arguments arguments = {call->data, stream, (char *)extra->bytes, extra->accesses,
                         .access_count = 0};
  if (arguments.layout->draws) bind_random(L, &arguments);
  bind_arguments(L, &arguments);
  extra->access_count = arguments.access_count;
}

/* The work goes where the first array is. */
static Stream *operands_stream(lua_State *L, State *state, const CallStack *stack) {
  for (int i = stack->first; i < stack->first + stack->count; i++)
    if (test_array(L, i)) return array_stream(L, check_array(L, i));
  return current_stream(L, state, check_context(L, state));
}

typedef void Runner(lua_State *L, State *state, const ApplyCall *call, const void *how);

/* A specialization whose product is a table has no one kernel that does all the work. Unless this
   is a launch of one of its kernels, the caller gets that table. */
static int run(lua_State *L, Runner *runner, const void *how) {
  State *state = get_state(L);
  CallStack stack = map_stack(lua_gettop(L) + 1 - MAP_FIRST);
  luaL_checktype(L, stack.cache, LUA_TTABLE);
  luaL_checkany(L, stack.combiner);
  const Specialization *found = find_specialization(L, &stack, 0);
  const ParamLayout *layout = found->compiled.layout;
  bool is_plan = lua_getiuservalue(L, stack.base, SPECIALIZATION_PRODUCT) == LUA_TTABLE;
  if (is_plan && !lua_istable(L, MAP_OUT)) return 1;
  if (is_plan && (lua_getfield(L, MAP_OUT, "product"), !lua_rawequal(L, -1, -2)))
    raise_error(L, "%s: a value that the function reads has changed its type", layout->title);
  Program *program = is_plan ? NULL : check_program(L, -1);
  if (found->has_records)
    upload_records(L, found, &stack, operands_stream(L, state, &stack)->context);
  compute_arrays(L, MAP_OUT, lua_gettop(L));
  ApplyCall call = {.function_name = layout->title,
                    .program = program,
                    .first = stack.first,
                    .count = stack.count,
                    .out = lua_isnil(L, MAP_OUT) ? 0 : MAP_OUT,
                    .fill = fill,
                    .data = layout};
  if (!layout->needs_temporaries) return runner(L, state, &call, how), 1;
  Arguments arguments = {.layout = layout, .stream = operands_stream(L, state, &stack)};
  Temporaries lists;
  temporaries_begin(L, &lists, state, &arguments);
  runner(L, state, &call, how);
  lua_replace(L, MAP_OUT);
  temporaries_finish(L, &lists, true);
  lua_pushvalue(L, MAP_OUT);
  return 1;
}

static void apply(lua_State *L, State *state, const ApplyCall *call, const void *how) {
  (void)how;
  run_map(L, state, call);
}

/* map(cache, out, fn, nil, ...) -> array */
static int fused_map(lua_State *L) { return run(L, apply, NULL); }

typedef struct Along {
  Reduction reduction;
  bool keepdims;
} Along;

static void reduce(lua_State *L, State *state, const ApplyCall *call, const void *how) {
  const Along *along = how;
  run_reduction(L, state, call, &along->reduction, along->keepdims);
}

/* mapreduce(axes, keepdims, cache, out, fn, combiner, ...) -> value or array */
static int fused_mapreduce(lua_State *L) {
  luaL_checkany(L, 2);
  Along along = {{(unsigned)luaL_optinteger(L, 1, ALL_AXES), 1}, lua_toboolean(L, 2)};
  lua_remove(L, 1);
  lua_remove(L, 1);
  return run(L, reduce, &along);
}

static void launch(lua_State *L, State *state, const ApplyCall *call, const void *count) {
  (void)state;
  int base = lua_gettop(L) + 1;
  luaL_checkstack(L, *(const int *)count + LUA_MINSTACK, "a launch");
  for (int i = 1; i <= *(const int *)count; i++) lua_rawgeti(L, MAP_OUT, i);
  launch_program(L, base, call);
}

/* launch(cache, arguments, fn, nil, array) is ops.launch with packed arguments, for a kernel that
   calls `fn`. `arguments.product` is the table that the kernel was made from. */
static int fused_launch(lua_State *L) {
  luaL_checktype(L, MAP_OUT, LUA_TTABLE);
  int count = (int)option_integer(L, MAP_OUT, "launch", "n", 1, 2 * MAX_SLOTS, 1);
  return run(L, launch, &count);
}

void add_map_functions(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"map", fused_map}, {"mapreduce", fused_mapreduce}, {"launch", fused_launch}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
