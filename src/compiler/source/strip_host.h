/* Removes the host code and unused declarations from a whole program, so that NVRTC accepts it. */
#ifndef CUDALUA_COMPILER_SOURCE_STRIP_HOST_H
#define CUDALUA_COMPILER_SOURCE_STRIP_HOST_H

#include "compiler/source/declarations.h"

/* Overwrites with spaces, in the outline's text, every declaration that is not reached from a
   kernel, a device variable, the values of `defines` or `wanted` (a piece of code, or NULL). */
Status strip_host_code(const Source *source, Outline *outline, const char *wanted);

typedef enum Fate {
  DROPPED,   /* device code cannot use it */
  UNDECIDED, /* it is kept if a kept declaration names it */
  KEPT
} Fate;

/* host_code.c: gives each of the outline's declarations its fate. */
Status decide_fates(const Source *source, const Outline *outline, Fate fates[]);

#endif
