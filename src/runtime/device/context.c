#include "runtime/device/context.h"

#include "base/memory.h"
#include "driver/driver.h"
#include "runtime/launch/device_errors.h"
#include "runtime/launch/printf_flush.h"
#include "runtime/memory/lingering.h"
#include "runtime/stream/stream.h"

#include <stdio.h>

/* On a thread with no current context, the first one that we use stays current, as with CUDA's
   runtime. Popping it after each call would cost more than all of a launch's checks. */
static _Thread_local CUcontext adopted;

bool context_is_adopted(CUcontext handle) { return handle == adopted; }

Status context_usable(const Context *context) {
  if (driver_forked)
    return fail(ERR_USAGE, "CUDA cannot be used in the child of a fork once the parent has used "
                           "it; fork before the first use, or start a new program");
  return context && context->ruin ? fail(ERR_DRIVER, "%s", context->ruin) : OK;
}

/* Only for a primary context: the host may destroy one of its own. */
static CUresult adopt(const Context *context) {
  adopted = context->handle;
  return context->driver->cuCtxSetCurrent(context->handle);
}

static CUresult push(Context *context) {
  CUresult result = context->driver->cuCtxPushCurrent(context->handle);
  context->pushed = result == CUDA_SUCCESS;
  return result;
}

bool context_enter_slowly(Context *context) {
  CUcontext current = NULL;
  CUresult result = CUDA_SUCCESS;
  if (driver_forked || context->ruin)
    result = CUDA_ERROR_NOT_PERMITTED;
  else if (context->driver->cuCtxGetCurrent(&current) != CUDA_SUCCESS)
    result = push(context); /* correct whichever context is current */
  else if (current != context->handle)
    result = !current && context->primary ? adopt(context) : push(context);
  context->refusal = result;
  return result == CUDA_SUCCESS;
}

/* After these, CUDA refuses all further work in the context. */
static bool ruins_context(CUresult result) {
  enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 }; /* newer than CUDA 12.0's header */
  switch ((int)result) {
  case CONTAINED:
  case TENSOR_MEMORY_LEAK:
  case CUDA_ERROR_MPS_CLIENT_TERMINATED:
  case CUDA_ERROR_EXTERNAL_DEVICE:
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED: return true;
  default: return false;
  }
}

static Status explain_failure(Context *context, const char *call, CUresult result) {
  TRY(context_usable(context));
  if (!ruins_context(result)) return driver_failure(context->driver, call, result);
  const char *name = "an unknown error", *meaning = "no description";
  context->driver->cuGetErrorName(result, &name);
  context->driver->cuGetErrorString(result, &meaning);
  bool too_long = result == CUDA_ERROR_LAUNCH_TIMEOUT;
  failure_set("%s with %s (%s), which ruins the context of device %d and its arrays for the rest "
              "of this process",
              too_long ? "the display's watchdog stopped a kernel" : "a kernel faulted", name,
              meaning, context->device->id);
  history_describe(&context->history);
  failure_append("\n%s", too_long ? "a GPU that drives a display allows a kernel a few seconds; "
                                    "split the kernel into shorter launches, or use another GPU"
                                  : "run again in checked mode (CUDALUA_CHECK=1, or checked=true) "
                                    "to see the line and the index, and to keep the context alive");
  snprintf(context->ruin_text, sizeof context->ruin_text, "%s", failure_text());
  context->ruin = context->ruin_text;
  return ERR_DRIVER;
}

Status context_leave_slowly(Context *context, const char *call, CUresult result) {
  if (context->pushed) {
    CUcontext popped;
    context->pushed = false;
    context->driver->cuCtxPopCurrent(&popped); /* it can fail only with nothing pushed */
  }
  return result == CUDA_SUCCESS ? OK : explain_failure(context, call, result);
}

Status context_open(Runtime *runtime, const Device *device, CUcontext host_handle, Context **out) {
  Context *context = mem_zalloc(1, sizeof *context);
  if (!context) return ERR_HOST_MEMORY;
  context->driver = runtime->driver;
  context->runtime = runtime;
  context->device = device;
  context->handle = host_handle;
  Status status = OK;
  if (!host_handle) {
    CUresult result = context->driver->cuDevicePrimaryCtxRetain(&context->handle, device->handle);
    context->primary = result == CUDA_SUCCESS;
    if (!context->primary)
      status = driver_failure(context->driver, "cuDevicePrimaryCtxRetain", result);
  }
  /* A blocking stream, so that a host's work on the legacy default stream is ordered with ours. */
  if (status == OK) status = stream_create(context, CU_STREAM_DEFAULT, 0, &context->stream);
  if (status == OK)
    *out = context;
  else
    context_close(context);
  return status;
}

/* An adopted context stays current on the thread while anyone else, such as the host, retains
   it. */
static void release_primary(const Context *context) {
  const Driver *driver = context->driver;
  CUcontext current = NULL;
  unsigned flags = 0;
  int active = 1;
  driver->cuCtxGetCurrent(&current);
  driver->cuDevicePrimaryCtxRelease(context->device->handle);
  driver->cuDevicePrimaryCtxGetState(context->device->handle, &flags, &active);
  if (active || current != context->handle || current != adopted) return;
  driver->cuCtxSetCurrent(NULL);
  adopted = NULL;
}

void context_close(Context *context) {
  printing_end(context);
  error_buffer_close(context);
  while (context->streams) {
    context->streams->references = 1; /* objects made while Lua closes are never finalized */
    stream_release(context->streams);
  }
  if (context->primary && !driver_forked) release_primary(context);
  spares_free(&context->pool.spares);
  mem_free(context);
}

Status context_check(Context *context) {
  if (context->printing) fflush(stdout);
  if (context->pool.lingering) lingering_collect(context);
  for (AfterWait *at = context->after_wait; at; at = at->next) at->check(at);
  if (!atomic_load(&context->fault.full)) return error_buffer_collect(context);
  failure_set("%s", context->fault.text);
  atomic_store(&context->fault.full, false);
  return ERR_KERNEL;
}

bool context_is_recording(const Context *context) {
  for (const Stream *stream = context->streams; stream; stream = stream->next)
    if (stream->recording) return true;
  return false;
}

Status context_drain(Context *context) {
  for (Stream *stream = context->streams; stream; stream = stream->next)
    if (!stream->recording) TRY(stream_drain(stream));
  return OK;
}

Status context_synchronize(Context *context) {
  TRY(context_drain(context));
  return context_check(context);
}
