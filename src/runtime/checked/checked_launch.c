#include "runtime/checked/checked_launch.h"

#include "runtime/checked/guarded_module.h"
#include "runtime/checked/watchdog.h"
#include "runtime/launch/printf_flush.h"
#include "runtime/stream/capture.h"

#include <stdio.h>

static atomic_bool emulate_guards;

void check_emulate_guards(bool wanted) { emulate_guards = wanted; }

typedef struct Checked {
  const GuardedCode *code;
  AllowedRanges watch;
} Checked;

/* Guarded launches that the host waits for together: a single one, or all those of a graph. They
   are numbered from 1. */
typedef struct Batch {
  ReplayHooks hooks;  /* set only in a graph */
  Watchdog *watchdog; /* NULL where the emulator does the checking */
  Checked *launches;
  size_t count, capacity;
  uint32_t stack_reserve;
  bool loops, may_stall, any_array;
} Batch;

static void close_batch(Attachment *attachment) {
  Batch *batch = (Batch *)attachment;
  for (size_t i = 0; i < batch->count; i++) launch_ranges_free(&batch->launches[i].watch);
  mem_free(batch->launches);
}

static double timeout_of(const void *data, uint32_t launch) {
  const Batch *batch = data;
  return launch <= batch->count ? batch->launches[launch - 1].watch.timeout : 0;
}

/* If the address can have come from only one argument, names that argument in the fault, however
   far outside it the address is. */
static void name_argument(const Checked *checked, const GuardReport *report, Fault *fault) {
  const GuardSite *site = &checked->code->guarded.sites[report->site];
  const AllowedRanges *watch = &checked->watch;
  for (size_t i = 0; site->strict && !site->variable && i < watch->region_count; i++) {
    const Region *region = &watch->regions[i];
    if (region->address != report->range.low ||
        region->address + region->size != report->range.high || !region->size)
      continue;
    fault->nearest = *region;
    return;
  }
}

static Status explain(const Batch *batch, bool timed_out) {
  const GuardReport *report = batch->watchdog->report;
  if (report->launch - 1 >= batch->count)
    return fail(ERR_KERNEL, "a kernel faulted in code that it reached from a checked kernel's");
  const Checked *checked = &batch->launches[report->launch - 1];
  Fault fault;
  char text[FAULT_TEXT_SIZE];
  guard_explain(checked->code->module, &checked->code->guarded, report, &fault);
  if (fault.kind == FAULT_BOUNDS || fault.kind == FAULT_MISALIGNED)
    name_argument(checked, report, &fault);
  if (fault.kind == FAULT_INTERRUPT && timed_out) fault.kind = FAULT_TIMEOUT;
  fault_describe(&fault, &checked->watch, text, sizeof text);
  return fail(ERR_KERNEL, "%s", text);
}

static Status begin(ReplayHooks *hooks, Stream *stream) {
  const Batch *batch = (Batch *)hooks;
  if (!batch->watchdog) return OK;
  return watchdog_begin(batch->watchdog, stream, batch->any_array, batch->stack_reserve);
}

/* Marks the context as ruined. A deadlocked kernel cannot be stopped, and every later wait would
   hang on it. */
static Status abandon(const Batch *batch) {
  Context *context = batch->watchdog->context;
  if (batch->watchdog->report->cause)
    (void)explain(batch, false);
  else
    failure_set("%s cannot be stopped", batch->launches->watch.kernel);
  failure_append("; its threads seem to wait for each other for ever, at a barrier or in a warp "
                 "function, so device %d is lost to this process. The emulator "
                 "(CUDALUA_BACKEND=emulator) can tell where",
                 context->device->id);
  snprintf(context->ruin_text, sizeof context->ruin_text, "%s", failure_text());
  context->ruin = context->ruin_text;
  /* Flushing the context's printf output, or releasing it, would wait for the kernel too. */
  printing_end(context);
  context->printing = context->primary = false;
  return ERR_DRIVER;
}

static Status finish(ReplayHooks *hooks, Stream *stream) {
  const Batch *batch = (Batch *)hooks;
  if (!batch->watchdog) return stream_synchronize(stream);
  WaitState state = {.timeout = batch->loops || batch->may_stall ? timeout_of : NULL,
                     .data = batch,
                     .may_give_up = batch->may_stall && !hooks->after};
  Status status = watchdog_wait(batch->watchdog, stream, &state);
  if (state.gave_up) return abandon(batch);
  if (status != OK && status != ERR_KERNEL) return status;
  return batch->watchdog->report->cause ? explain(batch, state.timed_out) : status;
}

/* When the emulator runs guarded code, the guards do the checking. So the emulator must allow all
   that a GPU would, including the variables borrowed from the unguarded module. */
static Status queue_emulated_guards(const Launch *launch, const GuardedCode *code,
                                    Function *kernel) {
  size_t count = code->guarded.range_count - code->guarded.first_variable;
  const AddressRange *variables = code->table->ranges + code->guarded.first_variable;
  Region *regions = mem_zalloc(count + 1, sizeof *regions);
  if (!regions) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < count; i++)
    regions[i] =
        (Region){.address = variables[i].low, .size = variables[i].high - variables[i].low};
  regions[count].size = INT64_MAX;
  AllowedRanges watch = {.kernel = "guarded code",
                         .regions = regions,
                         .region_count = count + 1,
                         .slot = &code->context->fault};
  Status status = launch_queue(launch, kernel, &watch);
  mem_free(regions);
  return status;
}

static Status queue_guarded(const Launch *launch, Batch *batch) {
  Stream *stream = launch->stream;
  GuardedCode *code = NULL;
  Function *kernel = NULL;
  Watchdog *watchdog = NULL;
  TRY(guarded_code_for(launch, &code, &kernel));
  TRY(watchdog_get(stream->context, code->guarded.uses_heap, &watchdog));
  TRY(mem_reserve(&batch->launches, &batch->capacity, batch->count + 1, sizeof(Checked)));
  Checked *checked = &batch->launches[batch->count];
  checked->code = code;
  TRY(launch_ranges(launch, &checked->watch));
  code->table->control = watchdog->control_address;
  code->table->report = (uintptr_t)watchdog->report;
  code->table->launch = (uint32_t)++batch->count;
  guarded_code_describe(code, launch, &checked->watch);
  TRY(guarded_code_reserve_stack(code, kernel));
  if (code->table->stack_reserve > batch->stack_reserve)
    batch->stack_reserve = code->table->stack_reserve;
  batch->watchdog = watchdog;
  batch->loops |= code->guarded.loops;
  batch->may_stall |= code->guarded.may_stall;
  batch->any_array |= code->table->any_array;
  if (!stream->recording) TRY(begin(&batch->hooks, stream));
  TRY(guarded_code_prepare(code, stream));
  if (stream->context->driver->emulated) return queue_emulated_guards(launch, code, kernel);
  return launch_queue(launch, kernel, NULL);
}

static Status queue(const Launch *launch, Batch *batch) {
  if (!launch->stream->context->driver->emulated || emulate_guards)
    return queue_guarded(launch, batch);
  AllowedRanges watch;
  TRY(launch_ranges(launch, &watch));
  Status status = launch_queue(launch, launch->function, &watch);
  launch_ranges_free(&watch);
  return status;
}

static Status record(const Launch *launch, Recording *recording) {
  Batch *batch = attachment_get(&recording->hooks, close_batch, sizeof *batch);
  if (!batch) return ERR_HOST_MEMORY;
  batch->hooks.before = begin;
  batch->hooks.after = finish;
  return queue(launch, batch);
}

Status check_launch(const Launch *launch) {
  if (!launch->kernel->info->has_ptx)
    return fail(ERR_USAGE,
                "%s was loaded without PTX, so it can be neither checked nor given a timeout; "
                "load its source or its PTX",
                launch->kernel->label);
  if (launch->stream->recording) return record(launch, launch->stream->recording);
  Batch batch = {0};
  Status status = queue(launch, &batch);
  if (status == OK) status = finish(&batch.hooks, launch->stream);
  close_batch(&batch.hooks.attachment);
  return status;
}
