#include "runtime/device/properties.h"

#include "base/occupancy.h"
#include "driver/driver.h"

enum { WARP = 32 };

Status device_name(const Runtime *runtime, const Device *device, char name[DEVICE_NAME_SIZE]) {
  TRY(context_usable(NULL));
  return CONTEXT_FREE_CALL(runtime->driver, cuDeviceGetName, name, DEVICE_NAME_SIZE,
                           device->handle);
}

Status device_attribute(const Runtime *runtime, const Device *device, int attribute, int *value,
                        bool *known) {
  TRY(context_usable(NULL));
  CUresult result =
      runtime->driver->cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device->handle);
  *known = result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_NOT_SUPPORTED;
  return *known ? driver_status(runtime->driver, "cuDeviceGetAttribute", result) : OK;
}

static Status read_attribute(const Runtime *runtime, const Device *device,
                             CUdevice_attribute attribute, int *value) {
  TRY(context_usable(NULL));
  return CONTEXT_FREE_CALL(runtime->driver, cuDeviceGetAttribute, value, attribute, device->handle);
}

/* The memory moves data on both edges of its clock. */
Status device_peak_bandwidth(const Runtime *runtime, const Device *device, double *peak) {
  int kilohertz = 0, bits = 0;
  TRY(read_attribute(runtime, device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &kilohertz));
  TRY(read_attribute(runtime, device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bits));
  *peak = 2 * (kilohertz * 1e3) * (bits / 8.0);
  return OK;
}

/* The float32 units of a multiprocessor, which the driver does not report. */
static int cores(const Device *device) {
  bool narrow =
      device->major == 7 || (device->minor == 0 && (device->major == 6 || device->major == 8));
  return narrow ? 64 : 128;
}

Status device_peak_flops(const Runtime *runtime, const Device *device, double *peak) {
  int kilohertz = 0;
  TRY(read_attribute(runtime, device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &kilohertz));
  *peak = 2 * (kilohertz * 1e3) * device->multiprocessors * cores(device);
  return OK;
}

static Status read_multiprocessor(const Context *context, Multiprocessor *out) {
  const struct {
    CUdevice_attribute attribute;
    int *value;
  } facts[] = {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &out->threads},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &out->blocks},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &out->registers},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &out->shared},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &out->reserved_shared},
  };
  for (size_t i = 0; i < COUNT_OF(facts); i++)
    TRY(read_attribute(context->runtime, context->device, facts[i].attribute, facts[i].value));
  return OK;
}

/* The counts are the driver's own; only the name of the limit is worked out here. */
Status function_occupancy(Function *function, int block, int shared, Occupancy *out) {
  Context *context = function->context;
  TRY(function_allow_shared(function, shared));
  int grid = 0;
  if (!block)
    TRY(DRIVER_CALL(context, cuOccupancyMaxPotentialBlockSize, &grid, &block, function->handle,
                    NULL, (size_t)shared, function->max_threads));
  TRY(DRIVER_CALL(context, cuOccupancyMaxActiveBlocksPerMultiprocessor, &out->blocks,
                  function->handle, block, (size_t)shared));
  Multiprocessor multiprocessor;
  TRY(read_multiprocessor(context, &multiprocessor));
  out->block = block;
  out->warps = out->blocks * ((block + WARP - 1) / WARP);
  out->share = (double)(out->warps * WARP) / multiprocessor.threads;
  out->limited_by =
      occupancy_limit(&multiprocessor, block, function->registers, function->static_shared + shared)
          .resource;
  return OK;
}
