#include "runtime/ops/block_counter.h"

#include "runtime/array/array.h"

/* Streams that get the same counter are ordered by it, as by any other memory. */
enum { COUNTERS = 64 };

typedef struct BlockCounters {
  Attachment attachment;
  Context *context;
  Array counters;
  uint32_t launches; /* since the counters were cleared; it wraps to 0, which clears them again */
} BlockCounters;

static void close_counters(Attachment *attachment) {
  array_release(&((BlockCounters *)attachment)->counters);
}

static void free_counters(void *data) {
  BlockCounters *state = data;
  (void)DRIVER_CALL(state->context, cuMemFree, state->counters.address);
}

/* The counters live as long as the context, so they bypass the pool and its statistics. */
static Status make_counters(BlockCounters *state, Context *context) {
  Array *counters = &state->counters;
  state->context = context;
  TRY(array_describe(counters, dtype_scalar(DTYPE_UINT64), 1, &(int64_t){COUNTERS}));
  TRY(DRIVER_CALL(context, cuMemAlloc, &counters->address, array_bytes(counters)));
  Status status = buffer_borrow(context, MEMORY_DEVICE, counters->address, array_bytes(counters),
                                free_counters, state, &counters->buffer);
  if (status != OK) free_counters(state);
  return status;
}

Status block_counter_take(Stream *stream, Access *counter, uint64_t *generation) {
  BlockCounters *state =
      attachment_get(&stream->context->attachments, close_counters, sizeof *state);
  if (!state) return ERR_HOST_MEMORY;
  Array *counters = &state->counters;
  if (!counters->buffer) TRY(make_counters(state, stream->context));
  if (state->launches == 0) TRY(array_fill(counters, &(uint64_t){0}, stream));
  *generation = (uint64_t)state->launches++ << 32;
  *counter = array_access(counters, true);
  counter->address += stream->id % COUNTERS * sizeof *generation;
  counter->size = sizeof *generation;
  return OK;
}
