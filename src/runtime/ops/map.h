/* Runs the kernels of kernels/map.cuh. */
#ifndef CUDALUA_RUNTIME_OPS_MAP_H
#define CUDALUA_RUNTIME_OPS_MAP_H

#include "runtime/ops/program.h"

/* The result has the work's shape. Overlap behaves as if the inputs were copied first. */
Status map_run(const Work *work);

#endif
