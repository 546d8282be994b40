/* Views of an array's memory. Each call edits a plain copy of an Array, which holds no reference of
   its own; array_share turns it into one that does. Axes and positions count from 0. */
#ifndef CUDALUA_RUNTIME_ARRAY_VIEW_H
#define CUDALUA_RUNTIME_ARRAY_VIEW_H

#include "runtime/array/array.h"

/* These two do not check their arguments. view_select drops the axis. */
void view_select(Array *view, int axis, int64_t position);
void view_range(Array *view, int axis, int64_t first, int64_t count, int64_t step);

/* `axes` is a permutation. */
void view_transpose(Array *view, const int *axes);

/* `shape` has as many elements as the view. False, with the view unchanged, if it needs a copy. */
bool view_reshape(Array *view, int ndim, const int64_t *shape);

Status view_reinterpret(Array *view, const Dtype *dtype);
Status view_field(Array *view, const DtypeField *field);

/* NumPy's broadcasting. False, with the view unchanged, if it cannot take the shape. */
bool view_broadcast(Array *view, int ndim, const int64_t *shape);

#endif
