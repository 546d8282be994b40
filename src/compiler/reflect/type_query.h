/* Asks the compiler about a type or a variable of a source. */
#ifndef CUDALUA_COMPILER_REFLECT_TYPE_QUERY_H
#define CUDALUA_COMPILER_REFLECT_TYPE_QUERY_H

#include "compiler/nvrtc/compile.h"
#include "compiler/reflect/to_dtype.h"

enum { QUERY_MAX_AXES = 8 };

typedef struct DeclaredType {
  const Dtype *dtype; /* for an array, of its elements */
  int ndim;
  int64_t shape[QUERY_MAX_AXES];
} DeclaredType;

/* `type` is C++, such as "Body" or "decltype(table)". */
Status query_type(const Source *source, const BuildSetup *setup, const char *type, Types *types,
                  DeclaredType *out);

#endif
