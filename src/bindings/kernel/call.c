/* A call of a kernel. One in Lua first finds its specialization; then every kernel binds its
   arguments, chooses its grid and launches. */
#include "bindings/core/gc_pacing.h"
#include "bindings/core/histogram_edges.h"
#include "bindings/core/warning.h"
#include "bindings/kernel/trial.h"
#include "bindings/specialize/index_grid.h"

#include <stdalign.h>

/* What a call can hold on the C stack. */
enum { STACK_BYTES = 512, STACK_ACCESSES = 32 };

typedef struct Call {
  KernelObject *self;
  Compiled *compiled;
  Specialization *specialization; /* NULL for CUDA C++ */
  unsigned form;                  /* what the specialization must offer */
  bool runs;                      /* else it pushes the configuration */
  Trial trial;
  int collections;
} Call;

typedef enum Outcome {
  CALL_LAUNCHED,
  CALL_IDLE,
  CALL_AGAIN,
  CALL_NEEDS_TEMPORARIES,
  CALL_ON_TRIAL
} Outcome;

/* While a graph is recorded, all work goes into it, whatever stream was given. */
static inline Stream *stream_of(lua_State *L, const KernelObject *self) {
  State *state = self->object.state;
  Stream *given = self->settings.stream;
  if (!UNLIKELY(given)) return current_stream(L, state, check_context(L, state));
  Stream *current = current_stream(L, state, given->context);
  return current->recording ? current : given;
}

/* Field by field, to keep the zeroing of some 350 bytes off the path of a launch. */
static inline void begin(BoundLaunch *bound, const Compiled *compiled, const KernelObject *self,
                         Stream *stream) {
  bound->state = self->object.state;
  bound->settings = &self->settings;
  bound->explain = NULL;
  bound->launch.kernel = compiled->kernel;
  bound->launch.function = compiled->function;
  bound->launch.accesses_complete = false;
  bound->launch.title = NULL;
  bound->launch.stream = bound->arguments.stream = stream;
  bound->arguments.layout = compiled->layout;
  bound->arguments.access_count = 0;
  bound->arguments.has_pointers = false;
  bound->arguments.extents = (ArrayExtents){0};
}

/* Gives CALL_IDLE where the launch can go ahead. */
__attribute__((always_inline)) static inline Outcome bind_and_choose(lua_State *L, Call *call,
                                                                     BoundLaunch *bound) {
  const Specialization *specialization = call->specialization;
  Arguments *arguments = &bound->arguments;
  if (specialization) {
    arguments->random = (RngOffset){0};
    choose_threads(L, specialization, bound, &call->form);
    if (!has_form(specialization, call->form)) return CALL_AGAIN;
    if (arguments->layout->draws && call->runs) {
      bind_random(L, arguments);
      bound->state->runtime.rng.sequence -= call->trial != NO_TRIAL;
    }
  }
  if (!bind_arguments(L, arguments)) return CALL_NEEDS_TEMPORARIES;
  bound->launch.params = arguments->params;
  bound->launch.accesses = arguments->accesses;
  bound->launch.access_count = arguments->access_count;
  if (!bound->explain && UNLIKELY(launch_choose(&bound->launch, bound->settings,
                                                &arguments->extents, &bound->choice) != OK))
    raise_error(L, "%s: %s", arguments->layout->title, failure_text());
  const Geometry *geometry = &bound->choice.geometry;
  if (!specialization) return CALL_IDLE;
  if ((int64_t)geometry->grid[0] * geometry->block[0] > SMALL_INTEGER) call->form |= FORM_WIDE;
  return has_form(specialization, call->form) ? CALL_IDLE : CALL_AGAIN;
}

/* False if it had to collect garbage, after which the call must start again. */
__attribute__((noinline)) static bool spare_readers(lua_State *L, Call *call,
                                                    const Launch *launch) {
  Status status = launch_before_writes(launch);
  if (status == ERR_DEVICE_MEMORY && reclaim_memory(L, call->collections++)) return false;
  check_status(L, status);
  return true;
}

static inline Outcome finish(lua_State *L, Call *call, BoundLaunch *bound) {
  if (!call->runs) return push_config(L, bound), CALL_IDLE;
  if (UNLIKELY(bound->state->runtime.recipes) && !spare_readers(L, call, &bound->launch))
    return CALL_AGAIN;
  if (UNLIKELY(call->trial)) return CALL_ON_TRIAL;
  if (UNLIKELY(!bound->choice.proved) && warn_of_guess(L, bound)) return CALL_AGAIN;
  run_choice(L, bound);
  return geometry_is_empty(&bound->choice.geometry) ? CALL_IDLE : CALL_LAUNCHED;
}

/* Only a kernel that a finalizer has brought back to life can have a closed specialization. */
static Status load(const Call *call, Context *context, Function **out) {
  const Specialization *specialization = call->specialization;
  if (specialization && specialization->object.closed)
    return fail(ERR_USAGE, "the kernel has been freed");
  return kernel_function(specialization ? specialization->kernel : call->compiled->kernel, context,
                         out);
}

/* Finalizers may run here, and free the kernel or its stream, so the call uses a private copy. */
COLD static Outcome call_with_temporaries(lua_State *L, Call *call) {
  KernelObject *copy = push_kernel_copy(L);
  LaunchSettings settings = copy->settings;
  settings.stream = stream_of(L, copy);
  set_settings(copy, &settings);
  BoundLaunch bound = {0};
  begin(&bound, call->compiled, copy, settings.stream);
  CHECK_WITH_MEMORY(L, load(call, settings.stream->context, &bound.launch.function));
  call->compiled->function = bound.launch.function;
  Temporaries temporaries;
  temporaries_begin(L, &temporaries, copy->object.state, &bound.arguments);
  Outcome outcome = bind_and_choose(L, call, &bound);
  const PtxTraits *traits = &bound.launch.kernel->info->traits;
  if (!geometry_is_empty(&bound.choice.geometry) || !(traits->thread_axes | traits->block_axes))
    temporaries_check_room(L, &temporaries);
  if (outcome == CALL_IDLE) outcome = finish(L, call, &bound);
  if (outcome == CALL_ON_TRIAL)
    finish_trial(L, call->trial, &bound, &temporaries);
  else
    temporaries_finish(L, &temporaries, outcome == CALL_LAUNCHED);
  close_object(&copy->object);
  return outcome;
}

__attribute__((always_inline)) static inline Outcome call_compiled(lua_State *L, Call *call) {
  const ParamLayout *layout = call->compiled->layout;
  const Function *function = call->compiled->function;
  Stream *stream = stream_of(L, call->self);
  if (UNLIKELY(layout->needs_temporaries || call->trial || layout->bytes > STACK_BYTES ||
               layout->most_accesses > STACK_ACCESSES || !function ||
               function->context != stream->context))
    return call_with_temporaries(L, call);
  alignas(16) char params[STACK_BYTES];
  Access accesses[STACK_ACCESSES];
  BoundLaunch bound;
  begin(&bound, call->compiled, call->self, stream);
  bound.arguments.params = params;
  bound.arguments.accesses = accesses;
  Outcome outcome = bind_and_choose(L, call, &bound);
  if (UNLIKELY(outcome == CALL_NEEDS_TEMPORARIES)) return call_with_temporaries(L, call);
  return outcome == CALL_IDLE ? finish(L, call, &bound) : outcome;
}

/* For the Lua function on top, which may well take both the counts and the edges. */
COLD static bool has_surplus_edges(lua_State *L, int count) {
  lua_Debug function;
  lua_pushvalue(L, -1);
  lua_getinfo(L, ">u", &function);
  if (function.isvararg || count != function.nparams + 1 || count < 2) return false;
  lua_pushvalue(L, count);
  lua_pushvalue(L, count + 1);
  bool found = ends_with_edges(L);
  lua_pop(L, 2);
  return found;
}

/* False if the last argument is to be dropped. */
__attribute__((noinline)) HOT static bool specialize(lua_State *L, Call *call, int count) {
  CallStack stack = kernel_stack(count);
  lua_getiuservalue(L, 1, CACHE_VALUE);
  lua_getiuservalue(L, 1, FUNCTION_VALUE);
  if (call->self->settings.extent.ndim) call->form |= FORM_LIMITED;
  call->specialization = cached_specialization(L, &stack, call->form);
  if (UNLIKELY(!call->specialization)) {
    if (has_surplus_edges(L, count)) return false;
    call->specialization = find_specialization(L, &stack, call->form);
  }
  call->compiled = &call->specialization->compiled;
  if (UNLIKELY(call->specialization->has_records) && !call->self->object.closed)
    upload_records(L, call->specialization, &stack, stream_of(L, call->self)->context);
  if (call->self->object.closed) check_object(L, 1, &kernel_class); /* by a finalizer */
  return true;
}

_Noreturn static void raise_count(lua_State *L, const KernelInfo *info, int count) {
  raise_error(L, "%s: needs %d argument%s, got %d; its signature is %s", info->name,
              info->param_count, info->param_count == 1 ? "" : "s", count, info->signature);
}

HOT static int call_kernel(lua_State *L, bool runs, Trial trial) {
  Call call = {.runs = runs, .trial = trial};
  for (int count = lua_gettop(L) - 1;; lua_settop(L, count + 1)) {
    call.self = test_object(L, 1, &kernel_class);
    if (UNLIKELY(!call.self || call.self->object.closed || call.self->object.state->closed))
      check_object(L, 1, &kernel_class);
    call.compiled = &call.self->compiled;
    const Kernel *kernel = call.compiled->kernel;
    if (UNLIKELY(kernel ? count != call.compiled->layout->count : !specialize(L, &call, count))) {
      if (kernel && (count != call.compiled->layout->count + 1 || !ends_with_edges(L)))
        raise_count(L, kernel->info, count);
      count--;
      continue;
    }
    if (UNLIKELY(call.self->object.state->runtime.recipes) && compute_arrays(L, 2, lua_gettop(L)))
      continue;
    if (call_compiled(L, &call) != CALL_AGAIN) break;
  }
  State *state = call.self->object.state;
  Context *context = state->runtime.context;
  if (UNLIKELY(runs && context && atomic_load(&context->warning.full)))
    warn_of_kernels(L, state, context);
  return !runs || trial;
}

HOT int kernel_call(lua_State *L) { return call_kernel(L, true, NO_TRIAL); }
int kernel_config(lua_State *L) { return call_kernel(L, false, NO_TRIAL); }
int kernel_try(lua_State *L, Trial trial) { return call_kernel(L, true, trial); }
