/* An element of an array of vectors or structs is a view, so after `p[i] = other` an earlier `p[i]`
   has the new numbers. Storing that one elsewhere, as a swap or a sort does, gets a warning. */
#ifndef CUDALUA_BINDINGS_ARRAY_REPLACED_H
#define CUDALUA_BINDINGS_ARRAY_REPLACED_H

#include "bindings/array/larray.h"

/* For the new view on top, which is of this element. */
void watch_element(lua_State *L, const Array *element);

/* Notes that the element is given the value at `index`. */
void note_replaced(lua_State *L, const Array *element, int index);

/* If the value is the view of an element that has since been replaced. */
void warn_if_replaced(lua_State *L, int index);

#endif
