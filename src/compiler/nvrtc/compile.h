/* Runs NVRTC over one prepared source, as often as a build needs, through the disk cache. */
#ifndef CUDALUA_COMPILER_NVRTC_COMPILE_H
#define CUDALUA_COMPILER_NVRTC_COMPILE_H

#include "compiler/source/prepare.h"

/* The target and the cache of a build. */
typedef struct BuildSetup {
  Target target;
  const char *cache;                /* the folder, or NULL */
  void (*before_nvrtc)(void *data); /* called when the cache misses; may be NULL */
  void *data;
} BuildSetup;

typedef struct Compilation {
  const Source *source;
  const BuildSetup *setup;
  Prepared prepared;
  Arena *arena; /* that of `prepared`; outputs live in it too */
} Compilation;

typedef enum CompilePurpose {
  COMPILE_CODE,
  COMPILE_GUESS,     /* as above, but the expressions may be wrong; failure is cached too */
  COMPILE_NAMES,     /* only the lowered names matter */
  COMPILE_DEBUG_INFO /* for struct layouts; failure is cached too */
} CompilePurpose;

/* `wanted` is as for `prepare`. The caller frees `prepared`, even after a failure. */
Status compilation_open(Compilation *compilation, const Source *source, const BuildSetup *setup,
                        const char *wanted);

/* On ERR_COMPILE, the failure message holds the compiler's errors. */
Status compilation_run(Compilation *compilation, CompilePurpose purpose, const Strings *expressions,
                       CompileOutput *out);

#endif
