/* Finds where threads would repeat each other's work. If the first thread works on elements 0 and
   128, and each further thread starts one element later, there is room for 128 threads. */
#ifndef CUDALUA_RUNTIME_LAUNCH_REPEATS_H
#define CUDALUA_RUNTIME_LAUNCH_REPEATS_H

#include "runtime/launch/spacing.h"

/* `spaced` is what spacing_of_indices gave, if only that bounds the variable, and else 0. */
Spacing spacing_of_repeats(Probe *probe, int variable, int64_t spaced);

#endif
