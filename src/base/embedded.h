/* Source files whose text is built into the library. tools/embed writes the tables. */
#ifndef CUDALUA_BASE_EMBEDDED_H
#define CUDALUA_BASE_EMBEDDED_H

#include <string.h>

typedef struct EmbeddedFile {
  const char *module;     /* as `require` or #include names it: "cudalua.ops", "kernels/map.cuh" */
  const char *chunk_name; /* "@[cudalua]/cudalua/ops/init.lua" */
  const char *source;
} EmbeddedFile;

/* Each ends with a NULL module. */
extern const EmbeddedFile embedded_files[]; /* lua/, in the static library only */
extern const EmbeddedFile kernel_files[];   /* src/kernels/ */

/* The text of a file such as "kernels/map.cuh", or NULL. */
static inline const char *kernel_file(const char *name) {
  const EmbeddedFile *file = kernel_files;
  while (file->module && strcmp(file->module, name) != 0) file++;
  return file->source;
}

#endif
