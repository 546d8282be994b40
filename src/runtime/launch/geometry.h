/* Turns launch settings into a grid and a block that the device accepts. */
#ifndef CUDALUA_RUNTIME_LAUNCH_GEOMETRY_H
#define CUDALUA_RUNTIME_LAUNCH_GEOMETRY_H

#include "runtime/launch/launch.h"

enum { EXTENT_MAX_AXES = 8, USUAL_BLOCK = 256 };

/* A shape of threads, in array order: the last axis is x. */
typedef struct Extent {
  int ndim; /* 0 if there is none */
  int64_t shape[EXTENT_MAX_AXES];
} Extent;

/* What `with` sets. */
typedef struct LaunchSettings {
  Stream *stream; /* NULL for the caller's; whoever stores the settings retains it */
  double timeout;
  bool has_grid, has_block, has_shared, has_checked;
  bool checked, cooperative, skips_bounds;
  Extent extent;
  int64_t grid[3], block[3], shared;
  char name[KERNEL_LABEL_SIZE]; /* empty for the kernel's own */
} LaunchSettings;

/* Blocks of the usual size along x, for 0 to INT32_MAX threads. */
static inline Geometry usual_geometry(int64_t threads) {
  return (Geometry){
      {(unsigned)((threads + USUAL_BLOCK - 1) / USUAL_BLOCK), 1, 1}, {USUAL_BLOCK, 1, 1}, 0};
}

static inline bool geometry_is_empty(const Geometry *geometry) {
  return !geometry->grid[0] || !geometry->grid[1] || !geometry->grid[2];
}

/* What a launch needs, before its grid and block are chosen. The arrays are {x, y, z}. */
typedef struct Demand {
  int rank; /* 1 to 3; it selects the default block */
  int64_t threads[3];
  int64_t fixed[3];    /* the block's sizes; 0 where any will do */
  unsigned exact;      /* bit n: no thread may run past `threads[n]` */
  const int64_t *grid; /* wins over `threads`; may be NULL */
  int64_t shared;
  bool cooperative;
} Demand;

/* The demand that the settings alone make, for a kernel of this rank. */
Demand demand_of_settings(const LaunchSettings *settings, int rank);

/* Chooses the block's free sizes. On an exact axis, a free size divides the threads. */
void geometry_block(const Function *function, const Demand *demand, int64_t block[3]);

/* Covers the threads with such blocks. The result is within the limits, or the error names one. */
Status geometry_fit(const Function *function, const Demand *demand, Geometry *out);

/* Converts an extent to threads along {x, y, z}. A kernel of rank 1 gets all its elements along x;
   one of a higher rank gets its leading axes. */
void extent_threads(const Extent *extent, int rank, int64_t threads[3]);

/* Checks a given grid, block and shared size against the device's and the kernel's limits. */
Status geometry_make(const Function *function, const int64_t grid[3], const int64_t block[3],
                     int64_t shared, Geometry *out);

#endif
