/* Tells host code from device code, one declaration at a time. */
#ifndef CUDALUA_COMPILER_SOURCE_HOST_CODE_H
#define CUDALUA_COMPILER_SOURCE_HOST_CODE_H

#include "compiler/source/declarations.h"

typedef enum Fate {
  DROPPED,   /* device code cannot use it */
  UNDECIDED, /* it is kept if a kept declaration names it */
  KEPT
} Fate;

/* Gives each of the outline's declarations its fate. */
Status decide_fates(const Source *source, const Outline *outline, Fate fates[]);

#endif
