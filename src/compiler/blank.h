/* Turns words of the expanded source into spaces, in the text that they were written in.

   A word that a macro gave has several places: the call in the file, the calls within that macro's
   definition, and last the token itself. The outermost one that no remaining word needs is blanked.
   So a call that gives only host code goes as a whole, and a macro that gives a kernel and its
   launcher loses the launcher from its definition. */
#ifndef CUDALUA_COMPILER_BLANK_H
#define CUDALUA_COMPILER_BLANK_H

#include "compiler/outline.h"

typedef struct Blanker {
  const Code *code;
  bool *needed; /* for each byte of the text: a place that starts there must stay */
} Blanker;

void blanker_keep(const Blanker *blanker, const Word *word);

/* False if some word has no place of its own, as when a file is included twice. */
bool blanker_can_remove(const Blanker *blanker, WordRange words);

/* Directives, lines and columns stay where they were. */
void blanker_remove(const Blanker *blanker, WordRange words);

#endif
