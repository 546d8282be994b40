/* Operators, elementwise functions and reductions. Each is a closure with a cache from the types of
   its arguments to a program, and it runs Lua code only to generate one that is missing. */
#include "bindings/array/element.h"
#include "bindings/array/lcomplex.h"
#include "bindings/array/lvector.h"
#include "bindings/core/histogram_edges.h"
#include "bindings/core/memoize.h"
#include "bindings/core/options.h"
#include "bindings/core/warning.h"
#include "bindings/ops/ops.h"

#include <string.h>

/* The upvalues. ARITY and HOST belong to elementwise functions, and OWN_OPTION to reductions. */
enum { DISPATCHER = 1, PROGRAMS, NAME, WHAT, ARITY, HOST, OWN_OPTION = WHAT };

/* An argument's kind is its DtypeKind or one of these. */
enum {
  INTEGER_VALUE = DTYPE_SCALAR_KINDS,
  FLOAT_VALUE,
  COMPLEX_VALUE,
  BOOLEAN_VALUE,
  ABSENT,
  KINDS
};
enum { MAX_ARITY = 3, ONE_VECTOR = -1 /* such as a float3, for which no kernel runs */ };

/* The programs that were last taken from the cache, which keeps them alive. */
typedef struct Recent {
  lua_Integer key;
  Program *program;
} Recent;
enum { RECENT_COUNT = 11 };

/* What a call needs of the other upvalues, where it is quicker to reach. */
typedef struct Dispatcher {
  const char *function_name;
  int arity;
  Recent recent[RECENT_COUNT];
} Dispatcher;

static Dispatcher *own_dispatcher(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(DISPATCHER));
}

static const char *upvalue_text(lua_State *L, int upvalue) {
  return lua_tostring(L, lua_upvalueindex(upvalue));
}

static void push_kind(lua_State *L, int kind) {
  static const char *const values[] = {"integer", "float", "complex", "boolean", NULL};
  lua_pushstring(L, kind < INTEGER_VALUE ? dtype_scalar((DtypeKind)kind)->name
                                         : values[kind - INTEGER_VALUE]);
}

static int array_kind(lua_State *L, int index, Argument argument, State **state) {
  const Array *array = check_operand(L, index, argument, NULL, true);
  *state = array_state(array);
  return (int)array->dtype->kind;
}

/* Beside a complex array, {re, im} is a complex number. */
static bool is_complex_pair(lua_State *L, int index) {
  for (int other = 1; lua_istable(L, index) && other <= lua_gettop(L); other++) {
    const Array *array = test_array(L, other);
    if (array && dtype_is_complex(check_shaped(L, other)->dtype))
      return element_is_table(L, index, array->dtype);
  }
  return false;
}

static int operand_kind(lua_State *L, int index, const Array *array, const char *function_name,
                        State **state) {
  if (array && !array_state(array)->closed && array->dtype && dtype_is_scalar(array->dtype)) {
    *state = array_state(array);
    if (!array_is_freed(array)) return (int)array->dtype->kind;
  }
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER) return lua_isinteger(L, index) ? INTEGER_VALUE : FLOAT_VALUE;
  if (type == LUA_TBOOLEAN) return BOOLEAN_VALUE;
  if (test_complex(L, index) || is_complex_pair(L, index)) return COMPLEX_VALUE;
  if (vector_dtype(L, index)) return ONE_VECTOR;
  if (type != LUA_TTABLE && !array)
    raise_error(L, "%s: argument %d needs an array or a number, got %s", function_name, index,
                describe_value(L, index).text);
  return array_kind(L, index, (Argument){function_name, NULL, index}, state);
}

/* Pushes the option `out`, if it is there, and notes its place in the call. */
static int out_kind(lua_State *L, int options, ApplyCall *call, State **state) {
  if (!push_option(L, options, "out")) return ABSENT;
  call->out = lua_gettop(L);
  return array_kind(L, call->out, (Argument){call->function_name, "out", 0}, state);
}

/* Generates a program, as `module.builtin(what, name, kinds...)`. Its upvalues are those three
   names, and its argument is the key that find_program makes of the kinds. */
static int generate(lua_State *L) {
  push_library_module(L, upvalue_text(L, 1));
  lua_getfield(L, -1, "builtin");
  int function = lua_gettop(L);
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_pushvalue(L, lua_upvalueindex(3));
  for (lua_Integer key = lua_tointeger(L, 1); key > 1; key /= KINDS)
    push_kind(L, (int)(key % KINDS));
  lua_call(L, lua_gettop(L) - function, 1);
  return 1;
}

static inline Program *find_program(lua_State *L, Dispatcher *self, const int *kinds, int count) {
  lua_Integer key = 1;
  while (count--) key = key * KINDS + kinds[count];
  Recent *recent = &self->recent[(unsigned)key % RECENT_COUNT];
  if (recent->key == key && recent->program->module) return recent->program;
  lua_pushvalue(L, lua_upvalueindex(PROGRAMS));
  lua_pushinteger(L, key);
  lua_call(L, 1, 1);
  *recent = (Recent){key, check_program(L, -1)};
  return recent->program;
}

static void refuse_beyond(lua_State *L, int last, const char *function_name) {
  for (int index = last + 1; index <= lua_gettop(L); index++)
    if (!lua_isnil(L, index))
      raise_error(L, "%s: argument %d is one too many, got %s", function_name, index,
                  describe_value(L, index).text);
}

static int call_host(lua_State *L, const char *function_name, int arity) {
  lua_settop(L, arity);
  lua_pushvalue(L, lua_upvalueindex(HOST));
  lua_insert(L, 1);
  lua_pushstring(L, function_name);
  lua_insert(L, 2);
  lua_call(L, arity + 1, 1);
  return 1;
}

COLD static void warn_of_boolean(lua_State *L, State *state, const char *function_name) {
  failure_set(
      "%s: got a Lua boolean where an array of conditions is likely meant; Lua's ==, ~= and "
      "`not` give one boolean for a whole array, so use :eq, :ne and ~",
      function_name);
  give_warning(L, state, function_name);
}

static int apply(lua_State *L, Dispatcher *self, int options) {
  const Array *arrays[MAX_ARITY];
  int arity = self->arity;
  ApplyCall call = {self->function_name, .first = 1, .count = arity, .arrays = arrays};
  State *state = NULL;
  int kinds[1 + MAX_ARITY];
  for (int index = 1; index <= arity; index++) {
    arrays[index - 1] = test_array(L, index);
    kinds[index] = operand_kind(L, index, arrays[index - 1], call.function_name, &state);
    if (kinds[index] == ONE_VECTOR) return call_on_vectors(L, upvalue_text(L, NAME));
  }
  kinds[0] = options ? out_kind(L, options, &call, &state) : ABSENT;
  if (!state) return call_host(L, call.function_name, arity);
  call.program = find_program(L, self, kinds, 1 + arity);
  if (UNLIKELY(call.program->doubts_boolean)) warn_of_boolean(L, state, call.function_name);
  run_map(L, state, &call);
  return 1;
}

/* a + b, -a */
static int call_operator(lua_State *L) { return apply(L, own_dispatcher(L), 0); }

/* cuda.add(a, b [, options]) -> array or number */
static int call_elementwise(lua_State *L) {
  static const char *const keys[] = {"out", NULL};
  Dispatcher *self = own_dispatcher(L);
  int arity = self->arity;
  if (lua_gettop(L) <= arity) return apply(L, self, 0);
  drop_edges(L);
  const char *function_name = self->function_name;
  bool has_options = lua_istable(L, arity + 1) && check_options(L, arity + 1, function_name, keys);
  refuse_beyond(L, arity + has_options, function_name);
  return apply(L, self, has_options ? arity + 1 : 0);
}

/* The generator gets a flag as a kind, or as nil. */
static int flag_kind(bool flag) { return flag ? BOOLEAN_VALUE : ABSENT; }

/* One axis, or a list of different ones. */
static unsigned check_axes(lua_State *L, int index, const char *function_name, int ndim) {
  if (!lua_istable(L, index)) return 1U << check_axis(L, index, function_name, ndim);
  unsigned axes = 0;
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2))
      raise_error(L, "%s: the axes need a list, such as {1, 3}, got one with %s as a key",
                  function_name, describe_value(L, -2).text);
    int axis = check_axis(L, -1, function_name, ndim);
    if (axes >> axis & 1) raise_error(L, "%s: axis %d is given twice", function_name, axis + 1);
    axes |= 1U << axis;
  }
  return axes;
}

static void read_axes_option(lua_State *L, int options, const char *function_name, const char *key,
                             Reduction *reduction) {
  push_option(L, options, key);
  if (reduction->axes != ALL_AXES) raise_error(L, "%s: the axes are given twice", function_name);
  reduction->axes = check_axes(L, -1, function_name, test_array(L, 1)->ndim);
  lua_pop(L, 1);
}

/* Raises if the result on top, of argmin or argmax, says that every element was skipped. */
static void check_places(lua_State *L, const char *name, int base, bool is_out) {
  if (lua_isinteger(L, -1)) {
    if (lua_tointeger(L, -1) >= base) return;
    raise_error(L, "%s: has no result, as every element is NaN", name);
  }
  push_library_module(L, "cudalua.ops.places");
  lua_pushstring(L, name);
  lua_pushvalue(L, -3);
  lua_pushinteger(L, base);
  lua_pushboolean(L, is_out);
  lua_call(L, 4, 0);
}

/* cuda.sum(a [, axes] [, options]) -> array or Lua value */
static int call_reduction(lua_State *L) {
  const char *name = upvalue_text(L, NAME), *own = upvalue_text(L, OWN_OPTION);
  const char *const keys[] = {"out", "keepdims", "axes", "axis", "skipnan", own, NULL};
  enum { OUT = 1, KEEPDIMS = 2, AXES = 4, AXIS = 8, SKIPNAN = 16, OWN = 32 };
  ApplyCall call = {.function_name = name, .first = 1, .count = 1};
  bool gives_place = own && strcmp(own, "base") == 0;
  Reduction reduction = {ALL_AXES, gives_place};
  State *state = NULL;
  if (strcmp(name, "norm") == 0 && vector_dtype(L, 1)) return call_on_vectors(L, name);
  int kind = array_kind(L, 1, (Argument){name, NULL, 1}, &state);
  drop_edges(L);
  int options = lua_istable(L, 2) && lua_rawlen(L, 2) == 0 ? 2 : 3;
  refuse_beyond(L, options, name);
  if (options == 3 && !lua_isnoneornil(L, 2))
    reduction.axes = check_axes(L, 2, name, test_array(L, 1)->ndim);
  unsigned given = given_options(L, options, name, keys);
  if (given & AXES) read_axes_option(L, options, name, "axes", &reduction);
  if (given & AXIS) read_axes_option(L, options, name, "axis", &reduction);
  if (given & OWN)
    reduction.base = (int)option_integer(L, options, name, own, 0, gives_place ? 1 : INT32_MAX, 0);
  bool keepdims = given & KEEPDIMS && option_boolean(L, options, name, "keepdims", false);
  bool skips = given & SKIPNAN && option_boolean(L, options, name, "skipnan", false);
  int out = given & OUT ? out_kind(L, options, &call, &state) : ABSENT;
  bool to_host = !call.out && !keepdims && reduction.axes == ALL_AXES;
  bool apart = __builtin_popcount(reduction.axes & ~(reduction.axes << 1)) > 1;
  int kinds[] = {out, kind, flag_kind(to_host), flag_kind(skips), flag_kind(apart)};
  call.program = find_program(L, own_dispatcher(L), kinds, COUNT_OF(kinds));
  run_reduction(L, state, &call, &reduction, keepdims);
  if (gives_place && skips) check_places(L, name, reduction.base, call.out);
  return 1;
}

static bool converts_numbers(lua_State *L, const Array *array) {
  if (!array || array_state(array)->closed || array_is_freed(array) || lua_gettop(L) != 2 ||
      lua_type(L, 2) != LUA_TSTRING || !dtype_is_scalar(array->dtype))
    return false;
  const Dtype *to = check_dtype(L, 2);
  check_call(L, "astype", dtype_check_parts(to, array->dtype));
  return dtype_is_scalar(to) && (to != array->dtype || array_is_deferred(array)) && array->size &&
         array->buffer->kind == MEMORY_DEVICE;
}

/* a:astype(dtype) is an elementwise function where that lets it be fused, and otherwise a copy. */
static int call_astype(lua_State *L) {
  const Array *array = test_array(L, 1);
  if (!converts_numbers(L, array) || array_state(array)->runtime.settings.fuse == FUSE_NEVER ||
      !can_load_library(L))
    return lua_tocfunction(L, lua_upvalueindex(HOST))(L);
  ApplyCall call = {.function_name = upvalue_text(L, WHAT), .first = 1, .count = 1};
  call.program =
      find_program(L, own_dispatcher(L), (int[]){check_dtype(L, 2)->kind, array->dtype->kind}, 2);
  run_map(L, array_state(array), &call);
  return 1;
}

/* Pushes a closure over a cache of programs and the `count` values on top, which start with the
   operation's name. */
static int push_dispatcher(lua_State *L, lua_CFunction function, int count) {
  int name = lua_gettop(L) - count + 1;
  bool reduces = function == call_reduction;
  lua_pushstring(L, reduces ? "cudalua.ops.reduce" : "cudalua.ops.elementwise");
  lua_pushvalue(L, name + !reduces);
  lua_pushvalue(L, name);
  lua_pushcclosure(L, generate, 3);
  memoize(L, 0);
  lua_insert(L, name);
  Dispatcher *self = lua_newuserdatauv(L, sizeof *self, 0);
  *self = (Dispatcher){.function_name = lua_tostring(L, name + 1 + !reduces),
                       .arity = reduces ? 1 : (int)lua_tointeger(L, name + 3)};
  lua_insert(L, name);
  lua_pushcclosure(L, function, count + 2);
  return 1;
}

/* ops.elementwise(name, what, arity, host) -> function; host(what, ...) takes plain numbers */
static int new_elementwise(lua_State *L) {
  luaL_checkstring(L, 1);
  luaL_checkstring(L, 2);
  check_integer(L, 3, "elementwise", "the arity", 1, MAX_ARITY);
  lua_settop(L, 4);
  return push_dispatcher(L, call_elementwise, 4);
}

/* ops.reduction(name [, "base" | "ddof"]) -> function */
static int new_reduction(lua_State *L) {
  luaL_checkstring(L, 1);
  lua_settop(L, 2);
  return push_dispatcher(L, call_reduction, 2);
}

static int refuse_plain_operands(lua_State *L) {
  raise_error(L, "%s: needs an array", lua_tostring(L, 1));
}

static void define_operators(lua_State *L) {
  static const struct {
    const char *event, *function_name;
    int arity;
  } operators[] = {
      {"__add", "a + b", 2},   {"__sub", "a - b", 2},  {"__mul", "a * b", 2},
      {"__div", "a / b", 2},   {"__mod", "a % b", 2},  {"__pow", "a ^ b", 2},
      {"__idiv", "a // b", 2}, {"__band", "a & b", 2}, {"__bor", "a | b", 2},
      {"__bxor", "a ~ b", 2},  {"__shl", "a << b", 2}, {"__shr", "a >> b", 2},
      {"__unm", "-a", 1},      {"__bnot", "~a", 1},
  };
  for (size_t i = 0; i < COUNT_OF(operators); i++) {
    lua_pushstring(L, operators[i].event + 2);
    lua_pushstring(L, operators[i].function_name);
    lua_pushinteger(L, operators[i].arity);
    lua_pushcfunction(L, refuse_plain_operands);
    push_dispatcher(L, call_operator, 4);
    lua_setfield(L, -2, operators[i].event);
  }
}

static int refuse_order(lua_State *L) {
  raise_error(L, "Lua's <, <=, > and >= can only give one boolean; compare arrays with :lt, :le, "
                 ":gt and :ge");
}

static void define_metamethods(lua_State *L) {
  static const luaL_Reg comparisons[] = {
      {"__lt", refuse_order}, {"__le", refuse_order}, {NULL, NULL}};
  define_operators(L);
  luaL_setfuncs(L, comparisons, 0);
}

static void define_astype(lua_State *L) {
  push_methods(L, &array_class);
  lua_pushliteral(L, "astype");
  lua_pushliteral(L, "astype");
  lua_pushinteger(L, 1);
  lua_getfield(L, -4, "astype");
  push_dispatcher(L, call_astype, 4);
  lua_setfield(L, -2, "astype");
  lua_pop(L, 1);
}

void open_dispatch(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"elementwise", new_elementwise}, {"reduction", new_reduction}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  extend_metatable(L, &array_class, define_metamethods);
  define_astype(L);
}
