/* Gets the fields of structs from one more compile, with debug information. */
#ifndef CUDALUA_COMPILER_REFLECT_STRUCT_PROBE_H
#define CUDALUA_COMPILER_REFLECT_STRUCT_PROBE_H

#include "compiler/nvrtc/compile.h"
#include "compiler/reflect/to_dtype.h"

/* Sets `known` for each class in `count` lists of descriptions, unless no dtype can express it. It
   compiles only if some class needs its layout. */
Status probe_layouts(Compilation *compilation, Descriptions *lists, size_t count, Types *types);

#endif
