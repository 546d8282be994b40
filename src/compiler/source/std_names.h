/* Finds the stand-in headers that declare the names of namespace std that some code uses. */
#ifndef CUDALUA_COMPILER_SOURCE_STD_NAMES_H
#define CUDALUA_COMPILER_SOURCE_STD_NAMES_H

#include "base/intern.h"

#include <stdint.h>

/* Bit n is set if `code` uses a name of namespace std that stand-in n declares. With `using_std`, a
   template's name counts without "std::" too. Names that the code has `declared` itself do not. */
uint64_t standins_for_std(const char *code, bool using_std, const Names *declared);

#endif
