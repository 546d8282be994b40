/* Guesses a launch from the sizes of the arguments, where the kernel's code does not determine
   it. */
#ifndef CUDALUA_RUNTIME_LAUNCH_BY_SIZE_H
#define CUDALUA_RUNTIME_LAUNCH_BY_SIZE_H

#include "runtime/array/array.h"
#include "runtime/launch/geometry.h"

/* What the array arguments of one call say about its threads. It starts as {0}. */
typedef struct ArrayExtents {
  int64_t threads[3]; /* the largest of each axis, {x, y, z} */
  int64_t least_size, most_size;
  int arrays, shaped; /* how many there are; how many have as many axes as the kernel */
  bool pitched;       /* one of those has padded rows */
} ArrayExtents;

/* 1, 2 or 3: the highest axis that the kernel reads an index of. */
int kernel_rank(const KernelInfo *info);

/* How a message writes an `extent` of unknown sizes: "n", "{rows, columns}". */
const char *extent_placeholder(int rank);

/* Adds an array argument. Each element of the parameter's type is `lanes` of the array's
   elements. */
void extents_add_shaped(ArrayExtents *extents, int rank, const Array *array, int lanes);
static inline void extents_add(ArrayExtents *extents, int rank, const Array *array, int lanes) {
  int64_t size = lanes == 1 ? array->size : array->size / lanes;
  if (!extents->arrays++ || size < extents->least_size) extents->least_size = size;
  if (size > extents->most_size) extents->most_size = size;
  if (UNLIKELY(rank > 1)) extents_add_shaped(extents, rank, array, lanes);
}

/* Asks for one thread per element of the largest argument, unless the settings say otherwise. */
Status demand_by_size(const KernelInfo *info, const LaunchSettings *settings,
                      const ArrayExtents *extents, Demand *out);

#endif
