/* Contexts, and each thread's stack of current ones. */
#include "base/memory.h"
#include "emulator/api/queue.h"

enum { STACK_DEPTH = 64, GREATEST_PRIORITY = -5, FIRST_STACK_SIZE = 1024 };

static _Thread_local struct {
  CUcontext contexts[STACK_DEPTH];
  int depth;
} stack;

static struct CUctx_st primaries[EMULATOR_MAX_DEVICES];
static CUcontext others; /* non-primary contexts; destroyed ones are reused */

CUcontext emulated_current_context(void) {
  return stack.depth ? stack.contexts[stack.depth - 1] : NULL;
}

static CUresult start_context(CUcontext context, CUdevice device) {
  CUstream legacy = queue_new(context, false);
  if (!legacy) return CUDA_ERROR_OUT_OF_MEMORY;
  *context = (struct CUctx_st){.next = context->next,
                               .device = device,
                               .alive = true,
                               .stack_size = FIRST_STACK_SIZE,
                               .legacy = legacy};
  machine.census.live[RESOURCE_CONTEXT]++;
  return CUDA_SUCCESS;
}

/* Destroys all that the context still owns. Its queued work must have finished. */
static void end_context(CUcontext context) {
  for (int kind = RESOURCE_KINDS - 1; kind >= 0; kind--)
    for (; context->owned[kind]; machine.census.leaked++) owned_destroy(context->owned[kind]);
  queue_release(context->legacy);
  context->legacy = NULL;
  context->alive = false;
  machine.census.live[RESOURCE_CONTEXT]--;
}

static CUresult retain_primary(CUcontext *context, CUdevice device) {
  ENTER_WITHOUT_CONTEXT("cuDevicePrimaryCtxRetain");
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext primary = &primaries[device];
  if (!primary->alive) CHECK(start_context(primary, device));
  primary->retained++;
  *context = primary;
  return CUDA_SUCCESS;
}

static CUresult release_primary(CUdevice device) {
  BEGIN_CALL("cuDevicePrimaryCtxRelease", false);
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext primary = &primaries[device];
  if (!primary->retained) return CUDA_ERROR_INVALID_CONTEXT;
  if (primary->retained == 1) queue_run_context(primary);
  if (--primary->retained == 0) end_context(primary);
  return call.result;
}

static CUresult get_primary_state(CUdevice device, unsigned *flags, int *active) {
  ENTER_WITHOUT_CONTEXT("cuDevicePrimaryCtxGetState");
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  *flags = 0;
  *active = primaries[device].alive;
  return CUDA_SUCCESS;
}

static CUcontext spare_context(void) {
  for (CUcontext context = others; context; context = context->next)
    if (!context->alive) return context;
  CUcontext context = mem_zalloc(1, sizeof *context);
  if (!context) return NULL;
  context->next = others;
  others = context;
  return context;
}

static CUresult create_context(CUcontext *out, unsigned flags, CUdevice device) {
  (void)flags;
  ENTER_WITHOUT_CONTEXT("cuCtxCreate");
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext context = stack.depth < STACK_DEPTH ? spare_context() : NULL;
  if (!context) return CUDA_ERROR_OUT_OF_MEMORY;
  CHECK(start_context(context, device));
  *out = stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

static CUresult destroy_context(CUcontext context) {
  BEGIN_CALL("cuCtxDestroy", false);
  if (!context || !context->alive || context->retained) return CUDA_ERROR_INVALID_CONTEXT;
  queue_run_context(context);
  end_context(context);
  if (emulated_current_context() == context) stack.depth--;
  return call.result;
}

static CUresult get_current(CUcontext *context) {
  ENTER_WITHOUT_CONTEXT("cuCtxGetCurrent");
  *context = emulated_current_context();
  return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context) {
  ENTER_WITHOUT_CONTEXT("cuCtxSetCurrent");
  if (stack.depth) stack.depth--;
  if (context) stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

static CUresult push_current(CUcontext context) {
  ENTER_WITHOUT_CONTEXT("cuCtxPushCurrent");
  if (!context) return CUDA_ERROR_INVALID_VALUE;
  if (stack.depth == STACK_DEPTH) return CUDA_ERROR_OUT_OF_MEMORY;
  stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

static CUresult pop_current(CUcontext *context) {
  BEGIN_CALL("cuCtxPopCurrent", false);
  if (!stack.depth) return CUDA_ERROR_INVALID_CONTEXT;
  stack.depth--;
  if (context) *context = stack.contexts[stack.depth];
  return call.result;
}

static CUresult get_device(CUdevice *device) {
  ENTER_WITHOUT_CONTEXT("cuCtxGetDevice");
  if (!call.context) return CUDA_ERROR_INVALID_CONTEXT;
  *device = call.context->device;
  return CUDA_SUCCESS;
}

/* As on a GPU, this invalidates any graph capture in the context, whichever thread began it. */
static CUresult synchronize(void) {
  ENTER("cuCtxSynchronize");
  for (Owned *owned = call.context->owned[RESOURCE_STREAM]; owned; owned = owned->next)
    CHECK(queue_refuse_capture((CUstream)owned));
  queue_run_context(call.context);
  return call.context->sticky;
}

static CUresult get_priority_range(int *least, int *greatest) {
  ENTER("cuCtxGetStreamPriorityRange");
  if (least) *least = 0;
  if (greatest) *greatest = GREATEST_PRIORITY;
  return CUDA_SUCCESS;
}

static CUresult get_limit(size_t *value, CUlimit limit) {
  ENTER("cuCtxGetLimit");
  if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_NOT_SUPPORTED;
  *value = call.context->stack_size;
  return CUDA_SUCCESS;
}

static CUresult set_limit(CUlimit limit, size_t value) {
  ENTER("cuCtxSetLimit");
  if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_NOT_SUPPORTED;
  call.context->stack_size = value;
  return CUDA_SUCCESS;
}

static CUresult enable_peer_access(CUcontext peer, unsigned flags) {
  ENTER("cuCtxEnablePeerAccess");
  if (flags) return CUDA_ERROR_INVALID_VALUE;
  if (!peer || !peer->alive) return CUDA_ERROR_INVALID_CONTEXT;
  if (!emulated_peers(call.context->device, peer->device))
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  unsigned bit = 1U << peer->device;
  if (call.context->peers & bit) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  call.context->peers |= bit;
  return CUDA_SUCCESS;
}

void emulate_contexts(Driver *driver) {
  driver->cuDevicePrimaryCtxRetain = retain_primary;
  driver->cuDevicePrimaryCtxRelease = release_primary;
  driver->cuDevicePrimaryCtxGetState = get_primary_state;
  driver->context_create = create_context;
  driver->context_destroy = destroy_context;
  driver->cuCtxGetCurrent = get_current;
  driver->cuCtxSetCurrent = set_current;
  driver->cuCtxPushCurrent = push_current;
  driver->cuCtxPopCurrent = pop_current;
  driver->cuCtxGetDevice = get_device;
  driver->cuCtxSynchronize = synchronize;
  driver->cuCtxGetStreamPriorityRange = get_priority_range;
  driver->cuCtxGetLimit = get_limit;
  driver->cuCtxSetLimit = set_limit;
  driver->cuCtxEnablePeerAccess = enable_peer_access;
}
