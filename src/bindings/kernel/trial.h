/* Calls of a kernel for `analyze` and `tune`. A trial binds its arguments as any call does, but
   writes nothing back to tables and views, and leaves the random generator where it was. */
#ifndef CUDALUA_BINDINGS_KERNEL_TRIAL_H
#define CUDALUA_BINDINGS_KERNEL_TRIAL_H

#include "bindings/kernel/llaunch.h"
#include "bindings/kernel/temporaries.h"

typedef enum Trial {
  NO_TRIAL,
  TRIAL_DESCRIBE, /* launches nothing */
  TRIAL_ASSEMBLE, /* nor does this, but it starts on the kernel's checked copy */
  TRIAL_RUN,
  TRIAL_COUNT
} Trial;

/* call.c: the kernel and its arguments are on the stack. */
int kernel_try(lua_State *L, Trial trial);

/* Does the trial, and pushes its description: a cudalua.tuning.Trial. */
void finish_trial(lua_State *L, Trial trial, BoundLaunch *bound, const Temporaries *temporaries);

/* lmodule.c: variant(kernel, options) -> module, name. It compiles the kernel's source with other
   defines, in the background. */
int compile_variant(lua_State *L);

/* Adds `core.trial`. */
void open_trials(lua_State *L);

#endif
