/* Runs the kernels of kernels/reduce.cuh. */
#ifndef CUDALUA_RUNTIME_OPS_REDUCE_H
#define CUDALUA_RUNTIME_OPS_REDUCE_H

#include "runtime/ops/program.h"

/* With this, unlike with a bit for each of the array's axes, the result may be a Lua value. */
enum { ALL_AXES = (2 << ARRAY_MAX_AXES) - 1 };

typedef struct Reduction {
  unsigned axes; /* a bit for each axis, or ALL_AXES */
  int base;      /* what indices in the result count from; of a variance, its ddof */
} Reduction;

/* The result has one element, or the work's shape with those axes left out or cut to 1. */
Status reduce_run(const Work *work, const Reduction *reduction);

/* The order in which a reduction accumulates; see ReducePlan. A kernel that follows it gets the
   same bits. */
typedef struct ReduceOrder {
  uint32_t vector; /* the elements in a step */
  uint32_t lanes, splits, lanes_adjacent;
} ReduceOrder;
ReduceOrder reduce_order(const Work *work, const Reduction *reduction);

/* Memory for the state of each split and result, in that order. */
Status reduce_create_partials(Array *partials, const Program *program, int64_t results,
                              uint32_t splits, Stream *stream);

/* Finishes a reduction whose splits another kernel has computed. It does not read the operands. */
Status reduce_partials(const Work *work, const Reduction *reduction, const Array *partials);

#endif
