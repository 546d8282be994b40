/* Reads the kernels of a cubin, which is an ELF file. */
#ifndef CUDALUA_COMPILER_BINARY_CUBIN_H
#define CUDALUA_COMPILER_BINARY_CUBIN_H

#include "compiler/compiled_unit.h"

bool is_cubin(const char *bytes, size_t length);

/* Adds the kernels, with their parameters' sizes, to `unit`. It also checks that the file is not
   truncated, which the driver cannot do because it is given no length. */
Status cubin_read(const char *bytes, size_t length, Unit *unit);

#endif
