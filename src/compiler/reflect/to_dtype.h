/* Makes dtypes from the compiler's descriptions, and keeps them alive. */
#ifndef CUDALUA_COMPILER_REFLECT_TO_DTYPE_H
#define CUDALUA_COMPILER_REFLECT_TO_DTYPE_H

#include "compiler/reflect/reflect.h"

/* It starts as {0}. */
typedef struct Types {
  const Dtype **items;
  size_t count, capacity;
} Types;

/* Like the dtype_new_* functions, but `types` owns the new dtype. */
Status types_struct(Types *types, const char *name, const DtypeField *fields, int field_count,
                    size_t size, size_t alignment, const Dtype **out);
Status types_pointer(Types *types, const Dtype *element, bool points_to_const, const Dtype **out);
Status types_opaque(Types *types, const char *name, size_t size, size_t alignment,
                    const Dtype **out);
void types_free(Types *types);

/* The dtype of a described type or, for an array, of its elements. A class that is not `known`
   is opaque. */
Status types_described(Types *types, const TypeDescription *description, const Dtype **out);

#endif
