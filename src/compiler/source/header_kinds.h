/* What a header is for, going by its name. */
#ifndef CUDALUA_COMPILER_SOURCE_HEADER_KINDS_H
#define CUDALUA_COMPILER_SOURCE_HEADER_KINDS_H

#include <stdbool.h>

/* Headers such as cuda_runtime.h, whose device declarations are built into NVRTC. */
bool header_is_built_in(const char *name);

/* Headers that only host code can use, such as iostream and cublas_v2.h. */
bool header_is_for_host(const char *name);

/* PyTorch's headers, which come with host code and include cuda.h. Kernels may use their types, so
   they are reported as missing, unlike host headers, which are ignored without a warning. */
bool header_is_of_framework(const char *name);

#endif
