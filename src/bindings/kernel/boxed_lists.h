/* A list that may hold both integers and floats goes to a Lua kernel as uint64 words, so that each
   number keeps its kind. A float is its bits. An integer is a signalling NaN, which no arithmetic
   gives: its sign, and its magnitude added to BOXED_ZERO. kernels/lua_semantics.cuh reads them. */
#ifndef CUDALUA_BINDINGS_KERNEL_BOXED_LISTS_H
#define CUDALUA_BINDINGS_KERNEL_BOXED_LISTS_H

#include "bindings/array/larray.h"
#include "bindings/kernel/param_layout.h"

#define BOXED_ZERO 0x7ff0000000000001
#define MOST_BOXED ((1ll << 51) - 2)

static inline bool can_box(lua_Integer integer) {
  return integer >= -MOST_BOXED && integer <= MOST_BOXED;
}

static inline bool is_boxed(const Binding *binding) {
  return binding->kind == BIND_LIST && binding->element->kind == DTYPE_UINT64;
}

/* Pushes a copy of the nested list on top, with a word for each number. */
void push_boxed(lua_State *L, int ndim);

/* Downloads the words into the list at `index`, as numbers. */
void boxed_write_back(lua_State *L, int index, const Array *words, Stream *stream);

#endif
