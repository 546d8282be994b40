/* What the files of this folder share: mostly the methods that larray.c lists. */
#ifndef CUDALUA_BINDINGS_ARRAY_ARRAY_PARTS_H
#define CUDALUA_BINDINGS_ARRAY_ARRAY_PARTS_H

#include "bindings/array/larray.h"

/* create.c */
void open_constructors(lua_State *L);
int array_copy_method(lua_State *L);
int array_astype_method(lua_State *L);

/* True for a view of one element of a vector or struct dtype, such as `p[i]`. It has no axes, and
   indexing it selects a field. */
static inline bool array_is_record(const Array *array) {
  return array->ndim == 0 && dtype_member_count(array->dtype) > 0;
}

/* index.c */
int array_index_metamethod(lua_State *L);
int array_newindex_metamethod(lua_State *L);
int array_len_metamethod(lua_State *L);
int array_assign_method(lua_State *L);

/* Sets every element to the value at `index`. */
void fill_with_value(lua_State *L, const Array *array, Stream *stream, int index,
                     const char *error_prefix);

/* lview.c */
int array_slice_method(lua_State *L);
int array_reshape_method(lua_State *L);
int array_transpose_method(lua_State *L);
int array_reinterpret_method(lua_State *L);
int array_broadcast_function(lua_State *L);
int array_field_method(lua_State *L);

/* The field of `dtype` that the value at `index` names, or an error that lists the fields. */
DtypeField check_field(lua_State *L, int index, const Dtype *dtype);

/* to_table.c */
int array_totable_method(lua_State *L);

/* tostring.c */
int array_tostring_metamethod(lua_State *L);
void push_complex_text(lua_State *L, double re, double im, int digits); /* "1.5-2i" */

/* ldtype.c */
void open_structs(lua_State *L);

#endif
