/* The functions of the array class, for array.c to assemble. */
#ifndef CUDALUA_BINDINGS_ARRAY_ARRAY_PARTS_H
#define CUDALUA_BINDINGS_ARRAY_ARRAY_PARTS_H

#include "bindings/array/larray.h"

/* array_new.c */
void open_constructors(lua_State *L);
int array_copy_method(lua_State *L);
int array_astype_method(lua_State *L);

/* An element of a vector or struct dtype: a view with no axes, which is indexed by its fields. */
static inline bool array_is_record(const Array *array) {
  return array->ndim == 0 && dtype_member_count(array->dtype) > 0;
}

/* array_index.c */
int array_index_metamethod(lua_State *L);
int array_newindex_metamethod(lua_State *L);
int array_len_metamethod(lua_State *L);
int array_assign_method(lua_State *L);

/* Sets every element to the value at `index`. */
void fill_with_value(lua_State *L, const Array *array, Stream *stream, int index, const char *what);

/* array_view.c */
int array_slice_method(lua_State *L);
int array_reshape_method(lua_State *L);
int array_transpose_method(lua_State *L);
int array_reinterpret_method(lua_State *L);
int array_field_method(lua_State *L);

/* The field of `dtype` that the value at `index` names; else an error that lists them. */
DtypeField check_field(lua_State *L, int index, const Dtype *dtype);

/* array_print.c */
int array_tostring_metamethod(lua_State *L);

/* struct.c */
void open_structs(lua_State *L);

#endif
