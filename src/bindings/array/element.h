/* One element, between its Lua value and its bytes. */
#ifndef CUDALUA_BINDINGS_ARRAY_ELEMENT_H
#define CUDALUA_BINDINGS_ARRAY_ELEMENT_H

#include "base/dtype.h"
#include "bindings/core/error.h"

/* Says what the pointer fields of a struct take; without one they take integer addresses. */
typedef struct PointerReader {
  Status (*read)(struct PointerReader *reader, lua_State *L, int index, const Dtype *pointer,
                 void *out);
} PointerReader;

/* Writes the value at `index` as `dtype`. A failure's message continues a sentence about the
   value: "needs an integer, got 2.5". `pointers` may be NULL. */
Status element_store(lua_State *L, int index, const Dtype *dtype, void *out,
                     PointerReader *pointers);

/* Writes the number at `index` as a float dtype. False if it overflowed to an infinity. */
bool element_round(lua_State *L, int index, const Dtype *dtype, void *out);

/* Pushes a number, a boolean, or a table for a vector or a struct. */
void element_push(lua_State *L, const Dtype *dtype, const void *bytes);

/* Overwrites in place a table that element_store took, keeping its form: `{1, 2}` or `{x=1, y=2}`.
   It pushes the element, which is that table where the value at `index` is one. A number that still
   rounds to its element stays as it is. */
void element_update(lua_State *L, int index, const Dtype *dtype, const void *bytes);

/* Whether a table stands for one vector or struct, rather than for a list of them. */
bool element_is_table(lua_State *L, int index, const Dtype *dtype);

/* The integers that an integer dtype and Lua both hold. */
static inline lua_Integer integer_high(const Dtype *dtype) {
  if (dtype->size == 8) return LUA_MAXINTEGER;
  return ((lua_Integer)1 << (8 * dtype->size - dtype_is_signed(dtype))) - 1;
}
static inline lua_Integer integer_low(const Dtype *dtype) {
  return dtype_is_signed(dtype) ? -integer_high(dtype) - 1 : 0;
}

/* The default dtype of the value at `index`, and a check that the value is no integer which it
   would round. The message is like element_store's. */
const Dtype *default_dtype(lua_State *L, int index);
Status check_default_holds(lua_State *L, int index);

/* Room for elements: `small`, or else a userdata. It pushes one value either way. */
enum { SMALL_SCRATCH = 4096 };
void *push_scratch(lua_State *L, size_t size, char small[SMALL_SCRATCH]);

#endif
