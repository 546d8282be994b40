#include "runtime/checked/watchdog.h"

#include "base/clock.h"
#include "runtime/memory/buffer.h"

#include <stdlib.h>
#include <string.h>

/* A wait spins, as CUDA's own does, until a sleep would add at most 1% to its length. */
#define SPIN_SECONDS 0.02
#define PATIENCE_SECONDS 10
enum {
  NAP_NANOSECONDS = 200000,
  RECURSION_BYTES = 3 * 1024,
  HEAP_BYTES = GUARD_HEAP_GRANULES * sizeof(uint32_t)
};

static void release(Monitor *monitor, uint64_t address) {
  if (address) (void)DRIVER_CALL(monitor->context, cuMemFree, address);
}

static void close_monitor(Attachment *attachment) {
  Monitor *monitor = (Monitor *)attachment;
  release(monitor, monitor->control_address);
  release(monitor, monitor->control.heap);
  release(monitor, monitor->control.live);
  if (monitor->report) (void)DRIVER_CALL(monitor->context, cuMemFreeHost, monitor->report);
  mem_free(monitor->live);
}

/* Outside the pool, so that checking changes no figure that the user sees. */
static Status allocate(Monitor *monitor, size_t size, uint64_t *out) {
  CUdeviceptr address = 0;
  TRY(DRIVER_CALL(monitor->context, cuMemAlloc, &address, size));
  *out = address;
  monitor->is_sent = false;
  return OK;
}

Status monitor_get(Context *context, bool with_heap, Monitor **out) {
  Monitor *monitor = *out = attachment_get(&context->attachments, close_monitor, sizeof *monitor);
  if (!monitor) return ERR_HOST_MEMORY;
  monitor->context = context;
  if (!monitor->report) {
    void *report = NULL;
    TRY(DRIVER_CALL(context, cuMemHostAlloc, &report, sizeof(GuardReport),
                    CU_MEMHOSTALLOC_DEVICEMAP));
    monitor->report = report;
  }
  if (!monitor->control_address)
    TRY(allocate(monitor, sizeof(GuardControl), &monitor->control_address));
  if (with_heap && !monitor->control.heap)
    TRY(allocate(monitor, HEAP_BYTES, &monitor->control.heap));
  return OK;
}

static int by_address(const void *first, const void *second) {
  const Window *a = first, *b = second;
  return (a->low > b->low) - (a->low < b->low);
}

/* Lists the live buffers in address order. It merges overlaps, which the host's memory may have. */
static size_t list_live(const Pool *pool, Window *windows) {
  size_t count = 0, kept = 0;
  for (const Buffer *buffer = pool->live; buffer; buffer = buffer->next)
    if (buffer->size) windows[count++] = (Window){buffer->address, buffer->address + buffer->size};
  qsort(windows, count, sizeof *windows, by_address);
  for (size_t i = 0; i < count; i++) {
    if (!kept || windows[i].low >= windows[kept - 1].high)
      windows[kept++] = windows[i];
    else if (windows[i].high > windows[kept - 1].high)
      windows[kept - 1].high = windows[i].high;
  }
  return kept;
}

static Status make_room(Monitor *monitor, size_t count) {
  if (count <= monitor->live_capacity) return OK;
  release(monitor, monitor->control.live);
  monitor->control.live = monitor->live_capacity = 0;
  TRY(allocate(monitor, 2 * count * sizeof(Window), &monitor->control.live));
  monitor->live_capacity = 2 * count;
  return OK;
}

/* Uploads the sorted list of live buffers, unless the device has the same one already. */
static Status update_live(Monitor *monitor, Stream *stream) {
  size_t buffers = 0;
  for (const Buffer *buffer = monitor->context->pool.live; buffer; buffer = buffer->next) buffers++;
  Window *live = mem_alloc(buffers * sizeof *live);
  if (!live) return ERR_HOST_MEMORY;
  size_t count = list_live(&monitor->context->pool, live), bytes = count * sizeof *live;
  bool same = monitor->live_is_sent && count == monitor->control.live_count &&
              memcmp(live, monitor->live, bytes) == 0;
  mem_free(monitor->live);
  monitor->live = live;
  if (same) return OK;
  monitor->live_is_sent = monitor->is_sent = false;
  monitor->control.live_count = count;
  TRY(make_room(monitor, count));
  if (count)
    TRY(DRIVER_CALL(monitor->context, cuMemcpyHtoDAsync, monitor->control.live, live, bytes,
                    stream->handle));
  monitor->live_is_sent = true;
  return OK;
}

/* Guarded functions have larger frames, so a recursion gets three times CUDA's usual 1 KiB. */
static Status make_stack(Monitor *monitor, uint32_t reserve) {
  size_t size = 0, wanted = (size_t)reserve + RECURSION_BYTES;
  TRY(DRIVER_CALL(monitor->context, cuCtxGetLimit, &size, CU_LIMIT_STACK_SIZE));
  if (size < wanted) {
    TRY(DRIVER_CALL(monitor->context, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, wanted));
    size = wanted;
  }
  if (size != monitor->control.stack_size) monitor->is_sent = false;
  monitor->control.stack_size = size;
  return OK;
}

Status monitor_begin(Monitor *monitor, Stream *stream, bool any_array, uint32_t stack_reserve) {
  Context *context = monitor->context;
  if (monitor->report->cause) monitor->is_sent = false;
  *monitor->report = (GuardReport){0};
  if (stack_reserve) TRY(make_stack(monitor, stack_reserve));
  if (any_array) TRY(update_live(monitor, stream));
  if (monitor->control.heap && !monitor->heap_is_clean) {
    TRY(DRIVER_CALL(context, cuMemsetD8Async, monitor->control.heap, 0, HEAP_BYTES,
                    stream->handle));
    monitor->heap_is_clean = true;
  }
  if (!monitor->is_sent)
    TRY(DRIVER_CALL(context, cuMemcpyHtoDAsync, monitor->control_address, &monitor->control,
                    sizeof(GuardControl), stream->handle));
  monitor->is_sent = true;
  return OK;
}

static uint32_t peek(const uint32_t *word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

/* Asks the launch, which has run for `seconds`, to stop if it has timed out or Ctrl-C was pressed.
   True if it did ask. */
static bool ask_to_stop(Monitor *monitor, Vigil *vigil, uint32_t launch, double seconds) {
  const Runtime *runtime = monitor->context->runtime;
  double limit = vigil->timeout(vigil->data, launch);
  bool is_late = limit > 0 && seconds >= limit;
  if (!is_late && !(runtime->interrupted && runtime->interrupted(runtime->interrupt_data)))
    return false;
  vigil->timed_out = is_late;
  __atomic_store_n(&monitor->report->stop, launch, __ATOMIC_RELAXED);
  return true;
}

/* Polls the stream. A launch's time counts from when it first reports that it is running, not from
   when it was queued. */
static Status watch_over(Monitor *monitor, Stream *stream, Vigil *vigil) {
  double began = clock_seconds(), started = began, last_calm = began;
  for (uint32_t seen = 0; !vigil->gave_up;) {
    bool done = false;
    TRY(stream_done(stream, &done));
    if (done) break;
    double now = clock_seconds();
    uint32_t running = peek(&monitor->report->running);
    if (running != seen) started = now;
    seen = running;
    bool asked = running && ask_to_stop(monitor, vigil, running, now - started);
    if (!asked && !peek(&monitor->report->cause)) last_calm = now;
    vigil->gave_up = vigil->may_give_up && now - last_calm > PATIENCE_SECONDS;
    if (now - began > SPIN_SECONDS) nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
  }
  return OK;
}

Status monitor_wait(Monitor *monitor, Stream *stream, Vigil *vigil) {
  Status status = vigil->timeout ? watch_over(monitor, stream, vigil) : OK;
  /* Polling does not flush kernels' printf output; synchronizing does. */
  if (status == OK && !vigil->gave_up) status = stream_synchronize(stream);
  if (status != OK) monitor->is_sent = false;
  return status;
}
