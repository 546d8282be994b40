/* Evaluates the expression of an #if, with signed arithmetic throughout. */
#ifndef CUDALUA_COMPILER_SOURCE_CONDITION_H
#define CUDALUA_COMPILER_SOURCE_CONDITION_H

#include "compiler/source/macros.h"

/* `expression` is at the token after #if. A malformed one gives an arbitrary value, not an
   error. */
Status condition_holds(Macros *macros, Lexer expression, bool *holds);

#endif
