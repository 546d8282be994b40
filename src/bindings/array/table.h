/* Nested Lua tables to arrays and back. */
#ifndef CUDALUA_BINDINGS_ARRAY_TABLE_H
#define CUDALUA_BINDINGS_ARRAY_TABLE_H

#include "bindings/array/larray.h"

/* Tables and arrays meet in chunks of this many bytes, which stay in the processor's cache. */
enum { TABLE_CHUNK_SIZE = 1 << 19 };

static inline int64_t table_chunk_length(const Array *array) {
  int64_t length = TABLE_CHUNK_SIZE / (int64_t)array->dtype->size;
  return length > array->size ? array->size : length > 0 ? length : 1;
}

/* An array with no elements costs no memory, so only this bounds the work on its empty rows. */
void check_empty_rows(lua_State *L, const char *what, int ndim, const int64_t *shape);

/* Pushes a new device array that holds the table at `index` as `dtype` (NULL for the default).
   `what` starts any error message. */
Array *push_array_from_table(lua_State *L, State *state, Stream *stream, int index,
                             const Dtype *dtype, const char *what);

Array *push_placed_array_from_table(lua_State *L, State *state, const Placement *placement,
                                    int index, const Dtype *dtype, const char *what);

/* Waits, then pushes the array at `index` as nested tables; with no axes, its one element. */
void push_table_from_array(lua_State *L, int index);

/* Waits, then overwrites in place the table at `index`, from which `array` was made. */
void table_write_back(lua_State *L, int index, const Array *array, Stream *stream);

#endif
