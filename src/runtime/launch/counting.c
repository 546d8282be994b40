#include "runtime/launch/counting.h"

#include "ptx/rewrite/rewriter.h"
#include "runtime/stream/upload.h"

#include <string.h>

enum { LEAST_TARGET = 70 }; /* for `match` */

static void close_counting(Attachment *attachment) {
  Counting *self = (Counting *)attachment;
  counted_free(&self->counted);
  ptx_free(self->module);
  *self = (Counting){.attachment = self->attachment};
}

static Status build(Counting *self, const Launch *launch) {
  const KernelInfo *info = launch->kernel->info;
  const char *ptx = function_ptx(launch->function);
  if (!info->has_ptx) return fail(ERR_USAGE, "it has no PTX; load its source or its PTX");
  TRY(ptx_parse(ptx, strlen(ptx), &self->module));
  if (self->module->target < LEAST_TARGET)
    return fail(ERR_USAGE,
                "that needs code for sm_%d or later, got sm_%u; the emulator "
                "(CUDALUA_BACKEND=emulator) gives the same counts",
                LEAST_TARGET, self->module->target);
  TRY(count_kernel(self->module, ptx_function(self->module, info->entry),
                   (uint32_t)launch->function->registers,
                   info->traits.grid_sync ? FEW_REGISTERS : BLOCK_REGISTERS, &self->counted));
  self->tallies = arena_alloc(&self->module->arena, self->counted.tally_count * sizeof(Tally));
  self->samples = arena_alloc(&self->module->arena, self->counted.tally_count * sizeof(Sample));
  if (!self->tallies || !self->samples) return ERR_HOST_MEMORY;
  TRY(function_rewritten(launch->kernel, launch->function, &self->counted.ptx, &self->kernel));
  text_free(&self->counted.ptx);
  return OK;
}

static void add_up(Counting *self, const Tally *table) {
  size_t count = self->counted.tally_count, all = self->counted.copies * count;
  memset(self->tallies, 0, count * sizeof(Tally));
  memcpy(self->samples, table + all, count * sizeof(Sample));
  for (size_t i = 0; i < all; i++) {
    Tally *sum = &self->tallies[i % count], part = table[i];
    *sum = (Tally){sum->requests + part.requests, sum->idle_lanes + part.idle_lanes,
                   sum->ideal + part.ideal, sum->excess + part.excess};
  }
}

/* `accesses` has room for one more than the launch's. */
static Status run(Counting *self, const Launch *launch, Buffer *table, Access *accesses,
                  Tally *copy) {
  if (!accesses || !copy) return ERR_HOST_MEMORY;
  Stream *stream = launch->stream;
  Context *context = stream->context;
  Launch counted = *launch;
  counted.kernel = self->kernel;
  counted.function = self->kernel->functions;
  counted.checked = false;
  counted.timeout = 0;
  counted.accesses =
      memcpy(accesses, launch->accesses, (size_t)launch->access_count * sizeof(Access));
  Access *all = &accesses[counted.access_count++];
  *all = buffer_access(table, true);
  CUdeviceptr variable = 0;
  TRY(DRIVER_CALL(context, cuModuleGetGlobal, &variable, NULL, counted.function->code,
                  COUNT_TABLE));
  TRY(upload_bytes(stream, variable, &table->address, sizeof table->address));
  TRY(buffer_order(all, stream));
  TRY(DRIVER_CALL(context, cuMemsetD8Async, table->address, 0, table->size, stream->handle));
  TRY(launch_run(&counted));
  TRY(buffer_order(all, stream));
  Status copied =
      DRIVER_CALL(context, cuMemcpyDtoHAsync, copy, table->address, table->size, stream->handle);
  TRY(stream_synchronize(stream));
  if (copied == OK) add_up(self, copy);
  return copied;
}

Status launch_counted(const Launch *launch, const Counting **out) {
  Counting *self = attachment_get(&launch->function->attachments, close_counting, sizeof *self);
  if (!(*out = self)) return ERR_HOST_MEMORY;
  Status status = self->kernel ? OK : build(self, launch);
  if (status != OK) {
    close_counting(&self->attachment);
    return fail(status, "%s cannot be analysed: %s", launch->kernel->label, failure_text());
  }
  Buffer *table = NULL;
  size_t size = count_table_size(&self->counted);
  TRY(buffer_create(launch->stream->context, MEMORY_DEVICE, size, launch->stream, &table));
  Access *accesses = mem_alloc(((size_t)launch->access_count + 1) * sizeof *accesses);
  Tally *copy = mem_alloc(size);
  status = run(self, launch, table, accesses, copy);
  mem_free(copy);
  mem_free(accesses);
  buffer_release(table);
  return status;
}
