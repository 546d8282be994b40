/* Evaluates a kernel's summary for one call, over single threads or whole ranges of them. */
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
  const int64_t *sizes; /* of the arrays, by word */
  Range builtins[BUILTIN_COUNT];
  uint32_t ignored; /* a comparison that uses any of these may go either way */
  bool wraps;       /* see range_apply */
  Iterations iterations;
  TermId second; /* a loop that is in its second iteration, whatever `iterations` says */
  struct Known *known;
  uint32_t now;
  int budget;
} Probe;

Status probe_open(Probe *probe, const Summary *summary, const char *params);
void probe_close(Probe *probe);

Range probe_value(Probe *probe, TermId id);

/* The same, but quicker, where nothing in the probe has changed since the last value. */
Range probe_value_again(Probe *probe, TermId id);

/* Turns to thread 0, in the first iteration of every loop. */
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

/* Below, `variable` is THREAD_INDEX + axis for the threads of one block, or BLOCK_INDEX + axis for
   those of the whole grid, counted through the blocks. The latter needs the block's size. */
void probe_set(Probe *probe, int variable, int64_t low, int64_t high);

static inline uint32_t uses_of(int variable) {
  return variable < BLOCK_INDEX ? 1u << variable : axis_uses(variable % 3);
}

/* Sets the variable, and says whether the condition may hold there. */
bool probe_may(Probe *probe, TermId condition, int variable, int64_t low, int64_t high);

/* The first thread on the way from `near` to `far` for which the condition may hold, or -1. The
   search is bounded, and may stop early, but it passes only threads for which it cannot. */
int64_t probe_find(Probe *probe, TermId condition, int variable, int64_t near, int64_t far);

/* How many threads it takes to include all for which the condition may hold, or UNBOUNDED. */
int64_t probe_count(Probe *probe, TermId condition, int variable);

#endif
