/* What a translation may assume of a Lua value: two values with one key get the same kernel. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_TYPE_KEY_H
#define CUDALUA_BINDINGS_SPECIALIZE_TYPE_KEY_H

#include "bindings/array/larray.h"

/* Integers, extents and launches up to this are compiled as 32-bit, with room to add two. */
enum { SMALL_INTEGER = (1 << 30) - 1 };

typedef enum ValueKind {
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_BOOLEAN,
  VALUE_COMPLEX,
  VALUE_ARRAY,
  VALUE_TEXTURE,
  VALUE_LIST, /* a rectangular table of numbers or of booleans */
  VALUE_TABLE,
  VALUE_FUNCTION, /* written in Lua */
  VALUE_OTHER
} ValueKind;

typedef struct TypeKey {
  ValueKind kind;
  int ndim;
  int dense_axes; /* how many of the last two axes have no gaps */
  bool wide;      /* it needs 64 bits; for a list, one of its integers cannot be boxed */
  bool in_bytes;  /* some stride is no whole number of elements */
  const Dtype *dtype;
} TypeKey;

/* How closely a value is looked at. */
typedef enum Inspection {
  INSPECT_USUAL,
  INSPECT_LISTS,   /* a table is read through, to tell whether it is a list */
  INSPECT_ELEMENTS /* only the type of its elements counts */
} Inspection;

static inline bool is_small(lua_Integer integer) {
  return integer >= -SMALL_INTEGER && integer <= SMALL_INTEGER;
}

static inline lua_Integer identity_of(lua_State *L, int index) {
  /* With the top bit set, every address is a wide integer. */
  return (lua_Integer)((uintptr_t)lua_topointer(L, index) | 1ull << 63);
}

static inline int most_dense_axes(int ndim) { return ndim < 2 ? ndim : 2; }

/* True for the commonest array: its key has the most dense axes, and neither `wide` nor `in_bytes`.
 */
static inline bool is_usual_array(const Array *array) {
  return array->contiguous && array->size > 0 && array->size <= SMALL_INTEGER;
}

/* It neither allocates nor raises, and needs ARRAY_MAX_AXES + 2 free stack slots. */
TypeKey type_key(lua_State *L, int index, Inspection inspection);

static inline bool same_type(const TypeKey *a, const TypeKey *b) {
  return a->kind == b->kind && a->dtype == b->dtype && a->ndim == b->ndim && a->wide == b->wide &&
         a->dense_axes == b->dense_axes && a->in_bytes == b->in_bytes;
}

/* Pushes the bytecode of the Lua function at `index`, which all its closures share. */
void push_code(lua_State *L, int index);

/* Adds to the table on top what the translator asks about values. */
void add_descriptions(lua_State *L);

#endif
