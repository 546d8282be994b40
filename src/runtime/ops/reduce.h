/* Runs the kernels of kernels/reduce.cuh. */
#ifndef CUDALUA_RUNTIME_OPS_REDUCE_H
#define CUDALUA_RUNTIME_OPS_REDUCE_H

#include "runtime/ops/program.h"

enum { ALL_AXES = -1 };

typedef struct Reduction {
  int axis; /* from 0, or ALL_AXES */
  int base; /* what indices in the result count from */
} Reduction;

/* The result has one element, or the work's shape with the axis left out or cut to 1. */
Status reduce_run(const Work *work, const Reduction *reduction);

/* Reduces all the elements and waits. The work needs no result array: `value` gets the bytes. */
Status reduce_to_host(const Work *work, const Reduction *reduction, uint64_t *value);

#endif
