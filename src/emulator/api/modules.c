#include "emulator/api/modules.h"

#include "base/memory.h"
#include "base/occupancy.h"
#include "emulator/api/queue.h"

#include <stdio.h>
#include <string.h>

#define LIMIT(name) emulated_attribute(CU_DEVICE_ATTRIBUTE_##name)

void emulated_module_release(Owned *owned) {
  CUmodule module = (CUmodule)owned;
  if (--module->references) return;
  interp_unload(module->code);
  mem_free(module);
}

bool modules_hold(CUcontext context, CUdeviceptr address, size_t size) {
  for (const Owned *owned = context->owned[RESOURCE_MODULE]; owned; owned = owned->next)
    if (interp_variable_holding(((const struct CUmod_st *)owned)->code, address, size)) return true;
  return false;
}

static bool is_machine_code(const char *image) {
  return strncmp(image, "\177ELF", 4) == 0 || strncmp(image, "\x50\xED\x55\xBA", 4) == 0;
}

/* Puts the failure message where the options ask for the error log. */
static void write_log(unsigned count, const CUjit_option *options, void **values) {
  char *log = NULL;
  size_t size = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = values[i];
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = (unsigned)(uintptr_t)values[i];
  }
  if (log && size) snprintf(log, size, "%s", failure_text());
}

/* Refuses kernels over the limits of shared or constant memory, as a GPU's assembler does. */
static Status check_entries(const InterpModule *code) {
  for (size_t i = 0; i < interp_entry_count(code); i++) {
    const InterpEntry *entry = interp_entry_at(code, i);
    if (entry->shared_size > (uint32_t)LIMIT(MAX_SHARED_MEMORY_PER_BLOCK))
      return fail(ERR_COMPILE,
                  "%s declares %u bytes of shared memory, and the limit is %d; more must be "
                  "dynamic (extern __shared__)",
                  entry->name, entry->shared_size, LIMIT(MAX_SHARED_MEMORY_PER_BLOCK));
    if (entry->constant_size > (uint32_t)LIMIT(TOTAL_CONSTANT_MEMORY))
      return fail(ERR_COMPILE,
                  "the module declares %u bytes of constant memory, and the limit is %d",
                  entry->constant_size, LIMIT(TOTAL_CONSTANT_MEMORY));
  }
  return OK;
}

static Status wrap_code(CUcontext context, InterpModule *code, CUmodule *out) {
  TRY(check_entries(code));
  size_t count = interp_entry_count(code);
  CUmodule module = mem_alloc(sizeof *module + count * sizeof module->functions[0]);
  if (!module) return ERR_HOST_MEMORY;
  module->references = 1;
  module->code = code;
  for (size_t i = 0; i < count; i++) {
    const InterpEntry *entry = interp_entry_at(code, i);
    int room = LIMIT(MAX_SHARED_MEMORY_PER_BLOCK) - (int)entry->shared_size;
    module->functions[i] = (struct CUfunc_st){module, entry, room};
  }
  owned_add(&module->owned, context, RESOURCE_MODULE, emulated_module_release);
  *out = module;
  return OK;
}

CUresult emu_cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned option_count,
                                CUjit_option *options, void **values) {
  ENTER();
  if (!image) return CUDA_ERROR_INVALID_VALUE;
  if (is_machine_code(image)) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  InterpModule *code = NULL;
  Status status = interp_load(image, strlen(image), &code);
  if (status == OK) status = wrap_code(call.context, code, out);
  if (status == OK) return CUDA_SUCCESS;
  interp_unload(code);
  write_log(option_count, options, values);
  return status == ERR_HOST_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_PTX;
}

/* As on a GPU, it waits for all the work of the context. */
CUresult emu_cuModuleUnload(CUmodule module) {
  ENTER_TO_RELEASE();
  if (!module || module->owned.context != call.context) return CUDA_ERROR_INVALID_HANDLE;
  queue_run_context(call.context);
  owned_destroy(&module->owned);
  return call.result;
}

CUresult emu_cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
  ENTER();
  if (!module || module->owned.context != call.context) return CUDA_ERROR_INVALID_HANDLE;
  for (size_t i = 0; i < interp_entry_count(module->code); i++) {
    if (strcmp(module->functions[i].entry->name, name) != 0) continue;
    *out = &module->functions[i];
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult emu_cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module,
                               const char *name) {
  ENTER();
  if (!module || module->owned.context != call.context) return CUDA_ERROR_INVALID_HANDLE;
  uint64_t start, length;
  if (!interp_find_variable(module->code, name, &start, &length)) return CUDA_ERROR_NOT_FOUND;
  if (address) *address = start;
  if (size) *size = length;
  return CUDA_SUCCESS;
}

CUresult emu_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  ENTER();
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  const InterpEntry *entry = function->entry;
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = (int)entry->max_threads; break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = (int)entry->shared_size; break;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: *value = (int)entry->constant_size; break;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = (int)entry->local_size; break;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = (int)entry->registers; break;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: *value = (int)entry->ptx_target; break;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: *value = 10 * INTERP_MAJOR + INTERP_MINOR; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = function->dynamic_shared; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult emu_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER();
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return CUDA_SUCCESS;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
      value > LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - (int)function->entry->shared_size)
    return CUDA_ERROR_INVALID_VALUE;
  function->dynamic_shared = value;
  return CUDA_SUCCESS;
}

int resident_blocks(CUfunction function, int threads, size_t dynamic_shared) {
  const InterpEntry *entry = function->entry;
  if (threads > LIMIT(MAX_THREADS_PER_BLOCK) || dynamic_shared > (size_t)function->dynamic_shared)
    return 0;
  Multiprocessor multiprocessor = {
      LIMIT(MAX_THREADS_PER_MULTIPROCESSOR), LIMIT(MAX_BLOCKS_PER_MULTIPROCESSOR),
      LIMIT(MAX_REGISTERS_PER_MULTIPROCESSOR), LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK)};
  return occupancy_limit(&multiprocessor, threads, (int)entry->registers,
                         (int)(entry->shared_size + dynamic_shared))
      .blocks;
}

CUresult emu_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                         int threads, size_t shared) {
  ENTER();
  if (!function || threads <= 0) return CUDA_ERROR_INVALID_VALUE;
  *blocks = resident_blocks(function, threads, shared);
  return CUDA_SUCCESS;
}

/* Finds the largest block size among those that keep the most threads resident. */
CUresult emu_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                              CUoccupancyB2DSize to_shared, size_t shared,
                                              int limit) {
  ENTER();
  if (!function || limit < 0) return CUDA_ERROR_INVALID_VALUE;
  int largest = (int)function->entry->max_threads, warp = LIMIT(WARP_SIZE), most = 0;
  if (limit && limit < largest) largest = limit;
  *grid = *block = 0;
  for (int threads = largest; threads > 0; threads = (threads - 1) / warp * warp) {
    int blocks = resident_blocks(function, threads, to_shared ? to_shared(threads) : shared);
    if (blocks * threads <= most) continue;
    most = blocks * threads;
    *grid = blocks * INTERP_MULTIPROCESSORS;
    *block = threads;
  }
  return CUDA_SUCCESS;
}
