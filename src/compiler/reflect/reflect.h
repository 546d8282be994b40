/* Asks the compiler for types. A name expression instantiates a template whose arguments describe
   a type, and its lowered name spells them out, so no C++ is parsed here. */
#ifndef CUDALUA_COMPILER_REFLECT_REFLECT_H
#define CUDALUA_COMPILER_REFLECT_REFLECT_H

#include "compiler/reflect/demangle.h"

/* The templates, which go before the user's text. */
extern const char reflection_prelude[];

/* Formats of name expressions. The first two give descriptions. */
#define REFLECT_PARAMETERS "&__cudalua_tag<decltype(__cudalua_parameters(%s))>"
#define REFLECT_TYPE "&__cudalua_tag<__cudalua_one<%s > >"
#define REFLECT_PROBE "&__cudalua_probe<%s%s >" /* a kernel that takes a pointer to the type */

/* A type, and its core: what is left without pointers, references, arrays and qualifiers. */
typedef struct TypeDescription {
  const Node *type, *core;
  size_t size, alignment; /* of the core; 0 if it is incomplete */
  const Dtype *known;     /* the core as a scalar or a vector; else NULL */
  const char *core_name;
} TypeDescription;

typedef struct Descriptions {
  TypeDescription *items;
  size_t count;
} Descriptions;

Status reflect_read(const char *lowered, Arena *arena, Descriptions *out);

/* True for a class whose fields must be read from debug information. */
bool description_needs_layout(const TypeDescription *description);

/* One of CUDA's vector or half-precision types, by its name in C++; else NULL. */
const Dtype *cuda_class_named(const char *name, size_t size);

/* The node's C++, in the arena; NULL if there is no memory. */
const char *node_text(const Node *node, const char *name, Arena *arena);

/* Owns the dtypes that are made from descriptions. It starts as {0}. */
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

/* The dtype of a described type or, for an array, of its elements. A class that is not `known` is
   opaque. */
Status types_described(Types *types, const TypeDescription *description, const Dtype **out);

#endif
