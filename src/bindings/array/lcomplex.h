/* Complex numbers as Lua values: what cuda.complex makes, and what complex arrays hold. */
#ifndef CUDALUA_BINDINGS_ARRAY_LCOMPLEX_H
#define CUDALUA_BINDINGS_ARRAY_LCOMPLEX_H

#include "bindings/core/object.h"

typedef struct ComplexObject {
  Object object;
  double re, im;
} ComplexObject;

extern const Class complex_class;

static inline const ComplexObject *test_complex(lua_State *L, int index) {
  return test_object(L, index, &complex_class);
}

void push_complex(lua_State *L, double re, double im);

/* Adds `complex`, a table of the functions of complex numbers, to the table on top. */
void open_complex(lua_State *L);

#endif
