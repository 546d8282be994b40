/* How generated kernels report an error without faulting: they post it here and return, and the
   next wait raises it. The error buffer is host memory, so a wait reads it without a copy.
   kernels/errors.cuh has the device's side. */
#ifndef CUDALUA_RUNTIME_LAUNCH_DEVICE_ERRORS_H
#define CUDALUA_RUNTIME_LAUNCH_DEVICE_ERRORS_H

#include "kernels/abi.h"
#include "runtime/device/context.h"

/* The address that kernels of this context post to. Every launch may touch it. */
Status error_buffer_address(Context *context, CUdeviceptr *address);

/* Gives `count` messages consecutive ids, from `*first`; the same list gets the same ids again.
   In a message, {1} to {4} stand for the values as integers, and {f1} to {f4} as doubles.
   One of string.format's conversions may follow the digit, as in {f1%5.2f}, and {{ is a brace. */
Status error_buffer_register(Runtime *runtime, const char *const texts[], int count,
                             uint32_t *first);

/* Empties the error buffer; fails with its message, if it held one. */
Status error_buffer_collect(Context *context);

void error_buffer_close(Context *context);

#endif
