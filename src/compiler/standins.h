/* What takes the place of the headers that NVRTC lacks or cannot read. */
#ifndef CUDALUA_COMPILER_STANDINS_H
#define CUDALUA_COMPILER_STANDINS_H

#include "base/text.h"

/* NVRTC gets each under this prefix. Files named so are the compiler's own, so that a fault in one
   is laid at its caller's line. */
#define STANDIN_PREFIX "__nv_std_"

typedef struct Standin {
  const char *name, *text;
} Standin;

extern const Standin standins[];
extern const size_t standin_count;

const Standin *standin_named(const char *name); /* NULL if there is none */

/* Appends a text of the library's, with the stand-ins that it includes under their reserved names.
 */
void standins_add_text(Text *text, const char *own);

#endif
