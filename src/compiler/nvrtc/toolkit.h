/* Finds the toolkit's shared libraries, without loading them. */
#ifndef CUDALUA_COMPILER_NVRTC_TOOLKIT_H
#define CUDALUA_COMPILER_NVRTC_TOOLKIT_H

#include "base/status.h"

#include <limits.h>
#include <stdbool.h>

#ifdef __aarch64__
#define TOOLKIT_TARGET "targets/sbsa-linux"
#else
#define TOOLKIT_TARGET "targets/x86_64-linux"
#endif

typedef struct LibraryPath {
  char text[PATH_MAX];
} LibraryPath;

/* Looks for lib<name>.so.<newest> or .<oldest>, with `name` such as "cublas". Version `major`
   wins wherever it is; with 0, the first place that has either wins. The places are, in order: the
   folder of CUDALUA_NVRTC, CUDA_HOME, CUDA_PATH, the loader's path, CONDA_PREFIX, the toolkit of
   the build, the usual folders, that of cudalua-get-nvrtc, and NVIDIA's Python wheels. The message
   of ERR_UNAVAILABLE lists them. */
Status library_find_version(const char *name, int newest, int oldest, int major, LibraryPath *path);

/* For a library that is numbered as CUDA is. */
static inline Status library_find(const char *name, int major, LibraryPath *path) {
  return library_find_version(name, 13, 12, major, path);
}

/* True if the file has the ELF header of a library for this machine's processor. */
bool library_usable(const char *path);

/* Finds the folder of toolkit headers that goes with a library. */
bool library_headers(const char *library, LibraryPath *out);

#endif
