/* Device, managed and pinned memory. All three are host memory, and a device address is the same
   number as the host address. */
#ifndef CUDALUA_EMULATOR_API_ALLOCATIONS_H
#define CUDALUA_EMULATOR_API_ALLOCATIONS_H

#include "emulator/api/shared_state.h"
#include "emulator/interp/heap.h"

typedef enum Placement { PLACE_DEVICE, PLACE_MANAGED, PLACE_PINNED } Placement;

typedef struct Allocation {
  Owned owned;
  CUdevice device;
  Placement placement;
  CUdeviceptr address;
  size_t size;
} Allocation;

/* The allocation that holds `address`, or NULL. */
Allocation *allocation_at(CUdeviceptr address);

/* Whether a kernel of `context` may touch it. */
bool allocation_is_reachable(const Allocation *allocation, CUcontext context);

/* Counts `size` bytes against the device's memory; false if they do not fit. */
bool device_memory_take(CUdevice device, size_t size);
void device_memory_give(CUdevice device, size_t size);

#endif
