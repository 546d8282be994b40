/* Queues a kernel. Every launch, the user's or the library's, goes through launch_run or, where
   that would do no more, through launch_plainly. */
#ifndef CUDALUA_RUNTIME_LAUNCH_H
#define CUDALUA_RUNTIME_LAUNCH_H

#include "runtime/buffer.h"
#include "runtime/module.h"

typedef struct Geometry {
  unsigned grid[3], block[3];
  unsigned shared;
} Geometry;

typedef struct Launch {
  Kernel *kernel;
  Function *function; /* the kernel in the stream's context */
  Stream *stream;
  Geometry geometry;      /* within the limits, and not empty */
  void *params;           /* kernel->info->param_bytes, laid out as kernel->info->params say */
  const Access *accesses; /* all the memory that the arguments point to */
  int access_count;
  bool accesses_complete; /* the kernel touches nothing else, whatever pointers it loads */
  bool cooperative, checked;
  double timeout;   /* 0 for none */
  const Site *site; /* may be NULL */
} Launch;

static inline bool launch_reaches_any_array(const Launch *launch) {
  return launch->kernel->info->traits.loads_pointers && !launch->accesses_complete;
}

Status launch_run(const Launch *launch);

/* Only guarded code can be stopped. */
static inline bool launch_is_checked(const Launch *launch) {
  return launch->checked || launch->timeout > 0;
}

static inline Status launch_in_driver(const Launch *launch, const Function *function,
                                      void **pointers, void **packed) {
  const unsigned *grid = launch->geometry.grid, *block = launch->geometry.block;
  CUlaunchConfig config = {grid[0],
                           grid[1],
                           grid[2],
                           block[0],
                           block[1],
                           block[2],
                           launch->geometry.shared,
                           launch->stream->handle,
                           NULL,
                           0};
  return DRIVER_CALL(function->context, cuLaunchKernelEx, &config, function->handle, pointers,
                     packed);
}

/* Whether a launch needs only the driver's call. */
static inline bool launch_is_plain(const Launch *launch) {
  const Function *function = launch->function;
  return function->plain_bytes && !launch_is_checked(launch) && !launch->cooperative &&
         (int)launch->geometry.shared <= function->dynamic_shared && !launch->stream->recording &&
         !function->context->runtime->profiler;
}

/* That call. The caller orders the accesses before it, and adds to the history after it. */
static inline Status launch_plainly(const Launch *launch) {
  void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->params, CU_LAUNCH_PARAM_BUFFER_SIZE,
                    &launch->function->plain_bytes, CU_LAUNCH_PARAM_END};
  return launch_in_driver(launch, launch->function, NULL, packed);
}

/* For checked mode, which swaps in guarded code: queues `function` with the launch's geometry
   and parameters, and nothing else. The emulator checks it against `watch`, where given. */
Status launch_queue(const Launch *launch, Function *function, const Watch *watch);

/* Fills a Watch for the launch: its accesses, the mailbox and, for a kernel that loads pointers,
   every live buffer. Free it with launch_watch_free. */
Status launch_watch(const Launch *launch, Watch *watch);
void launch_watch_free(Watch *watch);

#endif
