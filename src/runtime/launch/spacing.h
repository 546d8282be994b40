/* What a kernel's addresses say about an index that has no guard of its own. In `a[y * 64 + x]`, x
   stays below 64, or else two threads would work on one element. */
#ifndef CUDALUA_RUNTIME_LAUNCH_SPACING_H
#define CUDALUA_RUNTIME_LAUNCH_SPACING_H

#include "runtime/launch/probe.h"

/* How many threads fit along a variable before one repeats the work of another. */
typedef struct Spacing {
  int64_t threads; /* UNBOUNDED if nothing shows */
  bool sure;       /* else the code can be read in another way too */
} Spacing;

/* From the multiples of the other indices. */
Spacing spacing_of_indices(Probe *probe, int variable);

/* Whether two threads of such a launch may write to one address. */
bool spacing_overlaps(Probe *probe, const int64_t threads[3]);

/* From the strongest evidence to the weakest. Only stores must not share an address. */
typedef enum Evidence { STORES, OTHER_ACCESSES, OTHER_TERMS } Evidence;

/* The rest need a probe at its origin, and leave it there. */

/* The smallest move of a term along a variable: by one thread, or else by one block. */
typedef struct Step {
  int index;
  int64_t size, threads;
} Step;

Step step_along(Probe *probe, TermId id, int variable);

/* How many threads it takes to move by `gap`; UNBOUNDED unless it is a whole number of steps. */
int64_t threads_within(Step step, int64_t gap);

#endif
