/* A copy between two arrays, reduced to the fewest axes that describe it. */
#ifndef CUDALUA_RUNTIME_COPY_PLAN_H
#define CUDALUA_RUNTIME_COPY_PLAN_H

#include "runtime/array.h"

typedef struct PlanAxis {
  int64_t extent, to_stride, from_stride;
} PlanAxis;

/* It moves items: bytes, or the scalars of a conversion. The first axis is the fastest in the
   destination, whose strides are all positive. There is always at least one axis. */
typedef struct CopyPlan {
  CUdeviceptr to, from;
  int ndim;
  PlanAxis axes[COPY_MAX_AXES];
} CopyPlan;

/* The arrays are not empty, and an element of each is `items` items. */
void plan_copy(CopyPlan *plan, const Array *to, const Array *from, int64_t items);

/* Joins items of these sizes by `count`, a power of two, if they lie side by side and aligned. */
bool plan_group(CopyPlan *plan, int64_t to_size, int64_t from_size, int64_t count);

enum { MOST_PITCH = INT32_MAX }; /* CU_DEVICE_ATTRIBUTE_MAX_PITCH on every GPU */

/* Equal runs of bytes at even distances: what the driver's 2-D copy can do. */
typedef struct Rows {
  size_t width, height, to_pitch, from_pitch;
} Rows;

/* For a plan of bytes. False too where so many narrow rows would be slower than a kernel. */
bool plan_rows(const CopyPlan *plan, Rows *rows);

/* The axis that is fastest in the source. */
int plan_source_axis(const CopyPlan *plan);

#endif
