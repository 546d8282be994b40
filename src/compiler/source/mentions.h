/* The identifiers that occur in a source, under any condition. */
#ifndef CUDALUA_COMPILER_SOURCE_MENTIONS_H
#define CUDALUA_COMPILER_SOURCE_MENTIONS_H

#include "compiler/source/source.h"

/* It starts as {0}. */
typedef struct Mentions {
  Names all;
  Names tested;   /* by #if and the like */
  Names assigned; /* followed by "=", and therefore not macros */
  Text warnings;  /* directives to put after the source */
  bool includes_cuda_h;
} Mentions;

/* The identifiers in `wanted`, a piece of code or NULL, are included too. */
Status mentions_read(const Source *source, const char *wanted, Mentions *mentions);
void mentions_free(Mentions *mentions);

#endif
