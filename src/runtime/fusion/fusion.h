/* Defers array operations, so that one kernel can compute several. docs/architecture.md has the
   design. In all of these, `reduction` is NULL for elementwise work. */
#ifndef CUDALUA_RUNTIME_FUSION_FUSION_H
#define CUDALUA_RUNTIME_FUSION_FUSION_H

#include "runtime/array/array.h"

typedef struct Reduction Reduction;
typedef struct Work Work;

static inline bool array_is_deferred(const Array *array) {
  return array->buffer && array->buffer->recipe;
}

/* What may be done with some work. */
typedef struct Deferral {
  bool fuses;           /* if not, compute its operands before fusion_run */
  bool waits;           /* it may go to fusion_defer: nobody else can write its operands */
  bool is_first_reader; /* of one of its operands */
  bool is_crowded;      /* roots must be queued before it is deferred, until `room` are left */
  int room;
} Deferral;

/* The work has its result only if the caller gave one. */
Deferral fusion_deferral(const Work *work, const Reduction *reduction);

/* The work's result has been described, and becomes a deferred array. It must stay where it is
   until fusion_release. */
Status fusion_defer(const Work *work, const Reduction *reduction, Array *result);

Status fusion_run(const Work *work, const Reduction *reduction);

/* array_copy, from an array that broadcasts to `to` and may be deferred. It stays deferred if it
   can be computed straight into `to`. Like fusion_run, this may move an owner to other memory. */
Status fusion_copy(const Array *to, const Array *from, Stream *stream);

/* Reduces all the elements and waits. The work needs no result array: `value` gets the bytes. */
Status fusion_run_to_host(const Work *work, const Reduction *reduction, void *value);

/* Queues the work for an array, if it is deferred. After a failure it is still deferred. */
Status fusion_compute(const Array *array, Stream *stream);

/* Tells that a deferred array is about to be computed, so that a kernel that passes it stores it.
 */
void fusion_want(const Array *array);

/* A root is a result that nothing has consumed. This gives the oldest, if more than `room` wait. */
const Array *fusion_root(const Runtime *runtime, int room);

/* Queues the oldest root, if there is one. After a failure it is still the oldest. */
Status fusion_queue_root(Runtime *runtime);

/* The array will be computed only if it is asked for. It accepts any array, and NULL. */
void fusion_skip(const Array *array);

/* Queues the roots, as far as that succeeds. A failure comes again when its root is asked for. */
void fusion_queue_quietly(Runtime *runtime);

/* When memory is short: also computes the arrays that are smaller than what they hold on to. */
void fusion_let_go(Runtime *runtime);

/* The newest deferred array of the graph that is being recorded, or NULL. */
const Array *fusion_in_graph(const Runtime *runtime);

/* Tells that every deferred array of the graph is about to be computed. */
void fusion_want_graph(Runtime *runtime);

/* Call this before a recording ends. What is still deferred no longer belongs to it. */
void fusion_leave_graph(Runtime *runtime);

/* Waits for the compiles in the background. */
void fusion_await(Runtime *runtime);

/* Call this before giving out the address of an array that is not deferred. */
Status fusion_expose(const Array *array);

/* array_release for an array that may be deferred, or be read by recipes. With `frees`, it is
   buffer_free too, and the recipes keep what they need. */
void fusion_release(Array *array, bool frees);

#endif
