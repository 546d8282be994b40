/* Kernel launches: checked as a GPU's driver checks them, then queued for the interpreter. */
#include "base/memory.h"
#include "emulator/api/allocations.h"
#include "emulator/api/modules.h"
#include "emulator/api/queue.h"
#include "emulator/api/textures.h"

#include <stdalign.h>
#include <string.h>

/* A AllowedRanges with all that it points to, in one block. */
typedef struct KeptWatch {
  AllowedRanges watch;
  Region regions[];
} KeptWatch;

typedef struct KernelWork {
  Work work;
  CUmodule module;
  InterpLaunch launch;
  KeptWatch *kept; /* may be NULL */
  pthread_t launcher;
  alignas(16) char parameters[];
} KernelWork;

/* A launch in progress: the data for the interpreter's callbacks. */
typedef struct Run {
  CUstream stream;
  bool asker;
} Run;

static _Thread_local KeptWatch *next_watch;
static _Thread_local HazardList *hazards;

void emu_collect_hazards(HazardList *list) { hazards = list; }

static char *keep_text(char **room, const char *text) {
  if (!text) return NULL;
  char *copy = *room;
  *room = stpcpy(copy, text) + 1;
  return copy;
}

CUresult emu_watch_next_launch(const AllowedRanges *watch) {
  mem_free(next_watch);
  size_t regions = watch->region_count * sizeof(Region);
  size_t texts =
      (watch->kernel ? strlen(watch->kernel) : 0) + (watch->site ? strlen(watch->site) : 0);
  KeptWatch *kept = next_watch = mem_alloc(sizeof *kept + regions + texts + 2);
  if (!kept) return CUDA_ERROR_OUT_OF_MEMORY;
  if (regions) memcpy(kept->regions, watch->regions, regions);
  char *room = (char *)kept->regions + regions;
  kept->watch = *watch;
  kept->watch.regions = kept->regions;
  kept->watch.kernel = keep_text(&room, watch->kernel);
  kept->watch.site = keep_text(&room, watch->site);
  return CUDA_SUCCESS;
}

/* Finds an address in the AllowedRanges's regions, which may include a variable of another module.
 */
static bool find_variable(CUstream stream, uint64_t address, uint64_t *start, uint64_t *size) {
  for (size_t i = 0; stream->watch && i < stream->watch->region_count; i++) {
    const Region *region = &stream->watch->regions[i];
    if (address - region->address >= region->size) continue;
    *start = region->address;
    *size = region->size;
    if (modules_hold(stream->context, *start, *size)) return true;
  }
  return false;
}

static bool find_allocation(void *data, uint64_t address, uint64_t *start, uint64_t *size) {
  const Run *run = data;
  machine_lock();
  const Allocation *allocation = allocation_at(address);
  bool found = allocation && allocation_is_reachable(allocation, run->stream->context);
  if (found) {
    *start = allocation->address;
    *size = allocation->size;
  } else {
    found = find_variable(run->stream, address, start, size);
  }
  machine_unlock();
  return found;
}

static const char *sample(void *data, const InterpFetch *fetch, uint32_t texel[4]) {
  const Run *run = data;
  machine_lock();
  const char *refusal = texture_fetch(run->stream->context, fetch, texel);
  machine_unlock();
  return refusal;
}

static bool must_stop(void *data) {
  const Run *run = data;
  machine_lock();
  bool stop = queue_interrupted(run->stream, run->asker);
  machine_unlock();
  return stop;
}

static CUresult report(const Fault *fault, const AllowedRanges *watch) {
  if (!watch || !watch->slot) return CUDA_ERROR_LAUNCH_FAILED;
  if (atomic_load(&watch->slot->full)) return CUDA_SUCCESS;
  fault_describe(fault, watch, watch->slot->text, sizeof watch->slot->text);
  atomic_store(&watch->slot->full, true);
  return CUDA_SUCCESS;
}

static CUresult run_kernel(const Work *work, CUstream stream, bool asker) {
  const KernelWork *kernel = (const KernelWork *)work;
  if (!kernel->module->owned.context) return CUDA_ERROR_LAUNCH_FAILED;
  InterpLaunch launch = kernel->launch;
  launch.host = (InterpHost){&(Run){stream, asker}, find_allocation, sample, must_stop};
  stream->watch = launch.watch;
  stream->launcher = kernel->launcher;
  Fault fault = {0};
  machine_unlock();
  Status status = interp_run(&launch, &fault);
  machine_lock();
  stream->watch = NULL;
  stream->interrupted = false;
  if (status == OK) return CUDA_SUCCESS;
  if (status == ERR_HOST_MEMORY)
    fault = (Fault){.kind = FAULT_OTHER, .detail = "could not be emulated: out of host memory"};
  return report(&fault, launch.watch);
}

static void drop_kernel(Work *work) {
  KernelWork *kernel = (KernelWork *)work;
  emulated_module_release(&kernel->module->owned);
  mem_free(kernel->kept);
}

static CUresult check_geometry(CUfunction function, const InterpLaunch *launch) {
  const InterpEntry *entry = function->entry;
  uint64_t threads = 1, blocks = 1;
  for (int axis = 0; axis < 3; axis++) {
    uint32_t block = launch->block[axis], grid = launch->grid[axis];
    if (!block ||
        block > (uint32_t)emulated_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis) || !grid ||
        grid > (uint32_t)emulated_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis) ||
        (entry->required_block[0] && block != entry->required_block[axis]))
      return CUDA_ERROR_INVALID_VALUE;
    threads *= block;
    blocks *= grid;
  }
  if (threads > entry->max_threads || launch->dynamic_shared > (uint32_t)function->dynamic_shared)
    return CUDA_ERROR_INVALID_VALUE;
  if (launch->cooperative &&
      blocks > (uint64_t)resident_blocks(function, (int)threads, launch->dynamic_shared) *
                   INTERP_MULTIPROCESSORS)
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  return CUDA_SUCCESS;
}

static CUresult queue_launch(const char *name, CUfunction function, InterpLaunch launch,
                             CUstream handle, void **each, void **extra) {
  BEGIN_CALL(name, true);
  CHECK(call.result);
  CUstream stream;
  CHECK(queue_resolve(call.context, handle, &stream));
  if (!function || function->module->owned.context != call.context)
    return CUDA_ERROR_INVALID_HANDLE;
  CHECK(check_geometry(function, &launch));
  const PtxSignature *signature = function->entry->signature;
  if (extra) return CUDA_ERROR_NOT_SUPPORTED;
  if (!each && signature->param_count) return CUDA_ERROR_INVALID_VALUE;
  KernelWork *kernel = work_new(sizeof *kernel + signature->param_bytes, run_kernel, drop_kernel);
  if (!kernel) return CUDA_ERROR_OUT_OF_MEMORY;
  kernel->module = function->module;
  kernel->module->references++;
  kernel->kept = next_watch;
  next_watch = NULL;
  kernel->launcher = pthread_self();
  kernel->launch = launch;
  kernel->launch.backwards = machine.backwards;
  kernel->launch.entry = function->entry;
  kernel->launch.parameters = kernel->parameters;
  kernel->launch.watch = kernel->kept ? &kernel->kept->watch : NULL;
  for (uint32_t i = 0; i < signature->param_count; i++)
    memcpy(kernel->parameters + signature->params[i]->offset, each[i], signature->params[i]->size);
  if (!hazards || stream->capturing) return queue_add(stream, &kernel->work);
  kernel->launch.hazards = hazards;
  CHECK(queue_add(stream, &kernel->work));
  queue_run(stream, queue_last_serial(), true);
  return CUDA_SUCCESS;
}

/* The pending AllowedRanges applies to one launch, so it is discarded even if that launch fails. */
static CUresult forget_watch(CUresult result) {
  mem_free(next_watch);
  next_watch = NULL;
  return result;
}

CUresult emu_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **each,
                              void **extra) {
  if (config->numAttrs) return forget_watch(CUDA_ERROR_NOT_SUPPORTED);
  InterpLaunch launch = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                         .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                         .dynamic_shared = config->sharedMemBytes};
  return forget_watch(queue_launch(OWN_NAME, function, launch, config->hStream, each, extra));
}

CUresult emu_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned shared, CUstream stream,
                                       void **each) {
  InterpLaunch launch = {.grid = {grid_x, grid_y, grid_z},
                         .block = {block_x, block_y, block_z},
                         .dynamic_shared = shared,
                         .cooperative = true};
  return forget_watch(queue_launch(OWN_NAME, function, launch, stream, each, NULL));
}
