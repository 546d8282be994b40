/* Streams as queues. Work runs only when something waits for it, so that a missing wait gives a
   wrong result instead of passing by luck. */
#ifndef CUDALUA_EMULATOR_API_QUEUE_H
#define CUDALUA_EMULATOR_API_QUEUE_H

#include "emulator/api/shared_state.h"

#include <pthread.h>

typedef struct Work Work;

/* The first member of each kind of work. Each piece of work is a single mem_alloc block. */
struct Work {
  Work *next;
  uint64_t serial; /* rises across all streams */
  double queued_at;
  /* Runs the work, and may wait. A failure is sticky. `asker` is as for queue_run. */
  CUresult (*run)(const Work *work, CUstream stream, bool asker);
  void (*drop)(Work *work); /* lets go of what it holds; may be NULL */
};

typedef struct WorkList {
  Work *first, *last;
  size_t length;
} WorkList;

struct CUstream_st {
  Owned owned;
  CUcontext context; /* stays set until the last reference to the stream is released */
  int references;
  bool blocking; /* it synchronises with the legacy stream */
  WorkList queue;
  double clock;     /* when the work so far would have ended, had none of it been deferred */
  bool running;     /* some thread is in queue.first->run */
  CUstream awaited; /* what that work is waiting for, if anything */
  const AllowedRanges *watch; /* that of the kernel in progress, if any */
  pthread_t launcher;         /* and the thread that launched it */
  bool interrupted;           /* the kernel in progress must stop */
  uint64_t polled;            /* a background thread is running the work up to here; else 0 */
  bool capturing, spoiled;
  WorkList captured;
};

/* Zeroed work of `size` bytes, or NULL. */
void *work_new(size_t size, CUresult (*run)(const Work *, CUstream, bool), void (*drop)(Work *));
void work_list_free(WorkList *list);

CUstream queue_new(CUcontext context, bool blocking);
CUstream queue_retain(CUstream stream);
void queue_release(CUstream stream); /* accepts NULL */

/* The stream that `handle` stands for; it must belong to `context`. */
CUresult queue_resolve(CUcontext context, CUstream handle, CUstream *stream);

/* Queues or captures the work, and owns it even on failure. If the queue is full it waits first, so
   the work gets its serial only afterwards. */
CUresult queue_add(CUstream stream, Work *work);

/* Later work on `stream` waits for `other`'s work up to `serial`. */
CUresult queue_add_wait(CUstream stream, CUstream other, uint64_t serial);

/* Adds the implicit waits between the legacy stream and blocking streams. queue_add calls it. */
CUresult queue_take_turn(CUstream stream);

/* Fails, and invalidates the capture, if the stream is being captured. */
CUresult queue_refuse_capture(CUstream stream);

uint64_t queue_last_serial(void);
bool queue_has_run(CUstream stream, uint64_t serial);

/* Waits for the stream's work up to `serial`, running it on this thread. `asker` is true if the
   caller is waiting for this stream in particular, so that this thread may poll for Ctrl-C. */
void queue_run(CUstream stream, uint64_t serial, bool asker);

/* Waits for all that the context's streams hold. */
void queue_run_context(CUcontext context);

/* Whether the work up to `serial` is done. If not, a background thread runs it. So the first poll
   of new work always gives false. */
bool queue_poll(CUstream stream, uint64_t serial);

/* Whether the running kernel must stop. It calls the AllowedRanges's `interrupted` only for an
   `asker`, or on the thread that launched the kernel. */
bool queue_interrupted(CUstream stream, bool asker);

#endif
