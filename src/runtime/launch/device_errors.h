/* How generated kernels report an error without faulting: they post it here and return, and the
   next wait raises it. The mailbox is host memory, so a wait reads it without a copy.
   kernels/errors.cuh has the device's side. */
#ifndef CUDALUA_RUNTIME_LAUNCH_DEVICE_ERRORS_H
#define CUDALUA_RUNTIME_LAUNCH_DEVICE_ERRORS_H

#include "kernels/abi.h"
#include "runtime/device/context.h"

/* The address that kernels of this context post to. Every launch may touch it. */
Status mailbox_address(Context *context, CUdeviceptr *address);

/* Gives `count` messages consecutive ids, from `*first`; the same list gets the same ids again.
   In a message, {1} to {4} stand for the values as integers, and {f1} to {f4} as doubles. */
Status mailbox_register(Runtime *runtime, const char *const texts[], int count, uint32_t *first);

/* Empties the mailbox; fails with its message, if it held one. */
Status mailbox_collect(Context *context);

void mailbox_close(Context *context);

#endif
