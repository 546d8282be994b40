#include "runtime/ops/block_counter.h"

#include "runtime/array/array.h"

/* Streams that get the same counter are ordered by it, as by any other memory. */
enum { COUNTERS = 64 };

typedef struct Arrivals {
  Attachment attachment;
  Context *context;
  Array counters;
  uint32_t launches; /* since the counters were cleared; it wraps to 0, which clears them again */
} Arrivals;

static void close_arrivals(Attachment *attachment) {
  array_release(&((Arrivals *)attachment)->counters);
}

static void free_counters(void *data) {
  Arrivals *arrivals = data;
  (void)DRIVER_CALL(arrivals->context, cuMemFree, arrivals->counters.address);
}

/* The counters live as long as the context, so they bypass the pool and its statistics. */
static Status make_counters(Arrivals *arrivals, Context *context) {
  Array *counters = &arrivals->counters;
  arrivals->context = context;
  TRY(array_describe(counters, dtype_scalar(DTYPE_UINT64), 1, &(int64_t){COUNTERS}));
  TRY(DRIVER_CALL(context, cuMemAlloc, &counters->address, array_bytes(counters)));
  Status status = buffer_borrow(context, MEMORY_DEVICE, counters->address, array_bytes(counters),
                                free_counters, arrivals, &counters->buffer);
  if (status != OK) free_counters(arrivals);
  return status;
}

Status arrivals_take(Stream *stream, Access *counter, uint64_t *epoch) {
  Arrivals *arrivals =
      attachment_get(&stream->context->attachments, close_arrivals, sizeof *arrivals);
  if (!arrivals) return ERR_HOST_MEMORY;
  Array *counters = &arrivals->counters;
  if (!counters->buffer) TRY(make_counters(arrivals, stream->context));
  if (arrivals->launches == 0) TRY(array_fill(counters, &(uint64_t){0}, stream));
  *epoch = (uint64_t)arrivals->launches++ << 32;
  *counter = array_access(counters, true);
  counter->address += stream->id % COUNTERS * sizeof *epoch;
  counter->size = sizeof *epoch;
  return OK;
}
