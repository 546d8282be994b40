/* The bounds check before a launch. It finds threads that are certain to make an access, at the
   edges of the launch, and computes their addresses as the GPU would. So it may miss a bad access,
   but one that it reports is real. */
#ifndef CUDALUA_RUNTIME_LAUNCH_BOUNDS_H
#define CUDALUA_RUNTIME_LAUNCH_BOUNDS_H

#include "runtime/launch/launch.h"
#include "runtime/launch/probe.h"

/* The bytes from a pointer that a launch is certain to reach, and the accesses that do so. */
typedef struct Footprint {
  int64_t low, high; /* `high` is one past the last */
  const ArrayAccess *lowest, *highest;
} Footprint;

/* Fills in the footprints of the words whose bits it gives, for so many threads along each axis. */
uint64_t bounds_find(Probe *probe, const Geometry *geometry, const int64_t threads[3],
                     Footprint *footprints);

/* Fails if a footprint leaves the array that owns its argument's memory: a slice may read its halo.
 */
Status bounds_check(const Launch *launch, uint64_t words, const Footprint *footprints);

#endif
