/* A source as one list of tokens, with its files included and its macros expanded.

   The toolkit's macros are not known here, so the value of a condition is a guess. The text under a
   false one is therefore read too, and marked as inactive. It is left out only under `#if 0`, or
   where its brackets do not balance. */
#ifndef CUDALUA_COMPILER_SOURCE_PREPROCESS_H
#define CUDALUA_COMPILER_SOURCE_PREPROCESS_H

#include "compiler/source/macros.h"
#include "compiler/source/source.h"

typedef struct Code {
  char *text; /* a copy of all the files, each ended by a zero, which every Place lies in */
  size_t size;
  char **files; /* where each starts */
  Words words;
  Macros macros;
  bool includes_host_header;
} Code;

/* `predefined` is directives that come before the source. `code` starts as {0}, and must be freed
   even after a failure. Part of it lives in `arena`. */
Status preprocess(const Source *source, const char *predefined, Arena *arena, Code *code);
void code_free(Code *code);

#endif
