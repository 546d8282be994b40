/* Stops guarded kernels at their timeout or Ctrl-C, through memory that they share with the host. A
   context needs only one watchdog, because the host waits for every checked launch and for every
   graph that holds one. */
#ifndef CUDALUA_RUNTIME_CHECKED_WATCHDOG_H
#define CUDALUA_RUNTIME_CHECKED_WATCHDOG_H

#include "ptx/guard/guard.h"
#include "runtime/stream/stream.h"

typedef struct Watchdog {
  Attachment attachment;
  Context *context;
  GuardReport *report;
  uint64_t control_address;
  GuardControl control;
  bool is_sent; /* the device holds `control` */
  bool heap_is_clean;
  AddressRange *live; /* the host's copy, if `live_is_sent` */
  size_t live_capacity;
  bool live_is_sent;
} Watchdog;

/* It queues nothing, so it may be called while a graph is being recorded. */
Status watchdog_get(Context *context, bool with_heap, Watchdog **out);

/* Queues what must come before the guarded kernels. `any_array` and `stack_reserve` are the largest
   in their tables. */
Status watchdog_begin(Watchdog *watchdog, Stream *stream, bool any_array, uint32_t stack_reserve);

/* The options of one wait, and its outcome. A kernel's own fault is in watchdog->report. */
typedef struct WaitState {
  /* Gives the timeout of the launch with this number in seconds, or 0 for none. It is NULL if no
     launch can be stopped. */
  double (*timeout)(const void *data, uint32_t launch);
  const void *data;
  bool may_give_up; /* on a kernel that does not stop; nothing is queued after it */
  bool timed_out, gave_up;
} WaitState;

/* Waits for the stream. Meanwhile it stops the launch that is running at its timeout or Ctrl-C. */
Status watchdog_wait(Watchdog *watchdog, Stream *stream, WaitState *state);

#endif
