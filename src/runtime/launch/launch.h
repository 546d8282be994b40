/* Queues a kernel. Every launch, the user's or the library's, goes through launch_run or, where
   that would do no more, through launch_plainly. */
#ifndef CUDALUA_RUNTIME_LAUNCH_LAUNCH_H
#define CUDALUA_RUNTIME_LAUNCH_LAUNCH_H

#include "runtime/memory/buffer.h"
#include "runtime/module/module.h"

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

/* A launch that needs only the driver's call, in the driver's own terms. */
typedef struct PlainLaunch {
  CUfunction function;
  CUlaunchConfig config;
  void *packed[5];
} PlainLaunch;

/* False for a launch that needs more on any stream. The result points into `launch->params`. */
bool launch_prepare_plainly(const Launch *launch, PlainLaunch *plain);

static inline bool stream_takes_plain_launches(const Stream *stream) {
  return !stream->recording && !stream->context->runtime->profiler;
}

/* The caller orders the accesses before this, and adds to the history after it. */
static inline Status launch_plainly(PlainLaunch *plain, const Stream *stream) {
  plain->config.hStream = stream->handle;
  return DRIVER_CALL(stream->context, cuLaunchKernelEx, &plain->config, plain->function, NULL,
                     plain->packed);
}

/* For checked mode, which swaps in guarded code: queues `function` with the launch's geometry
   and parameters, and nothing else. The emulator checks it against `watch`, where given. */
Status launch_queue(const Launch *launch, Function *function, const Watch *watch);

/* Fills a Watch for the launch: its accesses, the mailbox and, for a kernel that loads pointers,
   every live buffer. Free it with launch_watch_free. */
Status launch_watch(const Launch *launch, Watch *watch);
void launch_watch_free(Watch *watch);

#endif
