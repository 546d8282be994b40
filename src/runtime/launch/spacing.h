/* Finds what a kernel's addresses say about an index that has no guard of its own. In `a[y * 64 +
   x]`, x must stay below 64, or two threads would work on one element. So x has a spacing of 64. */
#ifndef CUDALUA_RUNTIME_LAUNCH_SPACING_H
#define CUDALUA_RUNTIME_LAUNCH_SPACING_H

#include "runtime/launch/probe.h"

/* How many threads fit along a variable before one repeats the work of another. */
typedef struct Spacing {
  int64_t threads; /* UNBOUNDED if the code shows no limit */
  bool sure;       /* false if the code can also be read in another way */
} Spacing;

/* The spacing that follows from the coefficients of the other indices in the same terms. */
Spacing spacing_of_indices(Probe *probe, int variable);

/* Whether two threads of such a launch may write to one address. */
bool spacing_overlaps(Probe *probe, const int64_t threads[3]);

/* Where to look for a spacing, from the strongest evidence to the weakest. Stores are strongest,
   because only they must not share an address. */
typedef enum Evidence { STORES, OTHER_ACCESSES, OTHER_TERMS } Evidence;

/* The rest need a probe at its origin, and leave it there. */

/* How far a term moves (`size`) when `index` grows by one, which is a step of `threads` threads:
   one for threadIdx, or a block's for blockIdx. */
typedef struct Step {
  int index;
  int64_t size, threads;
} Step;

Step step_along(Probe *probe, TermId id, int variable);

/* How many threads it takes to move by `gap`; UNBOUNDED unless it is a whole number of steps. */
int64_t threads_within(Step step, int64_t gap);

#endif
