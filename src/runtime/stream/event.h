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
  bool in_graph; /* last recorded in a graph, which is serial and needs no events */
} Event;

/* Creates the driver's event ahead of time, so that a timed event_record need not. */
Status event_prepare(Event *event, Context *context);

Status event_record(Event *event, Stream *stream);
void event_close(Event *event);

/* Later work on `stream` waits for the event. For a recording stream the host waits instead, so
   that every replay comes after it. */
Status event_hold_back(const Event *event, Stream *stream);

/* These two also call context_check if the event is done. */
Status event_done(const Event *event, bool *done);
Status event_synchronize(const Event *event);

/* Waits for both events. Errors of kernels are left for a later wait to report. */
Status event_elapsed(const Event *start, const Event *end, double *seconds);

#endif
