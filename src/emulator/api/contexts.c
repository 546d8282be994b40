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

CUresult emu_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER_WITHOUT_CONTEXT();
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext primary = &primaries[device];
  if (!primary->alive) CHECK(start_context(primary, device));
  primary->retained++;
  *context = primary;
  return CUDA_SUCCESS;
}

CUresult emu_cuDevicePrimaryCtxRelease(CUdevice device) {
  BEGIN_CALL(OWN_NAME, false);
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext primary = &primaries[device];
  if (!primary->retained) return CUDA_ERROR_INVALID_CONTEXT;
  if (primary->retained == 1) queue_run_context(primary);
  if (--primary->retained == 0) end_context(primary);
  return call.result;
}

CUresult emu_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  ENTER_WITHOUT_CONTEXT();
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

CUresult emu_cuCtxCreate(CUcontext *out, unsigned flags, CUdevice device) {
  (void)flags;
  ENTER_WITHOUT_CONTEXT();
  if (!is_emulated_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext context = stack.depth < STACK_DEPTH ? spare_context() : NULL;
  if (!context) return CUDA_ERROR_OUT_OF_MEMORY;
  CHECK(start_context(context, device));
  *out = stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxDestroy(CUcontext context) {
  BEGIN_CALL(OWN_NAME, false);
  if (!context || !context->alive || context->retained) return CUDA_ERROR_INVALID_CONTEXT;
  queue_run_context(context);
  end_context(context);
  if (emulated_current_context() == context) stack.depth--;
  return call.result;
}

CUresult emu_cuCtxGetCurrent(CUcontext *context) {
  ENTER_WITHOUT_CONTEXT();
  *context = emulated_current_context();
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxSetCurrent(CUcontext context) {
  ENTER_WITHOUT_CONTEXT();
  if (stack.depth) stack.depth--;
  if (context) stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxPushCurrent(CUcontext context) {
  ENTER_WITHOUT_CONTEXT();
  if (!context) return CUDA_ERROR_INVALID_VALUE;
  if (stack.depth == STACK_DEPTH) return CUDA_ERROR_OUT_OF_MEMORY;
  stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxPopCurrent(CUcontext *context) {
  BEGIN_CALL(OWN_NAME, false);
  if (!stack.depth) return CUDA_ERROR_INVALID_CONTEXT;
  stack.depth--;
  if (context) *context = stack.contexts[stack.depth];
  return call.result;
}

CUresult emu_cuCtxGetDevice(CUdevice *device) {
  ENTER_WITHOUT_CONTEXT();
  if (!call.context) return CUDA_ERROR_INVALID_CONTEXT;
  *device = call.context->device;
  return CUDA_SUCCESS;
}

/* As on a GPU, this invalidates any graph capture in the context, whichever thread began it. */
CUresult emu_cuCtxSynchronize(void) {
  ENTER();
  for (Owned *owned = call.context->owned[RESOURCE_STREAM]; owned; owned = owned->next)
    CHECK(queue_refuse_capture((CUstream)owned));
  queue_run_context(call.context);
  return call.context->sticky;
}

CUresult emu_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  ENTER();
  if (least) *least = 0;
  if (greatest) *greatest = GREATEST_PRIORITY;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxGetLimit(size_t *value, CUlimit limit) {
  ENTER();
  if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_NOT_SUPPORTED;
  *value = call.context->stack_size;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxSetLimit(CUlimit limit, size_t value) {
  ENTER();
  if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_NOT_SUPPORTED;
  call.context->stack_size = value;
  return CUDA_SUCCESS;
}

CUresult emu_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER();
  if (flags) return CUDA_ERROR_INVALID_VALUE;
  if (!peer || !peer->alive) return CUDA_ERROR_INVALID_CONTEXT;
  if (!emulated_peers(call.context->device, peer->device))
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  unsigned bit = 1U << peer->device;
  if (call.context->peers & bit) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  call.context->peers |= bit;
  return CUDA_SUCCESS;
}
