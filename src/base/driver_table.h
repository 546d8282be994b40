/* The CUDA driver as a table of functions, which libcuda or the emulator fills. */
#ifndef CUDALUA_BASE_DRIVER_TABLE_H
#define CUDALUA_BASE_DRIVER_TABLE_H

#include "base/cuda_abi.h"
#include "base/hazard.h"

/* Every driver since CUDA 12.0 has these, under the symbols that cuda_abi.h picks. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDeviceTotalMem) X(cuDeviceCanAccessPeer) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxGetState) \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
  X(cuCtxGetDevice) X(cuCtxSynchronize) X(cuCtxGetStreamPriorityRange) X(cuCtxEnablePeerAccess) \
  X(cuCtxGetLimit) X(cuCtxSetLimit) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemFree) \
  X(cuMemHostAlloc) X(cuMemFreeHost) X(cuPointerGetAttribute) \
  X(cuMemcpyAsync) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) \
  X(cuMemcpy2DAsync) X(cuMemcpy3DAsync) X(cuMemcpyPeerAsync) \
  X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async) \
  X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuLaunchCooperativeKernel) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxPotentialBlockSize) \
  X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamQuery) \
  X(cuStreamWaitEvent) X(cuStreamWriteValue32) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
  X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuGraphDestroy) \
  X(cuArray3DCreate) X(cuArrayDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy)
/* clang-format on */

typedef struct Driver {
#define DRIVER_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
  DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER

  /* The forms that CUDA 12.0 has, where newer versions give the name to another symbol. */
  CUresult (*event_elapsed)(float *milliseconds, CUevent start, CUevent end);
  CUresult (*prefetch)(CUdeviceptr address, size_t size, CUdevice device, CUstream stream);
  CUresult (*context_create)(CUcontext *context, unsigned flags, CUdevice device);
  CUresult (*context_destroy)(CUcontext context);

  /* Only the emulator has this. It checks the calling thread's next launch against a copy of
     `watch`. A fault is then written to `watch->slot`, and the context stays usable. */
  CUresult (*watch_next_launch)(const AllowedRanges *watch);

  /* Only the emulator has this too. Until it is called with NULL, the calling thread's launches run
     at once, and add their hazards to the list. */
  void (*collect_hazards)(HazardList *list);

  bool emulated;
} Driver;

#endif
