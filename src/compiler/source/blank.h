/* Removes words of the expanded source, by overwriting the original text with spaces.

   A word from a macro has several places: the call in the file, any nested calls in macro
   definitions, and the token itself. The outermost place that no kept word needs is blanked. So a
   call that expands only to host code is removed whole, and a macro that expands to a kernel and
   its launcher loses the launcher from its definition. */
#ifndef CUDALUA_COMPILER_SOURCE_BLANK_H
#define CUDALUA_COMPILER_SOURCE_BLANK_H

#include "compiler/source/declarations.h"

typedef struct Blanker {
  const Code *code;
  bool *needed; /* for each byte of the text: a place that starts there must stay */
} Blanker;

void blanker_keep(const Blanker *blanker, const Word *word);

/* False if a word cannot be blanked without losing a kept one, as when a file is included twice. */
bool blanker_can_remove(const Blanker *blanker, WordRange words);

/* Directives, lines and columns stay where they were. */
void blanker_remove(const Blanker *blanker, WordRange words);

#endif
