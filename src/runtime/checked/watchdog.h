/* The memory through which a context's guarded kernels and the host talk. Every checked launch, and
   every graph that holds one, is waited for, so it has one user at a time. */
#ifndef CUDALUA_RUNTIME_CHECKED_WATCHDOG_H
#define CUDALUA_RUNTIME_CHECKED_WATCHDOG_H

#include "ptx/guard/guard.h"
#include "runtime/stream/stream.h"

typedef struct Monitor {
  Attachment attachment;
  Context *context;
  GuardReport *report;
  uint64_t control_address;
  GuardControl control;
  bool is_sent; /* the device holds `control` */
  bool heap_is_clean;
  Window *live; /* the host's copy, if `live_is_sent` */
  size_t live_capacity;
  bool live_is_sent;
} Monitor;

/* It queues nothing, so a graph may be in the making. */
Status monitor_get(Context *context, bool with_heap, Monitor **out);

/* Queues what must come before the guarded kernels. `any_array` and `stack_reserve` are the largest
   in their tables. */
Status monitor_begin(Monitor *monitor, Stream *stream, bool any_array, uint32_t stack_reserve);

/* How to wait, and how the wait ended. What a kernel had to say is in monitor->report. */
typedef struct Vigil {
  /* The seconds that the launch with this number may run, or 0. NULL if none can be stopped. */
  double (*timeout)(const void *data, uint32_t launch);
  const void *data;
  bool may_give_up; /* on a kernel that does not stop; nothing is queued after it */
  bool timed_out, gave_up;
} Vigil;

/* Waits for the stream. Meanwhile it stops the launch that is running at its timeout or Ctrl-C. */
Status monitor_wait(Monitor *monitor, Stream *stream, Vigil *vigil);

#endif
