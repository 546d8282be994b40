#include "runtime/stream/stream.h"

#include "base/memory.h"

Status stream_borrow(Context *context, CUstream handle, Stream **out) {
  static atomic_uint_fast64_t last_id;
  Stream *stream = mem_alloc(sizeof *stream);
  if (!stream) return ERR_HOST_MEMORY;
  *stream = (Stream){handle,          context,         .references = 1,         .borrowed = true,
                     .id = ++last_id, .generation = 1, .next = context->streams};
  if (stream->next) stream->next->previous = stream;
  context->streams = stream;
  *out = stream;
  return OK;
}

static void remove_stream(Stream *stream) {
  *(stream->previous ? &stream->previous->next : &stream->context->streams) = stream->next;
  if (stream->next) stream->next->previous = stream->previous;
  mem_free(stream);
}

Status stream_create(Context *context, unsigned flags, int priority, Stream **out) {
  Stream *stream = NULL;
  TRY(stream_borrow(context, NULL, &stream));
  stream->borrowed = false;
  Status status =
      DRIVER_CALL(context, cuStreamCreateWithPriority, &stream->handle, flags, priority);
  if (status == OK)
    *out = stream;
  else
    remove_stream(stream);
  return status;
}

Stream *stream_retain(Stream *stream) {
  if (stream) stream->references++;
  return stream;
}

void stream_release(Stream *stream) {
  if (!stream || --stream->references > 0) return;
  Context *context = stream->context;
  (void)stream_drain(stream); /* after this, context_synchronize cannot find the stream */
  if (stream->marker) (void)DRIVER_CALL(context, cuEventDestroy, stream->marker);
  if (!stream->borrowed) (void)DRIVER_CALL(context, cuStreamDestroy, stream->handle);
  remove_stream(stream);
}

Status stream_refuse_recording(const Stream *stream, const char *what) {
  if (!stream->recording) return OK;
  return fail(ERR_USAGE, "%s cannot be recorded in a graph; do it before or after cuda.graph",
              what);
}

static Status mark(Stream *stream) {
  Context *context = stream->context;
  if (!stream->marker)
    TRY(DRIVER_CALL(context, cuEventCreate, &stream->marker, CU_EVENT_DISABLE_TIMING));
  TRY(DRIVER_CALL(context, cuEventRecord, stream->marker, stream->handle));
  stream->marked = stream->generation++;
  return OK;
}

Status stream_follow_generation(Stream *stream, Stream *other, uint64_t generation) {
  if (stream == other || generation <= other->finished) return OK;
  size_t slot = other->id % STREAM_MEMORY;
  if (stream->followed[slot].id == other->id && generation <= stream->followed[slot].generation)
    return OK;
  TRY(stream_refuse_recording(stream, "a wait for another stream"));
  TRY(stream_refuse_recording(other, "a wait by another stream"));
  if (generation > other->marked) TRY(mark(other));
  TRY(DRIVER_CALL(stream->context, cuStreamWaitEvent, stream->handle, other->marker, 0));
  stream->followed[slot].id = other->id;
  stream->followed[slot].generation = other->marked;
  return OK;
}

Status stream_follow(Stream *stream, Stream *other) {
  return stream_follow_generation(stream, other, other->generation);
}

Status stream_drain(Stream *stream) {
  TRY(stream_refuse_recording(stream, "waiting for a result"));
  TRY(DRIVER_CALL(stream->context, cuStreamSynchronize, stream->handle));
  stream->finished = stream->generation++;
  return OK;
}

Status stream_synchronize(Stream *stream) {
  TRY(stream_drain(stream));
  return context_check(stream->context);
}

static Status query(Stream *stream, bool *done) {
  Context *context = stream->context;
  *done = false;
  TRY(stream_refuse_recording(stream, "asking whether work is done"));
  CUresult result = DRIVER_ENTER(context, cuStreamQuery, stream->handle);
  *done = result == CUDA_SUCCESS;
  if (*done) stream->finished = stream->generation++;
  return context_leave(context, "cuStreamQuery",
                       result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result);
}

Status stream_done(Stream *stream, bool *done) {
  TRY(query(stream, done));
  return *done ? context_check(stream->context) : OK;
}

bool stream_is_idle(Stream *stream) {
  bool done = false;
  return query(stream, &done) == OK && done;
}
