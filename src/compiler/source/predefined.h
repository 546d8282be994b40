/* The macros and types that code written for nvcc takes for granted, and that NVRTC lacks. Each is
   defined only for a source that names it, so that other sources compile no slower. */
#ifndef CUDALUA_COMPILER_SOURCE_PREDEFINED_H
#define CUDALUA_COMPILER_SOURCE_PREDEFINED_H

#include "compiler/source/declarations.h"
#include "compiler/source/mentions.h"

/* Appends the macros that the source's conditions test, for `preprocess`. */
void usual_add_tested(Text *text, const Mentions *mentions);

/* Appends the macros and types that the source names and does not declare, for NVRTC. */
void usual_add_named(Text *text, const Mentions *mentions, const Outline *outline);

/* Whether the name is a macro that describes nvcc or the host, such as __NVCC__. If the toolkit's
   headers saw these, they would mistake NVRTC for nvcc. So they are defined with an extra
   underscore at the end, which must also be added wherever the source uses them. */
bool usual_is_renamed(Token name);

#endif
