#include "bindings/kernel/lkernel.h"

#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "bindings/kernel/trial.h"
#include "bindings/ops/ops.h"
#include "bindings/specialize/specialization.h"

static KernelObject *check_self(lua_State *L) { return check_object(L, 1, &kernel_class); }

Kernel *check_kernel(lua_State *L, int index) {
  return ((KernelObject *)check_object(L, index, &kernel_class))->compiled.kernel;
}

static void close_kernel(Object *object, bool asked) {
  (void)asked;
  KernelObject *self = (KernelObject *)object;
  stream_release(self->settings.stream);
  if (self->compiled.kernel) module_release(self->compiled.kernel->module);
}

void set_settings(KernelObject *self, const LaunchSettings *settings) {
  Stream *old = self->settings.stream;
  self->settings = *settings;
  stream_retain(settings->stream);
  stream_release(old);
}

static void apply_settings(lua_State *L, KernelObject *self, int index, const char *function_name) {
  LaunchSettings settings = self->settings;
  read_launch_settings(L, index, function_name, &settings);
  set_settings(self, &settings);
}

void push_kernel(lua_State *L, State *state, Kernel *kernel, int module_index,
                 const LaunchSettings *settings) {
  module_index = lua_absindex(L, module_index);
  if (settings && *settings->name) check_status(L, kernel_renamed(kernel, settings->name, &kernel));
  KernelObject *self = push_object(L, state, &kernel_class);
  self->compiled.kernel = kernel;
  module_retain(kernel->module);
  if (settings) set_settings(self, settings);
  lua_pushvalue(L, module_index);
  lua_setiuservalue(L, -2, MODULE_VALUE);
  self->compiled.layout = push_param_layout(L, kernel->info);
  lua_setiuservalue(L, -2, LAYOUT_VALUE);
}

int new_lua_kernel(lua_State *L) {
  luaL_checktype(L, CACHE_VALUE, LUA_TTABLE);
  KernelObject *self = push_object(L, get_state(L), &kernel_class);
  for (int value = 1; value <= KERNEL_VALUES; value++) {
    lua_pushvalue(L, value);
    lua_setiuservalue(L, -2, value);
  }
  apply_settings(L, self, 3, "cuda.kernel");
  return 1;
}

KernelObject *push_kernel_copy(lua_State *L) {
  KernelObject *copy = push_object(L, check_self(L)->object.state, &kernel_class);
  *copy = *check_self(L);
  if (copy->compiled.kernel) module_retain(copy->compiled.kernel->module);
  stream_retain(copy->settings.stream);
  for (int value = 1; value <= KERNEL_VALUES; value++) {
    lua_getiuservalue(L, 1, value);
    lua_setiuservalue(L, -2, value);
  }
  return copy;
}

/* For a kernel in Lua: pushes its cache, then that table's field `key`. */
static const char *push_from_cache(lua_State *L, const char *key) {
  lua_getiuservalue(L, 1, CACHE_VALUE);
  lua_getfield(L, -1, key);
  return lua_tostring(L, -1);
}

static int kernel_name(lua_State *L) {
  const Kernel *kernel = check_kernel(L, 1);
  lua_pushstring(L, kernel ? kernel->info->name : push_from_cache(L, "name"));
  return 1;
}

static int kernel_signature(lua_State *L) {
  const Kernel *kernel = check_kernel(L, 1);
  lua_pushstring(L, kernel ? kernel->info->signature : push_from_cache(L, "signature"));
  return 1;
}

/* k:with(settings) -> kernel */
static int kernel_with(lua_State *L) {
  static const char *const keys[] = {LAUNCH_SETTING_KEYS, NULL};
  lua_settop(L, 2);
  kernel_name(L);
  const char *name = lua_tostring(L, -1);
  KernelObject *copy = push_kernel_copy(L);
  int result = lua_gettop(L);
  if (!check_options(L, 2, name, keys))
    raise_error(L, "%s: with needs a table of settings, such as { block = 128 }", name);
  apply_settings(L, copy, 2, name);
  if (!copy->compiled.kernel) {
    push_from_cache(L, "with");
    lua_insert(L, -2);
    lua_pushvalue(L, 2);
    lua_call(L, 2, 1);
    lua_setiuservalue(L, result, CACHE_VALUE);
  } else if (*copy->settings.name) {
    lua_getiuservalue(L, result, MODULE_VALUE);
    push_kernel(L, copy->object.state, copy->compiled.kernel, -1, &copy->settings);
  }
  return 1;
}

/* k:source(...) -> string */
static int kernel_source(lua_State *L) {
  if (check_kernel(L, 1))
    raise_error(L, "%s: source shows the translation of a kernel in Lua; for this one, see k.ptx",
                check_kernel(L, 1)->info->name);
  push_from_cache(L, "source");
  lua_insert(L, -2);
  lua_getiuservalue(L, 1, FUNCTION_VALUE);
  lua_rotate(L, 2, 3);
  lua_call(L, lua_gettop(L) - 2, 1);
  return 1;
}

/* Puts in place of a kernel in Lua, at index 1, the compiled kernel that it used last. */
static KernelObject *check_compiled(lua_State *L) {
  if (check_kernel(L, 1)) return check_self(L);
  int top = lua_gettop(L);
  const char *name = push_from_cache(L, "name");
  if (lua_rawgeti(L, -2, 1) == LUA_TNIL)
    raise_error(L,
                "%s: it is compiled for the types of its arguments, and has had none yet; call it, "
                "or k:config(...), first",
                name);
  lua_getiuservalue(L, -1, SPECIALIZATION_PRODUCT);
  lua_replace(L, 1);
  lua_settop(L, top);
  return check_self(L);
}

/* k:attributes() -> table */
static int kernel_attributes(lua_State *L) {
  const KernelObject *self = check_compiled(L);
  return push_attributes(L, self->object.state, self->compiled.kernel);
}

/* k:occupancy([block [, shared]]) -> table */
static int kernel_occupancy(lua_State *L) {
  const KernelObject *self = check_compiled(L);
  return push_occupancy(L, self->object.state, self->compiled.kernel, 2);
}

static int kernel_ptx_text(lua_State *L) {
  lua_pushstring(L, kernel_unit(check_compiled(L)->compiled.kernel)->ptx);
  return 1;
}

static int kernel_module(lua_State *L) {
  check_compiled(L);
  lua_getiuservalue(L, 1, MODULE_VALUE);
  return 1;
}

void push_cubin(lua_State *L, State *state, Unit *unit, const char *function_name) {
  check_call(L, function_name, unit_assemble(unit, state->runtime.device));
  lua_pushlstring(L, unit->cubin, unit->cubin_size);
}

/* Calls a module that is a function, with all the values on the stack. */
static int call_module(lua_State *L, const char *name) {
  push_library_module(L, name);
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

/* k:analyze(...) -> report */
static int kernel_analyze(lua_State *L) {
  check_self(L);
  return call_module(L, "cudalua.tuning.analyze");
}

/* k:tune(options, ...) -> kernel, report */
static int kernel_tune(lua_State *L) {
  check_self(L);
  return call_module(L, "cudalua.tuning.tune");
}

/* k:sass() -> string */
static int kernel_sass(lua_State *L) {
  if (lua_gettop(L) > 1) raise_error(L, "k:sass: it takes no arguments");
  check_compiled(L);
  const KernelObject *hold = push_kernel_copy(L);
  lua_replace(L, 1);
  push_cubin(L, hold->object.state, kernel_unit(hold->compiled.kernel), "k:sass");
  lua_pushstring(L, hold->compiled.kernel->info->entry);
  return call_module(L, "cudalua.tuning.sass");
}

static int kernel_tostring(lua_State *L) {
  const Object *object = test_object(L, 1, &kernel_class);
  bool is_freed = object && object->closed;
  if (!is_freed) kernel_signature(L);
  lua_pushfstring(L, "kernel %s", is_freed ? "(freed)" : lua_tostring(L, -1));
  return 1;
}

static const luaL_Reg methods[] = {{"with", kernel_with},
                                   {"config", kernel_config},
                                   {"source", kernel_source},
                                   {"attributes", kernel_attributes},
                                   {"occupancy", kernel_occupancy},
                                   {"analyze", kernel_analyze},
                                   {"tune", kernel_tune},
                                   {"sass", kernel_sass},
                                   {NULL, NULL}};
static const luaL_Reg properties[] = {{"name", kernel_name},
                                      {"signature", kernel_signature},
                                      {"module", kernel_module},
                                      {"ptx", kernel_ptx_text},
                                      {NULL, NULL}};
static const luaL_Reg metamethods[] = {
    {"__call", kernel_call}, {"__tostring", kernel_tostring}, {NULL, NULL}};

const Class kernel_class = {.name = "kernel",
                            .size = sizeof(KernelObject),
                            .user_values = KERNEL_VALUES,
                            .close = close_kernel,
                            .methods = methods,
                            .properties = properties,
                            .metamethods = metamethods};

void open_kernels(lua_State *L) {
  define_class(L, &kernel_class);
  define_class(L, &null_class);
  open_trials(L);
  push_object(L, get_state(L), &null_class);
  lua_setfield(L, -2, "null");
}
