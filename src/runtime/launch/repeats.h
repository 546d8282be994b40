/* Finds how many threads fit before they repeat each other's work. If thread 0 works on elements 0
   and 128, and each further thread starts one element later, there is room for 128 threads. */
#ifndef CUDALUA_RUNTIME_LAUNCH_REPEATS_H
#define CUDALUA_RUNTIME_LAUNCH_REPEATS_H

#include "runtime/launch/spacing.h"

/* `spaced` is the count from spacing_of_indices if nothing else bounds the variable, and otherwise
   0. */
Spacing spacing_of_repeats(Probe *probe, int variable, int64_t spaced);

#endif
