/* Loads any text as PTX and runs its kernels for a moment. The sanitizers catch an access that the
   interpreter should have refused. */
#include "emulator/interp/interp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAY_SIZE = 1024, MAX_KERNELS = 4, MAX_SHARED = 48 << 10, MAX_LOCAL = 16 << 10, POLLS = 2 };

typedef struct Device {
  char *array;
  int polls;
} Device;

static bool find(void *data, uint64_t address, uint64_t *start, uint64_t *size) {
  *start = (uintptr_t)((Device *)data)->array;
  *size = ARRAY_SIZE;
  return address - *start < *size;
}

static const char *sample(void *data, const InterpFetch *fetch, uint32_t texel[4]) {
  (void)data;
  texel[0] = (uint32_t)fetch->dimensions;
  return fetch->texture ? NULL : "read from no texture";
}

static bool stop(void *data) { return ++((Device *)data)->polls >= POLLS; }

/* Each parameter of 8 bytes points to the one array. */
static void run(const InterpEntry *entry) {
  Device device = {.array = calloc(1, ARRAY_SIZE)};
  const PtxSignature *signature = entry->signature;
  char *parameters = calloc(1, signature->param_bytes + 1);
  for (uint32_t i = 0; device.array && parameters && i < signature->param_count; i++)
    if (signature->params[i]->size == sizeof device.array)
      memcpy(parameters + signature->params[i]->offset, (void *)&device.array, sizeof device.array);
  InterpLaunch launch = {.entry = entry,
                         .grid = {2, 1, 1},
                         .block = {20, 2, 1},
                         .dynamic_shared = 100,
                         .cooperative = true,
                         .parameters = parameters,
                         .host = {&device, find, sample, stop}};
  Fault fault;
  char text[FAULT_TEXT_SIZE];
  if (device.array && parameters && interp_run(&launch, &fault) == ERR_KERNEL)
    fault_describe(&fault, NULL, text, sizeof text);
  free(parameters);
  free(device.array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static bool silenced;
  if (!silenced) silenced = freopen("/dev/null", "w", stdout) != NULL;
  InterpModule *module;
  if (interp_load((const char *)data, size, &module) != OK) return 0;
  for (size_t i = 0; i < interp_entry_count(module) && i < MAX_KERNELS; i++) {
    const InterpEntry *entry = interp_entry_at(module, i);
    if (entry->shared_size <= MAX_SHARED && entry->local_size <= MAX_LOCAL) run(entry);
  }
  interp_unload(module);
  return 0;
}
