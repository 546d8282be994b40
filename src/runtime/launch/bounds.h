/* The bounds check before a launch. It takes the first and last threads that are certain to make an
   access, and computes their addresses as the GPU would. So it may miss a bad access, but one that
   it reports is real. */
#ifndef CUDALUA_RUNTIME_LAUNCH_BOUNDS_H
#define CUDALUA_RUNTIME_LAUNCH_BOUNDS_H

#include "runtime/launch/launch.h"
#include "runtime/launch/probe.h"

/* The byte offsets from a pointer that a launch is certain to reach, and the accesses that do
   so. */
typedef struct Footprint {
  int64_t low, high; /* `high` is one past the last */
  const ArrayAccess *lowest, *highest;
} Footprint;

/* Fills in `footprints`, by word, for a launch with this many threads along each axis. Returns the
   set of words that have one. */
uint64_t bounds_find(Probe *probe, const Geometry *geometry, const int64_t threads[3],
                     Footprint *footprints);

/* Fails if a footprint leaves the whole buffer behind its argument. It may leave a slice, because a
   stencil may read a halo around one. */
Status bounds_check(const Launch *launch, uint64_t words, const Footprint *footprints);

#endif
