/* The text that is compiled before a source. */
#ifndef CUDALUA_COMPILER_SOURCE_PRELUDE_H
#define CUDALUA_COMPILER_SOURCE_PRELUDE_H

#include "compiler/source/predefined.h"

/* Appends the prelude. The outline's host code must be blanked already. */
void prelude_add(Text *text, const Source *source, const Mentions *mentions,
                 const Outline *outline);

/* Appends a guess at the macros that will be defined when the source starts, for `preprocess`.
   `arch` is the device's: 90 for sm_90. */
void prelude_add_guess(Text *text, const Source *source, const Mentions *mentions, int arch);

#endif
