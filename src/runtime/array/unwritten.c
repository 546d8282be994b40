#include "runtime/array/unwritten.h"

Status array_mark_unwritten(const Array *array, Stream *stream) {
  Buffer *buffer = array->buffer;
  if (!buffer->block || stream->recording) return OK;
  size_t size = buffer->size + -buffer->size % sizeof(uint32_t);
  if (size > buffer->block->capacity) size = buffer->block->capacity;
  /* Queued work would make the array's first user wait, which could hide a missing wait. */
  if (order_is_free_for(&buffer->order, NULL, false)) {
    fill_unwritten((char *)(uintptr_t)buffer->address, size);
    return OK;
  }
  Access access = buffer_access(buffer, true);
  TRY(buffer_order(&access, stream));
  return DRIVER_CALL(stream->context, cuMemsetD32Async, buffer->address, UNWRITTEN_WORD,
                     size / sizeof(uint32_t), stream->handle);
}
