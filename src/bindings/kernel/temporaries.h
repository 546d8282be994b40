/* The calls that need more than binding: tables, strings and strided views travel through
   temporary arrays, and structs may hold pointers of their own. */
#ifndef CUDALUA_BINDINGS_KERNEL_TEMPORARIES_H
#define CUDALUA_BINDINGS_KERNEL_TEMPORARIES_H

#include "bindings/array/element.h"
#include "bindings/kernel/parameters.h"

typedef struct Staging {
  PointerReader reader;
  Arguments *arguments;
  Stream *stream;
  State *state;
  int values; /* the stack index of a table: for pointer i, its value and what the kernel gets */
  Slot *pointers; /* each pointer of the call */
  int count;
  int position; /* of the parameter being read */
} Staging;

/* Fills in `arguments`, whose plan and context are set. It leaves values on the stack that must
   stay there until staging_finish. Every allocation comes before the first array is bound. */
void staging_begin(lua_State *L, Staging *staging, State *state, Stream *stream,
                   Arguments *arguments);

/* Raises if the kernel could write to an empty table, which has no room and will not grow. */
void staging_check_room(lua_State *L, const Staging *staging);

/* Frees the temporary arrays; with `launched`, it first brings back what the kernel wrote. */
void staging_finish(lua_State *L, const Staging *staging, bool launched);

#endif
