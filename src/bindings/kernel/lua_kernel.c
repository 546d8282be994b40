/* Kernels that are written in Lua, as callable userdata. */
#include "bindings/kernel/lkernel.h"

#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "bindings/specialize/index_grid.h"

enum { FAMILY_VALUE = 1, FUNCTION_VALUE, USER_VALUES = FUNCTION_VALUE };

typedef struct LuaKernel {
  Object object;
  LaunchSettings settings;
} LuaKernel;

static const Class lua_kernel_class;

static LuaKernel *check_self(lua_State *L) { return check_object(L, 1, &lua_kernel_class); }

static void close_kernel(Object *object, bool asked) {
  (void)asked;
  stream_release(((LuaKernel *)object)->settings.stream);
}

static void set_settings(LuaKernel *self, const LaunchSettings *settings) {
  Stream *old = self->settings.stream;
  self->settings = *settings;
  stream_retain(settings->stream);
  stream_release(old);
}

/* Puts at index 1 a kernel like the one that was there, which no other code can reach. */
static LuaKernel *replace_with_copy(lua_State *L) {
  LuaKernel *copy = push_object(L, check_self(L)->object.state, &lua_kernel_class);
  set_settings(copy, &check_self(L)->settings);
  for (int value = 1; value <= USER_VALUES; value++) {
    lua_getiuservalue(L, 1, value);
    lua_setiuservalue(L, -2, value);
  }
  lua_replace(L, 1);
  return copy;
}

/* Pushes the family, then its field `key`. */
static const char *push_from_family(lua_State *L, const char *key) {
  check_self(L);
  lua_getiuservalue(L, 1, FAMILY_VALUE);
  lua_getfield(L, -1, key);
  return lua_tostring(L, -1);
}

static bool is_loaded(const Variant *variant, const Stream *stream) {
  return !variant->object.closed && variant->function &&
         variant->function->context == stream->context;
}

/* Only a kernel that a finalizer has brought back to life can have a closed variant. */
static Status load(Variant *variant, Context *context) {
  if (variant->object.closed) return fail(ERR_USAGE, "the kernel has been freed");
  return kernel_function(variant->kernel, context, &variant->function);
}

/* Finalizers may run here, and free the kernel or its stream, so the call goes on with a copy. */
COLD static LuaKernel *prepare_slowly(lua_State *L, const Call *call) {
  LuaKernel *copy = replace_with_copy(L);
  LaunchSettings settings = copy->settings;
  settings.stream = launch_stream(L, copy->object.state, &settings);
  set_settings(copy, &settings);
  upload_lists(L, call, settings.stream);
  CHECK_WITH_MEMORY(L, load(call->variant, settings.stream->context));
  return copy;
}

/* False, with nothing launched, where the call must start again. */
static inline bool try_call(lua_State *L, LuaKernel *self, Call *call, bool run) {
  find_variant(L, call);
  if (self->object.closed) check_self(L);
  Variant *variant = call->variant;
  Stream *stream = launch_stream(L, self->object.state, &self->settings);
  bool is_slow = variant->has_lists || !is_loaded(variant, stream);
  if (is_slow) {
    self = prepare_slowly(L, call);
    stream = self->settings.stream;
  }
  Extra parameters;
  BoundLaunch bound = {self->object.state,
                       &self->settings,
                       {.kernel = &variant->named,
                        .function = variant->function,
                        .stream = stream,
                        .params = parameters.bytes,
                        .accesses = parameters.accesses},
                       .explain = NULL};
  bool is_done =
      choose_threads(L, call, run, &parameters, &bound) && !(run && warn_of_guess(L, &bound));
  if (is_done && run) run_choice(L, &bound);
  if (is_done && !run) push_config(L, &bound);
  if (is_slow)
    finish_lists(L, call, stream, is_done && run && !geometry_is_empty(&bound.choice.geometry));
  if (is_slow && is_done) close_object(&self->object);
  return is_done;
}

static inline void call(lua_State *L, bool run) {
  LuaKernel *self = check_object_inline(L, 1, &lua_kernel_class);
  State *state = self->object.state;
  int top = lua_gettop(L);
  lua_getiuservalue(L, 1, FAMILY_VALUE);
  lua_getiuservalue(L, 1, FUNCTION_VALUE);
  Value values[MAX_INPUTS];
  Call call = {.family = top + 1,
               .function = top + 2,
               .first = 2,
               .count = top - 1,
               .values = values,
               .form = self->settings.extent.ndim ? FORM_LIMITED : 0};
  while (!try_call(L, self, &call, run)) self = check_self(L);
  if (run && state->runtime.context) warn_of_kernels(L, state, state->runtime.context);
}

/* k(...) */
static int kernel_call(lua_State *L) {
  call(L, true);
  return 0;
}

/* k:config(...) -> {grid, block, shared, proved, reason} */
static int kernel_config(lua_State *L) {
  call(L, false);
  return 1;
}

/* k:source(...) -> string */
static int kernel_source(lua_State *L) {
  push_from_family(L, "source");
  lua_insert(L, -2);
  lua_getiuservalue(L, 1, FUNCTION_VALUE);
  lua_rotate(L, 2, 3);
  lua_call(L, lua_gettop(L) - 2, 1);
  return 1;
}

static void apply_settings(lua_State *L, LuaKernel *self, int index, const char *name) {
  LaunchSettings settings = self->settings;
  read_launch_settings(L, index, name, &settings);
  set_settings(self, &settings);
}

/* k:with(settings) -> kernel */
static int kernel_with(lua_State *L) {
  static const char *const keys[] = {LAUNCH_SETTING_KEYS, NULL};
  lua_settop(L, 2);
  const char *name = push_from_family(L, "name");
  LuaKernel *copy = replace_with_copy(L);
  if (!check_options(L, 2, name, keys))
    raise_error(L, "%s: with needs a table of settings, such as { block = 128 }", name);
  apply_settings(L, copy, 2, name);
  push_from_family(L, "with");
  lua_insert(L, -2);
  lua_pushvalue(L, 2);
  lua_call(L, 2, 1);
  lua_setiuservalue(L, 1, FAMILY_VALUE);
  lua_settop(L, 1);
  return 1;
}

/* Puts at index 1 the compiled kernel that was used last. */
static State *replace_with_latest(lua_State *L) {
  int top = lua_gettop(L);
  const char *name = push_from_family(L, "name");
  if (lua_rawgeti(L, -2, 1) == LUA_TNIL)
    raise_error(L,
                "%s: it is compiled for the types of its arguments, and has had none yet; call it, "
                "or k:config(...), first",
                name);
  State *state = check_self(L)->object.state;
  lua_getiuservalue(L, -1, VARIANT_PRODUCT);
  lua_replace(L, 1);
  lua_settop(L, top);
  return state;
}

/* k:attributes() -> table */
static int kernel_attributes(lua_State *L) {
  State *state = replace_with_latest(L);
  return push_attributes(L, state, check_kernel(L, 1));
}

/* k:occupancy([block [, shared]]) -> table */
static int kernel_occupancy(lua_State *L) {
  State *state = replace_with_latest(L);
  return push_occupancy(L, state, check_kernel(L, 1), 2);
}

static int kernel_module(lua_State *L) {
  replace_with_latest(L);
  lua_getfield(L, 1, "module");
  return 1;
}

static int kernel_ptx_text(lua_State *L) {
  replace_with_latest(L);
  lua_getfield(L, 1, "ptx");
  return 1;
}

static int kernel_name(lua_State *L) {
  push_from_family(L, "name");
  return 1;
}

static int kernel_signature(lua_State *L) {
  push_from_family(L, "signature");
  return 1;
}

static int kernel_tostring(lua_State *L) {
  const Object *object = test_object(L, 1, &lua_kernel_class);
  lua_pushfstring(L, "kernel %s",
                  object && object->closed ? "(freed)" : push_from_family(L, "signature"));
  return 1;
}

/* kernel(family, fn, options) -> kernel */
static int kernel_new(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  LuaKernel *self = push_object(L, get_state(L), &lua_kernel_class);
  for (int value = 1; value <= USER_VALUES; value++) {
    lua_pushvalue(L, value);
    lua_setiuservalue(L, -2, value);
  }
  apply_settings(L, self, 3, "cuda.kernel");
  return 1;
}

static const luaL_Reg methods[] = {
    {"with", kernel_with},           {"config", kernel_config},
    {"source", kernel_source},       {"attributes", kernel_attributes},
    {"occupancy", kernel_occupancy}, {NULL, NULL}};
static const luaL_Reg properties[] = {{"name", kernel_name},
                                      {"signature", kernel_signature},
                                      {"module", kernel_module},
                                      {"ptx", kernel_ptx_text},
                                      {NULL, NULL}};
static const luaL_Reg metamethods[] = {
    {"__call", kernel_call}, {"__tostring", kernel_tostring}, {NULL, NULL}};

static const Class lua_kernel_class = {.name = "kernel",
                                       .size = sizeof(LuaKernel),
                                       .user_values = USER_VALUES,
                                       .close = close_kernel,
                                       .methods = methods,
                                       .properties = properties,
                                       .metamethods = metamethods};

void open_lua_kernels(lua_State *L) {
  define_class(L, &lua_kernel_class);
  lua_newtable(L);
  lua_pushcfunction(L, kernel_new);
  lua_setfield(L, -2, "kernel");
  add_descriptions(L);
  add_variants(L);
  add_fused(L);
  lua_setfield(L, -2, "translated");
}
