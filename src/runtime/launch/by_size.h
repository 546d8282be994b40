/* The launch that the sizes of the arguments suggest, for a kernel whose code does not say. */
#ifndef CUDALUA_RUNTIME_LAUNCH_BY_SIZE_H
#define CUDALUA_RUNTIME_LAUNCH_BY_SIZE_H

#include "runtime/array/array.h"
#include "runtime/launch/geometry.h"

/* What the array arguments of one call say about its threads. It starts as {0}. */
typedef struct Workload {
  int64_t threads[3]; /* the largest of each axis, {x, y, z} */
  int64_t least_size, most_size;
  int arrays, shaped; /* how many there are; how many have as many axes as the kernel */
  bool pitched;       /* one of those has padded rows */
} Workload;

/* 1, 2 or 3: the highest axis that the kernel reads an index of. */
int kernel_rank(const KernelInfo *info);

/* Counts an array for a parameter each of whose elements is `lanes` of the array's. */
void workload_add_shaped(Workload *workload, int rank, const Array *array, int lanes);
static inline void workload_add(Workload *workload, int rank, const Array *array, int lanes) {
  int64_t size = lanes == 1 ? array->size : array->size / lanes;
  if (!workload->arrays++ || size < workload->least_size) workload->least_size = size;
  if (size > workload->most_size) workload->most_size = size;
  if (UNLIKELY(rank > 1)) workload_add_shaped(workload, rank, array, lanes);
}

/* One thread for each element of the largest argument, as far as the settings leave that open. */
Status demand_by_size(const KernelInfo *info, const LaunchSettings *settings,
                      const Workload *workload, Demand *out);

#endif
