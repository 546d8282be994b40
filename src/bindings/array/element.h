/* Converts one array element between its Lua value and its bytes. */
#ifndef CUDALUA_BINDINGS_ARRAY_ELEMENT_H
#define CUDALUA_BINDINGS_ARRAY_ELEMENT_H

#include "base/dtype.h"
#include "bindings/core/error.h"

/* Converts the values of a struct's pointer fields. Without one, they take integer addresses. */
typedef struct PointerReader {
  Status (*read)(struct PointerReader *reader, lua_State *L, int index, const Dtype *pointer,
                 void *out);
} PointerReader;

/* Writes the value at `index` as `dtype`. The failure message has no subject, so that the caller
   can put the value's name first: "needs an integer, got 2.5". `pointers` may be NULL. */
Status element_store(lua_State *L, int index, const Dtype *dtype, void *out,
                     PointerReader *pointers);

/* Writes the number at `index` as a float dtype. False if it overflowed to an infinity. */
bool element_round(lua_State *L, int index, const Dtype *dtype, void *out);

/* Pushes a number, a complex number, a boolean, or a table for a vector or a struct. */
void element_push(lua_State *L, const Dtype *dtype, const void *bytes);

/* Like element_push, but if the value at `index` is a table, it is updated in place and pushed, and
   keeps its form: `{1, 2}` or `{x=1, y=2}`. An old number is kept if it rounds to the new bytes, so
   0.1 survives a trip through float32. */
void element_update(lua_State *L, int index, const Dtype *dtype, const void *bytes);

/* Whether a table stands for one complex number, vector or struct, rather than for a list of them.
 */
bool element_is_table(lua_State *L, int index, const Dtype *dtype);

/* The range of an integer dtype, limited to Lua's integers. */
static inline lua_Integer integer_high(const Dtype *dtype) {
  if (dtype->size == 8) return LUA_MAXINTEGER;
  return ((lua_Integer)1 << (8 * dtype->size - dtype_is_signed(dtype))) - 1;
}
static inline lua_Integer integer_low(const Dtype *dtype) {
  return dtype_is_signed(dtype) ? -integer_high(dtype) - 1 : 0;
}

/* The dtype for the value at `index` when the user names none: bool, float32 or complex64. The
   check fails for an integer that float32 would round, with a message like element_store's. */
const Dtype *default_dtype(lua_State *L, int index);
Status check_default_holds(lua_State *L, int index);

/* Gives `size` bytes of temporary memory: `small` if they fit, and otherwise a new userdata. It
   pushes one value either way. */
enum { SMALL_SCRATCH = 4096 };
void *push_scratch(lua_State *L, size_t size, char small[SMALL_SCRATCH]);

#endif
