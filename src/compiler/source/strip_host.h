/* Removes the host code and unused declarations from a whole program, so that NVRTC accepts it. */
#ifndef CUDALUA_COMPILER_SOURCE_STRIP_HOST_H
#define CUDALUA_COMPILER_SOURCE_STRIP_HOST_H

#include "compiler/source/declarations.h"

/* Blanks, in the outline's text, every declaration that no kernel, device variable or name in
   `wanted` (pieces of code) reaches. The tokens of those declarations are spaces from then on. */
Status prune(const Source *source, Outline *outline, const Strings *wanted);

#endif
