/* Events: marks in a stream, to wait for and to time. */
#ifndef CUDALUA_RUNTIME_STREAM_EVENT_H
#define CUDALUA_RUNTIME_STREAM_EVENT_H

#include "runtime/stream/stream.h"

/* It starts as {0}, and belongs to the context in which it was last recorded. As in CUDA, an event
   that was never recorded counts as done. */
typedef struct Event {
  Context *context;
  CUevent handle;
  bool recorded;
  bool in_graph; /* last recorded in a graph, whose work is one chain and needs no marks */
} Event;

/* Does the costly part of a first event_record ahead of time. */
Status event_prepare(Event *event, Context *context);

Status event_record(Event *event, Stream *stream);
void event_close(Event *event);

/* Later work on `stream` waits for the event. For a recording stream the host waits instead, so
   that every replay comes after it. */
Status event_hold_back(const Event *event, Stream *stream);

/* These two do context_check where the event is done. */
Status event_done(const Event *event, bool *done);
Status event_synchronize(const Event *event);

/* Waits for both events, and leaves kernels' complaints for a later wait. */
Status event_elapsed(const Event *start, const Event *end, double *seconds);

#endif
