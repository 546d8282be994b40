#include "runtime/stream/event.h"

Status event_prepare(Event *event, Context *context) {
  if (event->context == context) return OK;
  event_close(event);
  TRY(DRIVER_CALL(context, cuEventCreate, &event->handle, CU_EVENT_DEFAULT));
  event->context = context;
  return OK;
}

Status event_record(Event *event, Stream *stream) {
  if (!stream->recording) {
    TRY(event_prepare(event, stream->context));
    TRY(DRIVER_CALL(event->context, cuEventRecord, event->handle, stream->handle));
  }
  event->in_graph = stream->recording;
  event->recorded = !event->in_graph;
  return OK;
}

void event_close(Event *event) {
  if (event->context) (void)DRIVER_CALL(event->context, cuEventDestroy, event->handle);
  *event = (Event){0};
}

static Status refuse_graph(const Event *event) {
  if (!event->in_graph) return OK;
  return fail(ERR_USAGE, "the event was last recorded inside cuda.graph, where it marks no moment; "
                         "record it before or after a replay");
}

static Status drain(const Event *event) {
  return DRIVER_CALL(event->context, cuEventSynchronize, event->handle);
}

Status event_hold_back(const Event *event, Stream *stream) {
  if (stream->recording) return event->recorded ? drain(event) : OK;
  TRY(refuse_graph(event));
  if (!event->recorded) return OK;
  return DRIVER_CALL(stream->context, cuStreamWaitEvent, stream->handle, event->handle, 0);
}

Status event_done(const Event *event, bool *done) {
  TRY(refuse_graph(event));
  *done = true;
  if (!event->recorded) return OK;
  Context *context = event->context;
  CUresult result = DRIVER_ENTER(context, cuEventQuery, event->handle);
  *done = result != CUDA_ERROR_NOT_READY;
  TRY(context_leave(context, "cuEventQuery", *done ? result : CUDA_SUCCESS));
  return *done ? context_check(context) : OK;
}

Status event_synchronize(const Event *event) {
  TRY(refuse_graph(event));
  if (!event->recorded) return OK;
  TRY(drain(event));
  return context_check(event->context);
}

Status event_elapsed(const Event *start, const Event *end, double *seconds) {
  TRY(refuse_graph(start));
  TRY(refuse_graph(end));
  if (!start->recorded || !end->recorded)
    return fail(ERR_USAGE, "elapsed: the %s event has not been recorded; call its :record() first",
                start->recorded ? "second" : "first");
  if (start->context != end->context)
    return fail(ERR_USAGE,
                "elapsed: the events were recorded in different contexts (on devices %d and %d), "
                "which share no clock",
                start->context->device->id, end->context->device->id);
  TRY(drain(start));
  TRY(drain(end));
  float milliseconds = 0;
  TRY(DRIVER_CALL(start->context, event_elapsed, &milliseconds, start->handle, end->handle));
  *seconds = milliseconds * 1e-3;
  return OK;
}
