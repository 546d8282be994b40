/* The quickest possible start: loads a cubin, runs saxpy on three elements, prints the last. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  fprintf(stderr, "the driver gave error %d\n", (int)result);
  exit(1);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction saxpy;
  CUdeviceptr x, y;
  float a = 2, xs[] = {1, 2, 3}, ys[] = {1, 1, 1};
  int n = 3;
  void *params[] = {&a, &x, &y, &n};
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoad(&module, argv[1]));
  check(cuModuleGetFunction(&saxpy, module, "saxpy"));
  check(cuMemAlloc(&x, sizeof xs));
  check(cuMemAlloc(&y, sizeof ys));
  check(cuMemcpyHtoD(x, xs, sizeof xs));
  check(cuMemcpyHtoD(y, ys, sizeof ys));
  check(cuLaunchKernel(saxpy, 1, 1, 1, 256, 1, 1, 0, NULL, params, NULL));
  check(cuMemcpyDtoH(ys, y, sizeof ys));
  printf("%d\n", (int)ys[2]);
  return fflush(stdout);
}
