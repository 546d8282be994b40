#include "driver/driver.h"

#include "emulator/emulator.h"

#include <pthread.h>
#include <stdio.h>

bool driver_forked;

static struct {
  Driver driver;
  const char *_Atomic path;
  Status status;
  char message[2048];
} gpu;

static void note_fork(void) { driver_forked = true; }

static void add_fork_handler(void) { pthread_atfork(NULL, NULL, note_fork); }

static void watch_for_fork(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_fork_handler);
}

static Status refuse_after_fork(void) {
  if (!driver_forked) return OK;
  return fail(ERR_DRIVER, "CUDA cannot be used in a process forked after its first use; fork "
                          "before using CUDA, or start a new program");
}

static void load_gpu(void) {
  const char *path = NULL;
  gpu.status = libcuda_open(&gpu.driver, &path);
  gpu.path = path;
  if (gpu.status == OK)
    watch_for_fork();
  else
    snprintf(gpu.message, sizeof gpu.message, "%s", failure_text());
}

Status driver_open_gpu(const Driver **driver) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TRY(refuse_after_fork());
  pthread_once(&once, load_gpu);
  if (gpu.status != OK) return fail(gpu.status, "%s", gpu.message);
  *driver = &gpu.driver;
  return OK;
}

Status driver_open_emulator(const Driver **driver) {
  TRY(refuse_after_fork());
  TRY(emulator_open(driver));
  watch_for_fork();
  return OK;
}

const char *driver_gpu_path(void) { return gpu.path; }

Status driver_failure(const Driver *driver, const char *call, CUresult result) {
  const char *name = NULL, *meaning = NULL;
  if (driver->cuGetErrorName) driver->cuGetErrorName(result, &name);
  if (driver->cuGetErrorString) driver->cuGetErrorString(result, &meaning);
  if (name)
    failure_set("%s failed with %s", call, name);
  else
    failure_set("%s failed with CUDA error %d", call, (int)result);
  if (meaning) failure_append(" (%s)", meaning);
  return result == CUDA_ERROR_OUT_OF_MEMORY ? ERR_DEVICE_MEMORY : ERR_DRIVER;
}
