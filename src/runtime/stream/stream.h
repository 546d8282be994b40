/* Streams: queues of device work. */
#ifndef CUDALUA_RUNTIME_STREAM_STREAM_H
#define CUDALUA_RUNTIME_STREAM_STREAM_H

#include "runtime/device/context.h"

enum { STREAM_MEMORY = 8 };

/* A stream's work is divided into numbered generations. The current one ends whenever the host or
   another stream waits for this one. */
struct Stream {
  CUstream handle;
  Context *context;
  struct Recording *recording; /* set while its work goes into a graph and does not run */
  int references;
  bool borrowed;
  CUevent marker;
  uint64_t id, generation;
  uint64_t marked;   /* the last generation that `marker` covers */
  uint64_t finished; /* the host has waited for this generation and all before it */
  struct {
    uint64_t id, generation;
  } followed[STREAM_MEMORY]; /* generations of other streams that this one already waits for */
  Stream *previous, *next;
};

/* `flags` and `priority` are CUDA's. A new stream has one reference. */
Status stream_create(Context *context, unsigned flags, int priority, Stream **out);
Status stream_borrow(Context *context, CUstream handle, Stream **out);
Stream *stream_retain(Stream *stream); /* both accept NULL */
void stream_release(Stream *stream);   /* the last release waits for its work */

/* Later work on `stream` waits for all that `other` holds now, in any context. */
Status stream_follow(Stream *stream, Stream *other);

/* As stream_follow, but it does nothing if that generation of `other` has finished or is waited for
   already. */
Status stream_follow_generation(Stream *stream, Stream *other, uint64_t generation);

/* Waits, then does context_check. A recording stream gives an error and goes on recording. */
Status stream_synchronize(Stream *stream);

/* Waits. Errors of kernels are left for the next stream_synchronize to report. */
Status stream_drain(Stream *stream);

/* Never blocks. Where the stream is done, it does context_check. */
Status stream_done(Stream *stream, bool *done);

/* As stream_done, but it reports nothing: a failure counts as busy. */
bool stream_is_idle(Stream *stream);

/* Fails, saying that `what` ("reading a value") cannot be recorded, if the stream is recording. */
Status stream_refuse_recording(const Stream *stream, const char *what);

#endif
