/* What the driver says of a device and of a kernel on it. */
#ifndef CUDALUA_RUNTIME_DEVICE_PROPERTIES_H
#define CUDALUA_RUNTIME_DEVICE_PROPERTIES_H

#include "runtime/module/module.h"

enum { DEVICE_NAME_SIZE = 256 };

Status device_name(const Runtime *runtime, const Device *device, char name[DEVICE_NAME_SIZE]);

/* Bytes a second, and float32 operations a second with a fused multiply-add counting as two. */
Status device_peak_bandwidth(const Runtime *runtime, const Device *device, double *peak);
Status device_peak_flops(const Runtime *runtime, const Device *device, double *peak);

/* Attributes have CUDA's numbers, from 1. NULL past the last. */
const char *device_attribute_name(int attribute);

/* `known` is false for an attribute that is newer than the driver. */
Status device_attribute(const Runtime *runtime, const Device *device, int attribute, int *value,
                        bool *known);

typedef struct Occupancy {
  int block, blocks, warps; /* threads in a block; blocks and warps on a multiprocessor */
  double share;             /* warps, as a fraction of the multiprocessor's maximum */
  const char *limited_by;
} Occupancy;

/* `block` is a number of threads within the kernel's limit, or 0 for the best one. */
Status function_occupancy(Function *function, int block, int shared, Occupancy *out);

#endif
