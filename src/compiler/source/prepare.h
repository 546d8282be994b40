/* Turns a source into the texts and flags that NVRTC gets. */
#ifndef CUDALUA_COMPILER_SOURCE_PREPARE_H
#define CUDALUA_COMPILER_SOURCE_PREPARE_H

#include "compiler/source/declarations.h"
#include "compiler/source/mentions.h"

typedef struct Prepared {
  CompileJob job; /* without a target or expressions */
  Mentions mentions;
  Outline outline;
  Arena arena; /* for all that ends with the build */
} Prepared;

/* `wanted` is a name that must stay when host code is stripped, or NULL. `arch` is the device's: 90
   for sm_90. `prepared` starts as {0}, and must be freed even after a failure. */
Status prepare(const Source *source, const char *wanted, int arch, Prepared *prepared);
void prepared_free(Prepared *prepared);

#endif
