/* NVRTC itself: where it is, and one run of it. Process-wide and thread-safe. */
#ifndef CUDALUA_COMPILER_NVRTC_NVRTC_H
#define CUDALUA_COMPILER_NVRTC_NVRTC_H

#include "base/string_list.h"
#include "compiler/nvrtc/toolkit.h"

#include <stdint.h>

/* What is known of NVRTC without loading it. */
typedef struct Toolchain {
  LibraryPath library;
  LibraryPath headers;    /* the toolkit's include folder; empty if there is none */
  uint64_t size, changed; /* the library file's size and time, which identify it with its path */
} Toolchain;

/* `prefer_12` is for a driver or a GPU that CUDA 13 does not serve. */
Status toolchain_find(bool prefer_12, const Toolchain **out);

/* It loads the library. A version is written as the driver's is: 12040 for 12.4. */
Status toolchain_version(const Toolchain *toolchain, int *version);

/* The device that code is for. */
typedef struct Target {
  int arch; /* 90 for sm_90 */
  bool ptx_only;
} Target;

typedef struct CompileJob {
  const char *text;
  Strings header_names, header_texts;
  Strings flags;       /* an architecture among them wins over the target */
  Strings expressions; /* whose lowered names are wanted */
  Target target;
  bool minimal; /* the code needs neither textures nor the device runtime */
  bool debug_info;
} CompileJob;

typedef struct CompileOutput {
  int version; /* NVRTC's */
  const char *log;
  const char *ptx;   /* NULL if the code does not compile */
  const void *cubin; /* NULL for a virtual architecture */
  size_t cubin_size;
  const char **lowered; /* one for each expression */
} CompileOutput;

/* The output lives in `arena`. A compile error returns OK, with `out->ptx` NULL. */
Status toolchain_compile(const Toolchain *toolchain, const CompileJob *job, Arena *arena,
                         CompileOutput *out);

#endif
