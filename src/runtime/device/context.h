/* One CUDA context, as one Runtime uses it. It lives until the Runtime closes. */
#ifndef CUDALUA_RUNTIME_DEVICE_CONTEXT_H
#define CUDALUA_RUNTIME_DEVICE_CONTEXT_H

#include "driver/driver.h"
#include "runtime/launch/recent_launches.h"
#include "runtime/memory/pool.h"
#include "runtime/runtime.h"

/* What a layer above does after every wait. It may fill the context's `fault`. */
typedef struct AfterWait {
  struct AfterWait *next, **link;
  void (*check)(struct AfterWait *self);
} AfterWait;

struct Context {
  const Driver *driver;
  CUcontext handle;
  Runtime *runtime;
  const Device *device;
  Stream *stream;  /* the default one: ours, or the host's */
  Stream *streams; /* all of them */
  Context *next;
  Attachment *attachments;
  AfterWait *after_wait;
  Context *next_printer; /* see printf_flush.c */
  bool primary, pushed;
  bool printing;    /* a kernel that prints has been launched */
  CUresult refusal; /* why the last context_enter failed */
  const char *ruin; /* the message of the fault that ruined it, or NULL */
  struct ErrorBuffer *error_buffer;
  uint64_t tried_peers; /* a bit for each device id to which peer access has been tried */
  Pool pool;
  History history;
  FaultSlot fault, warning;
  char ruin_text[2048];
};

Status context_open(Runtime *runtime, const Device *device, CUcontext host_handle, Context **out);
void context_close(Context *context);

/* True if cudalua itself made `handle` current on this thread, which had no context. */
bool context_is_adopted(CUcontext handle);

/* Fails, with the cause, after a fault ruined the context and in the child of a fork. */
Status context_usable(const Context *context);

/* The two halves of DRIVER_CALL. */
COLD bool context_enter_slowly(Context *context);
static inline bool context_enter(Context *context) {
  CUcontext current = NULL;
  return (!driver_forked && !context->ruin &&
          context->driver->cuCtxGetCurrent(&current) == CUDA_SUCCESS &&
          current == context->handle) ||
         context_enter_slowly(context);
}

COLD Status context_leave_slowly(Context *context, const char *call, CUresult result);
static inline Status context_leave(Context *context, const char *call, CUresult result) {
  return result == CUDA_SUCCESS && !context->pushed ? OK
                                                    : context_leave_slowly(context, call, result);
}

/* Calls a driver function with the context current, and gives its CUresult. Pass that, or
   CUDA_SUCCESS if it is no failure to the caller, to context_leave. */
#define DRIVER_ENTER(context, function, ...)                                                       \
  (context_enter(context) ? (context)->driver->function(__VA_ARGS__) : (context)->refusal)

/* The usual form: it restores the context that was current before, and gives a Status. */
#define DRIVER_CALL(context, function, ...)                                                        \
  context_leave((context), #function, DRIVER_ENTER(context, function, __VA_ARGS__))

/* Whether one of its streams is recording a graph. */
bool context_is_recording(const Context *context);

/* Waits for every stream of this context that is not recording. */
Status context_drain(Context *context);

/* context_drain, then context_check. */
Status context_synchronize(Context *context);

/* Reports an error that a finished kernel has left, once. Call it after every wait. */
Status context_check(Context *context);

#endif
