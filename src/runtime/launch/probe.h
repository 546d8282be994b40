/* A probe evaluates the terms of a kernel's summary for one call. Its built-in variables are
   ranges, so one evaluation can cover a single thread or many. */
#ifndef CUDALUA_RUNTIME_LAUNCH_PROBE_H
#define CUDALUA_RUNTIME_LAUNCH_PROBE_H

#include "ptx/summary/summary.h"

#include <string.h>

/* More threads than any launch has along an axis. */
#define UNBOUNDED ((int64_t)1 << 42)

typedef enum Iterations { ANY_ITERATION, FIRST_ITERATION, LAST_ITERATION } Iterations;

typedef struct Probe {
  const Summary *summary;
  const char *params;
  const int64_t *sizes; /* of the arrays in bytes, by word */
  Range builtins[BUILTIN_COUNT];
  uint32_t ignored; /* a comparison that uses any of these bits counts as unknown */
  bool wraps;       /* see range_apply */
  Iterations iterations;
  TermId second; /* a loop that is in its second iteration, whatever `iterations` says */
  struct Known *known;
  uint32_t now; /* numbers the evaluations, so that `known` is reused only within one */
  int budget;   /* the steps that are left to the current search */
} Probe;

Status probe_open(Probe *probe, const Summary *summary, const char *params);
void probe_close(Probe *probe);

Range probe_value(Probe *probe, TermId id);

/* The same, but quicker, where nothing in the probe has changed since the last value. */
Range probe_value_again(Probe *probe, TermId id);

/* Selects the origin: thread 0 of block 0, in the first iteration of every loop. */
void probe_move_to_origin(Probe *probe);

/* Goes back to a copy that was made of the probe. */
void probe_restore(Probe *probe, const Probe *copy);

/* An integer parameter of so many bytes, as a signed number. */
static inline int64_t parameter_value(const char *params, int64_t offset, int size) {
  int64_t value = 0;
  if (size == 4)
    memcpy(&value, params + offset, 4);
  else
    memcpy(&value, params + offset, (size_t)size);
  return (int64_t)((uint64_t)value << (64 - 8 * size)) >> (64 - 8 * size);
}

/* Sets a variable to a range of threads. Throughout this folder, `variable` is THREAD_INDEX + axis
   for threadIdx, or BLOCK_INDEX + axis for the global index `blockIdx * blockDim + threadIdx`. The
   latter needs the block's size to be set. */
void probe_set(Probe *probe, int variable, int64_t low, int64_t high);

static inline uint32_t uses_of(int variable) {
  return variable < BLOCK_INDEX ? 1u << variable : axis_uses(variable % 3);
}

/* Sets the variable, and says whether the condition may hold there. */
bool probe_may(Probe *probe, TermId condition, int variable, int64_t low, int64_t high);

/* The first thread on the way from `near` to `far` for which the condition may hold, or -1. The
   search is bounded and may stop early, but it skips only threads for which the condition is
   false. */
int64_t probe_find(Probe *probe, TermId condition, int variable, int64_t near, int64_t far);

/* One more than the last thread for which the condition may hold, or UNBOUNDED. */
int64_t probe_count(Probe *probe, TermId condition, int variable);

#endif
