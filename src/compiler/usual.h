/* The macros and types that code written for nvcc takes for granted, and that NVRTC lacks. Each is
   defined only for a source that names it, so that other sources compile no slower. */
#ifndef CUDALUA_COMPILER_USUAL_H
#define CUDALUA_COMPILER_USUAL_H

#include "compiler/mentions.h"
#include "compiler/outline.h"

/* Appends the macros that the source's conditions test, for `preprocess`. */
void usual_add_tested(Text *text, const Mentions *mentions);

/* Appends the macros and types that the source names and does not declare, for NVRTC. */
void usual_add_named(Text *text, const Mentions *mentions, const Outline *outline);

/* Whether it is one of the macros that describe nvcc and the host, such as __NVCC__. The toolkit's
   headers would take NVRTC for that compiler if they saw these. So they are defined with one more
   underscore at the end, and the source's uses must get it too. */
bool usual_is_renamed(Token name);

#endif
