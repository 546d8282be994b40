/* Code that another compiler made: PTX, a cubin or a fatbin. */
#ifndef CUDALUA_COMPILER_BINARY_PREBUILT_H
#define CUDALUA_COMPILER_BINARY_PREBUILT_H

#include "compiler/compiled_unit.h"

enum { PREBUILT_MAX_BYTES = 1 << 30 };

/* True if the file's content or its extension shows that it is PTX, a cubin or a fatbin. */
bool is_prebuilt(const char *path, const Text *contents);

/* A fatbin's kernels are read from the code that suits `arch` best. */
Status prebuilt_read(const char *path, const Text *contents, int arch, Unit **out);

#endif
