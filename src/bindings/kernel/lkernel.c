#include "bindings/kernel/lkernel.h"

#include "bindings/core/caller.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/options.h"
#include "bindings/kernel/llaunch.h"
#include "bindings/kernel/repeat.h"
#include "bindings/kernel/temporaries.h"

#include <stdalign.h>

enum { MODULE_VALUE = 1, PLAN_VALUE, REPEAT_VALUE, USER_VALUES = REPEAT_VALUE };

/* What a call can hold on the C stack. */
enum { DIRECT_BYTES = 512, DIRECT_ACCESSES = 32 };

typedef struct KernelObject {
  Object object;
  Kernel *kernel; /* its module is retained */
  const Plan *plan;
  Repeat *repeat;     /* NULL until it has been called a few times */
  bool direct;        /* its arguments fit the C stack, and none is a struct or a vector */
  Function *function; /* in the context of the last call */
  bool was_called;
  LaunchSettings settings;
} KernelObject;

static const Class kernel_class;

static inline KernelObject *check_self(lua_State *L) {
  return check_object_inline(L, 1, &kernel_class);
}

Kernel *check_kernel(lua_State *L, int index) {
  return ((KernelObject *)check_object(L, index, &kernel_class))->kernel;
}

static void close_kernel(Object *object, bool asked) {
  (void)asked;
  KernelObject *self = (KernelObject *)object;
  stream_release(self->settings.stream);
  if (self->kernel) module_release(self->kernel->module);
}

static void set_settings(KernelObject *self, const LaunchSettings *settings) {
  Stream *old = self->settings.stream;
  self->settings = *settings;
  stream_retain(settings->stream);
  stream_release(old);
}

void push_kernel(lua_State *L, State *state, Kernel *kernel, int module_index,
                 const LaunchSettings *settings) {
  module_index = lua_absindex(L, module_index);
  if (settings && *settings->name) check_status(L, kernel_renamed(kernel, settings->name, &kernel));
  KernelObject *self = push_object(L, state, &kernel_class);
  self->kernel = kernel;
  module_retain(kernel->module);
  if (settings) set_settings(self, settings);
  lua_pushvalue(L, module_index);
  lua_setiuservalue(L, -2, MODULE_VALUE);
  const Plan *plan = self->plan = push_plan(L, kernel->info);
  lua_setiuservalue(L, -2, PLAN_VALUE);
  self->direct = !plan->has_aggregates && plan->most_accesses <= DIRECT_ACCESSES &&
                 kernel->info->param_bytes <= DIRECT_BYTES;
}

/* Pushes a kernel like the one at index 1, with holds of its own. */
static KernelObject *push_copy(lua_State *L) {
  KernelObject *copy = push_object(L, check_self(L)->object.state, &kernel_class);
  *copy = *check_self(L);
  module_retain(copy->kernel->module);
  stream_retain(copy->settings.stream);
  copy->repeat = NULL;
  for (int value = 1; value <= PLAN_VALUE; value++) {
    lua_getiuservalue(L, 1, value);
    lua_setiuservalue(L, -2, value);
  }
  return copy;
}

_Noreturn static void raise_count(lua_State *L, const KernelInfo *info, int count) {
  raise_error(L, "%s: needs %d argument%s, got %d; its signature is %s", info->name,
              info->param_count, info->param_count == 1 ? "" : "s", count, info->signature);
}

/* How a call ends. */
typedef enum Outcome { CALL_AGAIN, CALL_LAUNCHED, CALL_IDLE } Outcome;

static BoundLaunch bound_launch(const KernelObject *self, Stream *stream,
                                const Arguments *arguments) {
  return (BoundLaunch){self->object.state,
                       &self->settings,
                       {.kernel = self->kernel,
                        .function = self->function,
                        .stream = stream,
                        .params = arguments->params,
                        .accesses = arguments->accesses,
                        .access_count = arguments->access_count},
                       arguments->workload,
                       .explain = NULL};
}

/* Launches, or with `run` false pushes the configuration. */
static Outcome finish_call(lua_State *L, BoundLaunch *bound, bool run) {
  if (!run) push_config(L, bound);
  if (run && warn_of_guess(L, bound)) return CALL_AGAIN;
  if (run) run_choice(L, bound);
  return run && !geometry_is_empty(&bound->choice.geometry) ? CALL_LAUNCHED : CALL_IDLE;
}

static void load_function(lua_State *L, KernelObject *self, Context *context) {
  CHECK_WITH_MEMORY(L, kernel_function(check_self(L)->kernel, context, &self->function));
}

/* Finalizers may run here, and free the kernel or its stream, so the call uses a private copy. */
COLD static Outcome call_staged(lua_State *L, bool run) {
  KernelObject *self = push_copy(L);
  Stream *stream = launch_stream(L, self->object.state, &self->settings);
  LaunchSettings settings = self->settings;
  settings.stream = stream;
  set_settings(self, &settings);
  if (!self->function || self->function->context != stream->context)
    load_function(L, self, stream->context);
  Arguments arguments = {.plan = self->plan, .context = stream->context};
  Staging staging;
  staging_begin(L, &staging, self->object.state, stream, &arguments);
  BoundLaunch bound = bound_launch(self, stream, &arguments);
  choose_launch(L, &bound);
  const PtxTraits *traits = &self->kernel->info->traits;
  if (!geometry_is_empty(&bound.choice.geometry) || !(traits->thread_axes | traits->block_axes))
    staging_check_room(L, &staging);
  Outcome outcome = finish_call(L, &bound, run);
  if (!run) lua_copy(L, -1, FIRST_ARGUMENT - 1);
  staging_finish(L, &staging, outcome == CALL_LAUNCHED);
  if (run) ((KernelObject *)lua_touserdata(L, 1))->function = self->function;
  close_object(&self->object);
  if (!run) lua_settop(L, 1);
  return outcome;
}

/* Finalizers may run here. */
COLD static void add_repeat(lua_State *L, KernelObject *self) {
  Repeat *repeat = push_repeat(L, self->plan);
  lua_setiuservalue(L, 1, REPEAT_VALUE);
  self->repeat = repeat;
}

static Outcome try_call(lua_State *L, bool run) {
  KernelObject *self = check_self(L);
  if (self->was_called && !self->repeat && can_read_calls()) {
    add_repeat(L, self);
    check_self(L);
  }
  int count = lua_gettop(L) - 1;
  if (count != self->plan->info->param_count) raise_count(L, self->plan->info, count);
  Stream *stream = launch_stream(L, self->object.state, &self->settings);
  if (!self->direct || !self->function || self->function->context != stream->context)
    return call_staged(L, run);
  alignas(16) char params[DIRECT_BYTES];
  Access accesses[DIRECT_ACCESSES];
  Arguments arguments = {self->plan, stream->context, params, accesses, .access_count = 0};
  if (!bind_directly(L, &arguments)) return call_staged(L, run);
  BoundLaunch bound = bound_launch(self, stream, &arguments);
  choose_launch(L, &bound);
  self->was_called = true;
  Outcome outcome = finish_call(L, &bound, run);
  if (outcome == CALL_LAUNCHED && self->repeat)
    repeat_keep(L, self->repeat, &bound.launch, &bound.choice);
  return outcome;
}

__attribute__((noinline)) static void call(lua_State *L, bool run) {
  State *state = check_self(L)->object.state;
  for (int top = lua_gettop(L); try_call(L, run) == CALL_AGAIN;) lua_settop(L, top);
  if (run && state->runtime.context) warn_of_kernels(L, state, state->runtime.context);
}

/* What `call` does, for a call that is like the last. False, with nothing launched, for another. */
__attribute__((always_inline)) static inline bool call_again(lua_State *L) {
  const ValueSlot *slot = argument_slot(L, 1);
  KernelObject *self = slot ? slot_object(slot, &kernel_class) : NULL;
  if (UNLIKELY(!self || !self->repeat || self->object.closed || self->object.state->closed))
    return false;
  State *state = self->object.state;
  Repeat *repeat = self->repeat;
  Stream *stream = launch_stream(L, state, &self->settings);
  if (!repeat_bind(L, repeat, stream)) return false;
  if (UNLIKELY(!repeat->plain || state->runtime.settings.checked ||
               !stream_takes_plain_launches(stream))) {
    launch_with_settings(L, state, &self->settings, repeat_launch(L, repeat, stream), NULL);
    /* Checked mode may have been switched off. */
    repeat->plain = launch_prepare_plainly(&repeat->launch, &repeat->ready);
    return true;
  }
  check_status(L, launch_plainly(&repeat->ready, stream));
  find_site(L, state, history_add(&stream->context->history, self->kernel->label));
  return true;
}

/* k(...) */
static int kernel_call(lua_State *L) {
  if (UNLIKELY(!call_again(L))) call(L, true);
  return 0;
}

/* k:config(...) -> {grid, block, shared, proved, reason} */
static int kernel_config(lua_State *L) {
  call(L, false);
  return 1;
}

/* k:with(settings) -> kernel */
static int kernel_with(lua_State *L) {
  static const char *const keys[] = {LAUNCH_SETTING_KEYS, NULL};
  check_self(L);
  lua_settop(L, 2);
  KernelObject *copy = push_copy(L);
  const char *name = copy->kernel->label;
  if (!check_options(L, 2, name, keys))
    raise_error(L, "%s: with needs a table of settings, such as { block = 128 }", name);
  LaunchSettings settings = copy->settings;
  read_launch_settings(L, 2, name, &settings);
  set_settings(copy, &settings);
  if (!*settings.name) return 1;
  lua_getiuservalue(L, -1, MODULE_VALUE);
  push_kernel(L, copy->object.state, copy->kernel, -1, &copy->settings);
  return 1;
}

/* k:attributes() -> table */
static int kernel_attributes(lua_State *L) {
  const KernelObject *self = check_self(L);
  return push_attributes(L, self->object.state, self->kernel);
}

/* k:occupancy([block [, shared]]) -> table */
static int kernel_occupancy(lua_State *L) {
  const KernelObject *self = check_self(L);
  return push_occupancy(L, self->object.state, self->kernel, 2);
}

static int kernel_name(lua_State *L) {
  lua_pushstring(L, check_self(L)->kernel->info->name);
  return 1;
}

static int kernel_signature(lua_State *L) {
  lua_pushstring(L, check_self(L)->kernel->info->signature);
  return 1;
}

static int kernel_ptx_text(lua_State *L) {
  lua_pushstring(L, kernel_ptx(check_self(L)->kernel));
  return 1;
}

static int kernel_module(lua_State *L) {
  check_self(L);
  lua_getiuservalue(L, 1, MODULE_VALUE);
  return 1;
}

static int kernel_tostring(lua_State *L) {
  const Object *object = test_object(L, 1, &kernel_class);
  if (object && object->closed)
    lua_pushliteral(L, "kernel (freed)");
  else
    lua_pushfstring(L, "kernel %s", check_self(L)->kernel->info->signature);
  return 1;
}

static const luaL_Reg methods[] = {{"with", kernel_with},
                                   {"config", kernel_config},
                                   {"attributes", kernel_attributes},
                                   {"occupancy", kernel_occupancy},
                                   {NULL, NULL}};
static const luaL_Reg properties[] = {{"name", kernel_name},
                                      {"signature", kernel_signature},
                                      {"module", kernel_module},
                                      {"ptx", kernel_ptx_text},
                                      {NULL, NULL}};
static const luaL_Reg metamethods[] = {
    {"__call", kernel_call}, {"__tostring", kernel_tostring}, {NULL, NULL}};

static const Class kernel_class = {.name = "kernel",
                                   .size = sizeof(KernelObject),
                                   .user_values = USER_VALUES,
                                   .close = close_kernel,
                                   .methods = methods,
                                   .properties = properties,
                                   .metamethods = metamethods};

void open_kernels(lua_State *L) {
  define_class(L, &kernel_class);
  define_class(L, &null_class);
  push_object(L, get_state(L), &null_class);
  lua_setfield(L, -2, "null");
}
