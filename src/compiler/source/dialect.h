/* Rewrites what nvcc accepts and NVRTC does not. Lines keep their numbers. */
#ifndef CUDALUA_COMPILER_SOURCE_DIALECT_H
#define CUDALUA_COMPILER_SOURCE_DIALECT_H

#include "compiler/source/declarations.h"

typedef struct Dialect {
  const Code *code;
  const char **suffixes; /* for each byte of the text: what to add to the token that starts there */
} Dialect;

/* The result lives in `arena`. Attributes that must move are blanked in the outline's text. */
Status dialect_read(Outline *outline, Arena *arena, Dialect *dialect);

/* Appends the code from `start` to `end`, which lie between tokens of the outline's text. With
   `as_nvcc`, the code sees macros such as __NVCC__. */
void dialect_copy(Text *text, const Dialect *dialect, const char *start, const char *end,
                  bool as_nvcc);

#endif
