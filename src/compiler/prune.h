/* Removes the host code and unused declarations from a whole program, so that NVRTC accepts it. */
#ifndef CUDALUA_COMPILER_PRUNE_H
#define CUDALUA_COMPILER_PRUNE_H

#include "compiler/outline.h"

/* Blanks, in the outline's text, every declaration that no kernel, device variable or name in
   `wanted` (pieces of code) reaches. The tokens of those declarations are spaces from then on. */
Status prune(const Source *source, Outline *outline, const Strings *wanted);

#endif
