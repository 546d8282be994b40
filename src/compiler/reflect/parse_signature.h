/* Types for a kernel that has none, from a parameter list such as "const float *x, int n". */
#ifndef CUDALUA_COMPILER_REFLECT_PARSE_SIGNATURE_H
#define CUDALUA_COMPILER_REFLECT_PARSE_SIGNATURE_H

#include "compiler/compiled_unit.h"

enum { SIGNATURE_MAX_PARAMS = 4096 };

/* Reads the list into `info`, with the offsets that C would give. The unit owns the resulting types
   and strings. */
Status signature_read(Unit *unit, const char *signature, KernelInfo *info);

/* Fails unless the parameters of `info` and `code` have the same sizes. Then it copies the offsets
   from `code`. */
Status signature_fit(KernelInfo *info, const KernelInfo *code);

/* The list that a mangled symbol spells out; NULL if it does not. */
Status signature_of_symbol(const char *symbol, Arena *arena, const char **out);

#endif
