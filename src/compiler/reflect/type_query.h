/* The extra compiles that learn about types: the fields of structs, and a type given by name. */
#ifndef CUDALUA_COMPILER_REFLECT_TYPE_QUERY_H
#define CUDALUA_COMPILER_REFLECT_TYPE_QUERY_H

#include "compiler/nvrtc/compile.h"
#include "compiler/reflect/reflect.h"

/* Sets `known` for each class in `count` lists of descriptions, unless no dtype can express it. It
   compiles, with debug information, only if some class needs its layout. */
Status probe_layouts(Compilation *compilation, Descriptions *lists, size_t count, Types *types);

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
