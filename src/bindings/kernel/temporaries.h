/* Tables, strings and strided views reach a kernel through temporary arrays. */
#ifndef CUDALUA_BINDINGS_KERNEL_TEMPORARIES_H
#define CUDALUA_BINDINGS_KERNEL_TEMPORARIES_H

#include "bindings/array/element.h"
#include "bindings/kernel/parameters.h"

typedef struct Temporaries {
  PointerReader reader;
  Arguments *arguments;
  State *state;
  int values; /* the stack index of a table: for pointer i, its value and its temporary array */
  Binding *pointers; /* each pointer of the call, those in structs too */
  int count;
  const Binding *reading; /* the struct whose fields are being read */
} Temporaries;

static inline int push_given(lua_State *L, const Temporaries *temporaries, int i) {
  return lua_rawgeti(L, temporaries->values, 2 * i + 1);
}

/* Nil where the kernel gets the given value itself. */
static inline int push_temporary(lua_State *L, const Temporaries *temporaries, int i) {
  return lua_rawgeti(L, temporaries->values, 2 * i + 2);
}

/* Gives `arguments` its memory, makes the temporary arrays, and binds the pointers and the structs
   that hold some. A list's array takes the list's place on the stack. bind_arguments must follow
   before anything allocates, and what is pushed must stay until temporaries_finish. */
void temporaries_begin(lua_State *L, Temporaries *temporaries, State *state, Arguments *arguments);

/* Raises if the kernel could write to an empty table, which has no room and will not grow. */
void temporaries_check_room(lua_State *L, const Temporaries *temporaries);

/* Puts the lists back and frees the temporary arrays. With `launched`, it first copies back what
   the kernel wrote. */
void temporaries_finish(lua_State *L, const Temporaries *temporaries, bool launched);

#endif
