#include "runtime/launch/launch.h"

#include "base/memory.h"
#include "runtime/checked/checked_launch.h"
#include "runtime/launch/device_errors.h"
#include "runtime/launch/printf_flush.h"
#include "runtime/stream/capture.h"
#include "runtime/stream/profile.h"

#include <stdio.h>
#include <string.h>

enum { USUAL_PARAMS = 64, CALLER_TEXT_SIZE = CALLER_SOURCE_SIZE + 16 };

/* Only guarded code can be stopped. */
static bool is_checked(const Launch *launch) { return launch->checked || launch->timeout > 0; }

static CUlaunchConfig config_of(const Launch *launch) {
  const unsigned *grid = launch->geometry.grid, *block = launch->geometry.block;
  return (CUlaunchConfig){grid[0],
                          grid[1],
                          grid[2],
                          block[0],
                          block[1],
                          block[2],
                          launch->geometry.shared,
                          launch->stream->handle,
                          NULL,
                          0};
}

static Status queue_cooperative(const Launch *launch, const Function *function, void **pointers) {
  const unsigned *grid = launch->geometry.grid, *block = launch->geometry.block;
  Context *context = function->context;
  int threads = (int)(block[0] * block[1] * block[2]), resident = 0;
  TRY(DRIVER_CALL(context, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, function->handle,
                  threads, launch->geometry.shared));
  long long most = (long long)resident * context->device->multiprocessors,
            blocks = (long long)grid[0] * grid[1] * grid[2];
  if (blocks > most)
    return fail(ERR_USAGE,
                "%s: a cooperative launch needs all its blocks running at once, and the limit for "
                "blocks of %d threads is %lld, got %lld; use a smaller grid and a grid-stride loop",
                launch->kernel->label, threads, most, blocks);
  return DRIVER_CALL(context, cuLaunchCooperativeKernel, function->handle, grid[0], grid[1],
                     grid[2], block[0], block[1], block[2], launch->geometry.shared,
                     launch->stream->handle, pointers);
}

static Status queue_with(const Launch *launch, const Function *function, void **pointers) {
  const KernelInfo *info = launch->kernel->info;
  for (int i = 0; i < info->param_count; i++)
    pointers[i] = (char *)launch->params + info->params[i].offset;
  if (launch->cooperative || info->traits.grid_sync)
    return queue_cooperative(launch, function, pointers);
  CUlaunchConfig config = config_of(launch);
  return DRIVER_CALL(function->context, cuLaunchKernelEx, &config, function->handle, pointers,
                     NULL);
}

static Status queue(const Launch *launch, const Function *function) {
  void *usual[USUAL_PARAMS];
  int count = launch->kernel->info->param_count;
  if (count <= USUAL_PARAMS) return queue_with(launch, function, usual);
  void **pointers = mem_alloc((size_t)count * sizeof *pointers);
  Status status = pointers ? queue_with(launch, function, pointers) : ERR_HOST_MEMORY;
  mem_free(pointers);
  return status;
}

static Status queue_watched(const Launch *launch, const Function *function,
                            const AllowedRanges *watch) {
  Context *context = function->context;
  if (!watch || !context->driver->emulated) return queue(launch, function);
  TRY(DRIVER_CALL(context, watch_next_launch, watch));
  return queue(launch, function);
}

Status launch_queue(const Launch *launch, Function *function, const AllowedRanges *watch) {
  TRY(function_allow_shared(function, (int)launch->geometry.shared));
  if (!function->context->runtime->profiler) return queue_watched(launch, function, watch);
  TRY(profile_begin(launch->stream, launch->title ? launch->title : launch->kernel->info->name));
  TRY(queue_watched(launch, function, watch));
  return profile_end(launch->stream);
}

static void set_region(Region *region, CUdeviceptr address, size_t size, uint32_t element_size,
                       const char *name) {
  *region = (Region){.address = address, .size = size, .element_size = element_size};
  if (name) snprintf(region->name, sizeof region->name, "%s", name);
}

static uint32_t parameter_of(const Launch *launch, const Access *access) {
  const KernelInfo *info = launch->kernel->info;
  for (const Param *param = info->params; param < info->params + info->param_count; param++)
    if (param->name == access->name && param->size == sizeof access->address &&
        !memcmp((char *)launch->params + param->offset, &access->address, param->size))
      return 1 + param->offset / param->size;
  return 0;
}

Status launch_ranges(const Launch *launch, AllowedRanges *watch) {
  Context *context = launch->stream->context;
  const Buffer *live = launch_reaches_any_array(launch) ? context->pool.live : NULL;
  size_t room = (size_t)launch->access_count + 1, count = 0;
  for (const Buffer *buffer = live; buffer; buffer = buffer->next) room++;
  Region *regions = mem_alloc(room * sizeof *regions + CALLER_TEXT_SIZE);
  if (!regions) return ERR_HOST_MEMORY;
  for (int i = 0; i < launch->access_count; i++) {
    const Access *access = &launch->accesses[i];
    set_region(&regions[count], access->address, access->size, access->element_size, access->name);
    regions[count++].parameter = parameter_of(launch, access);
  }
  if (context->error_buffer)
    set_region(&regions[count++], (uintptr_t)context->error_buffer, sizeof(ErrorBuffer), 0, NULL);
  for (const Buffer *buffer = live; buffer; buffer = buffer->next)
    if (buffer->size) set_region(&regions[count++], buffer->address, buffer->size, 0, NULL);
  char *caller = NULL;
  if (launch->caller && launch->caller->line &&
      (!is_checked(launch) || launch->stream->recording)) {
    caller = (char *)(regions + room);
    snprintf(caller, CALLER_TEXT_SIZE, "%s:%d", launch->caller->source, launch->caller->line);
  }
  *watch = (AllowedRanges){.kernel = launch->kernel->label,
                           .site = caller,
                           .regions = regions,
                           .region_count = count,
                           .timeout = launch->timeout,
                           .interrupted = context->runtime->interrupted,
                           .interrupt_data = context->runtime->interrupt_data,
                           .slot = &context->fault,
                           .warning = &context->warning};
  return OK;
}

void launch_ranges_free(AllowedRanges *watch) {
  mem_free((void *)watch->regions);
  watch->regions = NULL;
}

static Status dispatch(const Launch *launch) {
  if (is_checked(launch)) return check_launch(launch);
  if (!launch->stream->context->driver->emulated)
    return launch_queue(launch, launch->function, NULL);
  AllowedRanges watch;
  TRY(launch_ranges(launch, &watch));
  Status status = launch_queue(launch, launch->function, &watch);
  launch_ranges_free(&watch);
  /* The emulator runs such a kernel at once, so that the warning about its barriers names the line
   * of this launch. */
  const Summary *summary = launch->kernel->info->summary;
  bool may_warn = summary && summary->splits_barriers && !launch->stream->recording;
  return status == OK && may_warn ? stream_drain(launch->stream) : status;
}

static void release_module(void *module) { module_release(module); }

static inline void remember(const Launch *launch) {
  if (launch->caller)
    *history_add(&launch->stream->context->history, launch->kernel->label) = *launch->caller;
}

static inline Status order_accesses(const Launch *launch) {
  for (int i = 0; i < launch->access_count; i++)
    TRY(buffer_order(&launch->accesses[i], launch->stream));
  return OK;
}

__attribute__((noinline)) static Status run_with_extras(const Launch *launch) {
  Stream *stream = launch->stream;
  Kernel *kernel = launch->kernel;
  bool has_variables = launch->function->has_variables;
  if (stream->recording) {
    TRY(recording_hold(stream->recording, module_retain(kernel->module), release_module));
    stream->recording->reaches_any_array |= launch_reaches_any_array(launch);
  }
  if (kernel_may_print(kernel->info)) printing_begin(stream->context);
  if (has_variables) TRY(variables_before_launch(launch));
  TRY(order_accesses(launch));
  Status status = dispatch(launch);
  if (status == OK) remember(launch);
  if (!has_variables || (status != OK && status != ERR_KERNEL)) return status;
  TRY(variables_after_launch(launch));
  return status;
}

Status launch_before_writes(const Launch *launch) {
  return buffers_before_write(launch->accesses, (size_t)launch->access_count,
                              launch_reaches_any_array(launch), launch->stream);
}

/* Most launches need only the driver's call, which is quickest with the parameters in one buffer.
 */
HOT Status launch_run(const Launch *launch) {
  Function *function = launch->function;
  const Stream *stream = launch->stream;
  if (UNLIKELY(stream->context->runtime->recipes)) TRY(launch_before_writes(launch));
  if (UNLIKELY(!function->plain_bytes || stream->recording || stream->context->runtime->profiler ||
               is_checked(launch) || launch->cooperative ||
               (int)launch->geometry.shared > function->dynamic_shared))
    return run_with_extras(launch);
  TRY(order_accesses(launch));
  CUlaunchConfig config = config_of(launch);
  void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->params, CU_LAUNCH_PARAM_BUFFER_SIZE,
                    &function->plain_bytes, CU_LAUNCH_PARAM_END};
  TRY(DRIVER_CALL(stream->context, cuLaunchKernelEx, &config, function->handle, NULL, packed));
  remember(launch);
  return OK;
}
