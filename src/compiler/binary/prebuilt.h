/* Code that another compiler made: PTX, a cubin or a fatbin. */
#ifndef CUDALUA_COMPILER_BINARY_PREBUILT_H
#define CUDALUA_COMPILER_BINARY_PREBUILT_H

#include "compiler/compiled_unit.h"

enum { PREBUILT_MAX_BYTES = 1 << 30 };

/* True if the file's content or its extension shows that it is PTX, a cubin or a fatbin. */
bool is_prebuilt(const char *path, const Text *contents);

/* A fatbin's kernels are read from the code that suits `arch` best. */
Status prebuilt_read(const char *path, const Text *contents, int arch, Unit **out);

bool is_cubin(const char *bytes, size_t length);
bool is_fatbin(const char *bytes, size_t length);

/* Adds the kernels, with their parameters' sizes, to `unit`. It also checks that the file is not
   truncated, which the driver cannot do because it is given no length. */
Status cubin_read(const char *bytes, size_t length, Unit *unit);

/* Checks that the file is not truncated, and unpacks the member that best describes the code that
   `arch` will run: PTX if there is any, and otherwise a cubin. */
Status fatbin_unpack(const char *bytes, size_t length, int arch, Text *member);

#endif
