/* Finds local variables that are read before they are set, as in `int sum; for (...) sum += x[i];`.
   NVRTC is silent about that within a loop, and its optimiser may leave no trace in the PTX. */
#ifndef CUDALUA_COMPILER_SOURCE_UNSET_VARIABLES_H
#define CUDALUA_COMPILER_SOURCE_UNSET_VARIABLES_H

#include "compiler/source/declarations.h"

/* Adds a warning for each to NVRTC's tidied log, unless that has one already. */
void warn_of_unset_variables(const Source *source, const Outline *outline, Text *log);

#endif
