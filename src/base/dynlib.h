/* Loads shared libraries at run time, and finds their functions and variables. */
#ifndef CUDALUA_BASE_DYNLIB_H
#define CUDALUA_BASE_DYNLIB_H

#include "base/status.h"

/* A name to look up, and the pointer that gets its address. A list of these ends with `{0}`. */
typedef struct DynlibSymbol {
  const char *name;
  void *pointer;
} DynlibSymbol;

/* Sets every pointer, to NULL where `library` (from dlopen) lacks the name. Gives the first name
   that it lacks, or NULL. */
const char *dynlib_bind(void *library, const DynlibSymbol *symbols);

/* Loads `file` for the life of the process, and binds all of `symbols`, or else gives
   ERR_UNAVAILABLE. `title` says in the message what the file should be: "NVRTC 12 or 13". */
Status dynlib_load(const char *file, const char *title, const DynlibSymbol *symbols);

#endif
