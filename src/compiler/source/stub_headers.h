/* Stand-ins: small replacements for the headers that NVRTC lacks or cannot read. */
#ifndef CUDALUA_COMPILER_SOURCE_STUB_HEADERS_H
#define CUDALUA_COMPILER_SOURCE_STUB_HEADERS_H

#include "base/text.h"
#include "compiler/source/tokens.h"

#include <stdint.h>

/* NVRTC gets each stand-in under this prefix. It marks the file as one of the compiler's own, so
   that a fault inside it is reported at the caller's line. */
#define STANDIN_PREFIX "__nv_std_"

typedef struct Standin {
  const char *name, *text;
} Standin;

extern const Standin standins[];
extern const size_t standin_count;

const Standin *standin_named(const char *name); /* NULL if there is none */

/* Appends code of the library's own, with STANDIN_PREFIX added to the stand-ins that it
   includes. */
void standins_add_text(Text *text, const char *own);

/* Bit n is set if `code` uses a name of namespace std that stand-in n declares. With `using_std`, a
   template's name counts without "std::" too. Names that the code has `declared` itself do not. */
uint64_t standins_for_std(const char *code, bool using_std, const Names *declared);

#endif
