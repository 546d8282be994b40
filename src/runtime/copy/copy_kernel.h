/* Copies by a kernel. The arrays are in the stream's context, are not empty, and do not overlap. */
#ifndef CUDALUA_RUNTIME_COPY_COPY_KERNEL_H
#define CUDALUA_RUNTIME_COPY_COPY_KERNEL_H

#include "runtime/array/array.h"

/* Moves the elements' bytes as they are. */
Status copy_by_kernel(const Array *to, const Array *from, Stream *stream);

/* The dtypes are scalars, or vectors with the same number of lanes. */
Status convert_by_kernel(const Array *to, const Array *from, Stream *stream);

#endif
