/* A vector outside an array, such as a float3, is a Lua list with the metatable of its dtype. Its
   arithmetic is in lua/cudalua/vectors.lua, which loads when it is first needed. */
#ifndef CUDALUA_BINDINGS_ARRAY_LVECTOR_H
#define CUDALUA_BINDINGS_ARRAY_LVECTOR_H

#include "bindings/array/larray.h"

/* Makes the list on top a vector. */
void make_vector(lua_State *L, const Dtype *dtype);

/* The dtype of such a list, or of one element of an array of vectors; else NULL. */
const Dtype *vector_dtype(lua_State *L, int index);

/* Gives the result of the operation `name` on all the values on the stack, as a lua_CFunction. */
int call_on_vectors(lua_State *L, const char *name);

/* Adds `vector` and `vector_dtype` to the table on top. `load` pushes cudalua.vectors. */
void open_vectors(lua_State *L, lua_CFunction load);

#endif
