/* The text that is compiled before a source. */
#ifndef CUDALUA_COMPILER_SOURCE_PRELUDE_H
#define CUDALUA_COMPILER_SOURCE_PRELUDE_H

#include "compiler/source/declarations.h"
#include "compiler/source/mentions.h"

/* Appends the prelude. The outline's host code must be blanked already. */
void prelude_add(Text *text, const Source *source, const Mentions *mentions,
                 const Outline *outline);

/* Appends a guess at the macros that will be defined when the source starts, for `preprocess`.
   `arch` is the device's: 90 for sm_90. */
void prelude_add_guess(Text *text, const Source *source, const Mentions *mentions, int arch);

/* Whether the name is a macro that describes nvcc or the host, such as __NVCC__. If the toolkit's
   headers saw these, they would mistake NVRTC for nvcc. So they are defined with an extra
   underscore at the end, which must also be added wherever the source uses them. */
bool prelude_renames(Token name);

#endif
