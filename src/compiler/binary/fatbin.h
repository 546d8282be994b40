/* Reads a fatbin: one program as cubins and PTX for several architectures. */
#ifndef CUDALUA_COMPILER_BINARY_FATBIN_H
#define CUDALUA_COMPILER_BINARY_FATBIN_H

#include "base/text.h"

bool is_fatbin(const char *bytes, size_t length);

/* Checks that the file is not truncated, and unpacks the member that best describes the code that
   `arch` will run: PTX if there is any, and otherwise a cubin. */
Status fatbin_unpack(const char *bytes, size_t length, int arch, Text *member);

#endif
