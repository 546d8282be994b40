/* Opens the driver: libcuda, or the emulator. Process-wide and thread-safe. */
#ifndef CUDALUA_DRIVER_DRIVER_H
#define CUDALUA_DRIVER_DRIVER_H

#include "base/driver_table.h"
#include "base/status.h"

/* Loads and initialises libcuda, once. ERR_UNAVAILABLE means no driver, only the toolkit's stub,
   or no device; ERR_DRIVER means a driver that is present but broken. */
Status driver_open_gpu(const Driver **driver);

/* What driver_open_gpu does the first time. `path` gets the file that was loaded, even on failure;
   the string lives as long as the process. */
Status libcuda_open(Driver *driver, const char **path);

Status driver_open_emulator(const Driver **driver);

/* The file that driver_open_gpu loaded, or NULL. */
const char *driver_gpu_path(void);

/* Sets the message, with the CUDA_ERROR_* name, for a failed `call`; gives ERR_DEVICE_MEMORY for
   CUDA_ERROR_OUT_OF_MEMORY and ERR_DRIVER for the rest. */
Status driver_failure(const Driver *driver, const char *call, CUresult result);

static inline Status driver_status(const Driver *driver, const char *call, CUresult result) {
  return result == CUDA_SUCCESS ? OK : driver_failure(driver, call, result);
}

/* Calls a driver function that needs no context, and gives a Status. */
#define CONTEXT_FREE_CALL(driver, function, ...)                                                   \
  driver_status((driver), #function, (driver)->function(__VA_ARGS__))

/* True in the child of a fork made after a driver was opened. It must not call the driver. */
extern bool driver_forked;

#endif
