#include "runtime/array/unwritten.h"

Status array_mark_unwritten(const Array *array, Stream *stream) {
  Buffer *buffer = array->buffer;
  if (!buffer->block || stream->recording) return OK;
  uint32_t *words = (uint32_t *)(uintptr_t)buffer->address;
  size_t count = buffer->block->capacity / sizeof *words;
  bool was_queued = buffer->order.stream || buffer->order.uses;
  if (!count || (!was_queued && *words == UNWRITTEN_WORD))
    return OK; /* unused since it was marked */
  /* Queued work would make the array's first user wait, which could hide a missing wait. */
  if (order_is_free_for(&buffer->order, NULL, false)) {
    order_forget(&buffer->order);
    fill_unwritten((char *)words, count * sizeof *words);
    return OK;
  }
  Access access = buffer_access(buffer, true);
  TRY(buffer_order(&access, stream));
  return DRIVER_CALL(stream->context, cuMemsetD32Async, buffer->address, UNWRITTEN_WORD, count,
                     stream->handle);
}
