/* Converts nested Lua tables to arrays and back. */
#ifndef CUDALUA_BINDINGS_ARRAY_TABLE_H
#define CUDALUA_BINDINGS_ARRAY_TABLE_H

#include "bindings/array/larray.h"

/* Elements are converted and copied in chunks of this many bytes, which fit the processor's cache.
 */
enum { TABLE_CHUNK_SIZE = 1 << 19 };

static inline int64_t table_chunk_length(const Array *array) {
  int64_t length = TABLE_CHUNK_SIZE / (int64_t)array->dtype->size;
  return length > array->size ? array->size : length > 0 ? length : 1;
}

/* Raises for a shape such as {2^40, 0}. It needs no memory, but visiting its rows would never end.
 */
void check_empty_rows(lua_State *L, const char *error_prefix, int ndim, const int64_t *shape);

/* Pushes a new device array that holds the table at `index` as `dtype` (NULL for the default). */
Array *push_array_from_table(lua_State *L, State *state, Stream *stream, int index,
                             const Dtype *dtype, const char *error_prefix);

Array *push_placed_array_from_table(lua_State *L, State *state, const Placement *placement,
                                    int index, const Dtype *dtype, const char *error_prefix);

/* Whether every element of the complex `array` came from a list {re, im} in the table at `index`,
   which could then also be meant as rows of two real numbers. */
bool table_could_be_rows(lua_State *L, int index, const Array *array);

/* Downloads `array` into the table at `index`, from which it was made. */
void table_write_back(lua_State *L, int index, const Array *array, Stream *stream);

#endif
