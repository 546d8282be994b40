/* What file_io.c and larchive.c share: moving strings and arrays to and from a file, through one
   chunk of host memory. */
#ifndef CUDALUA_BINDINGS_ARRAY_FILE_IO_H
#define CUDALUA_BINDINGS_ARRAY_FILE_IO_H

#include "base/atomic_file.h"
#include "bindings/array/larray.h"

/* A string, or a contiguous array. */
typedef struct Part {
  const char *text;
  const Array *array;
  Stream *stream;
  size_t size;
} Part;

typedef struct Parts {
  size_t count;
  const Array **arrays; /* each part's again, side by side */
  char *chunk;
  Part list[];
} Parts;

/* Pushes the parts that the list at `index` holds. They last until Lua next allocates. */
Parts *push_parts(lua_State *L, int index);

/* Gives as many of a part's bytes as are at hand, from `offset` on. Offsets must rise from 0. */
Status part_fetch(const Parts *parts, const Part *part, size_t offset, const char **bytes,
                  size_t *size);

/* Fills the arrays in turn. `read` gives fewer bytes than `size` only at the end of the data. */
Status parts_fill(const Parts *parts, Status (*read)(void *, void *to, size_t size, size_t *count),
                  void *source);

/* Pushes a file that is not open yet, and that closes when the calling function ends. */
AtomicFile *push_output(lua_State *L);

/* The file at `index`, which must be open. */
FILE *check_file(lua_State *L, int index);

/* Pushes true, or false and the cause. */
int push_outcome(lua_State *L, Status status);

void open_archives(lua_State *L);

#endif
