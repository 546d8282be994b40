#include "runtime/array/view.h"

#include <string.h>

/* Updates the flags after an edit. A view stays `pitched` only while its rows are whole and evenly
   spaced. */
static void settle(Array *view, bool keeps_rows) {
  view->pitched = view->pitched && keeps_rows && view->ndim >= 2;
  array_measure(view);
}

void view_select(Array *view, int axis, int64_t position) {
  if (view->size) view->address += (CUdeviceptr)(position * view->strides[axis]);
  view->ndim--;
  for (int later = axis; later < view->ndim; later++) {
    view->shape[later] = view->shape[later + 1];
    view->strides[later] = view->strides[later + 1];
  }
  settle(view, axis == 0);
}

void view_range(Array *view, int axis, int64_t first, int64_t count, int64_t step) {
  if (count < 2) step = 1; /* a huge step would overflow the stride */
  bool keeps_rows = step == 1 && (axis == 0 || count == view->shape[axis]);
  if (view->size && count) view->address += (CUdeviceptr)(first * view->strides[axis]);
  view->shape[axis] = count;
  view->strides[axis] *= step;
  settle(view, keeps_rows);
}

void view_transpose(Array *view, const int *axes) {
  Array old = *view;
  bool unchanged = true;
  for (int axis = 0; axis < view->ndim; axis++) {
    view->shape[axis] = old.shape[axes[axis]];
    view->strides[axis] = old.strides[axes[axis]];
    if (axes[axis] != axis) unchanged = false;
  }
  settle(view, unchanged);
}

/* Walks both shapes from the last axis. Old axes that are contiguous with each other form a run,
   and the new axes must divide each run exactly. */
static bool find_strides(const Array *view, int ndim, const int64_t *shape, int64_t *strides) {
  int old = view->ndim;
  int64_t left = 1, stride = (int64_t)view->dtype->size;
  for (int axis = ndim; axis-- > 0;) {
    while (!view->contiguous && left % shape[axis] != 0) {
      if (view->shape[--old] == 1) continue;
      if (left == 1) stride = view->strides[old];
      if (view->strides[old] != stride * left) return false;
      left *= view->shape[old];
    }
    strides[axis] = stride;
    if (shape[axis]) stride *= shape[axis];
    if (!view->contiguous) left /= shape[axis];
  }
  return true;
}

bool view_reshape(Array *view, int ndim, const int64_t *shape) {
  int64_t strides[ARRAY_MAX_AXES];
  if (!find_strides(view, ndim, shape, strides)) return false;
  view->ndim = ndim;
  memcpy(view->shape, shape, (size_t)ndim * sizeof *shape);
  memcpy(view->strides, strides, (size_t)ndim * sizeof *strides);
  settle(view, false);
  return true;
}

/* Changes the length of the last axis to make up for the new element size. */
static Status resize_elements(Array *view, const Dtype *dtype) {
  int64_t old_size = (int64_t)view->dtype->size, new_size = (int64_t)dtype->size;
  if (view->ndim == 0) view_reshape(view, 1, (int64_t[]){1});
  int last = view->ndim - 1;
  if (view->size && view->shape[last] > 1 && view->strides[last] != old_size)
    return fail(ERR_USAGE,
                "%s and %s differ in size, so the last axis must have no gaps; use :copy() first",
                view->dtype->name, dtype->name);
  int64_t bytes = view->shape[last] * old_size;
  if (bytes % new_size != 0)
    return fail(ERR_USAGE, "the last axis holds %lld bytes, which is no multiple of %s's %lld",
                (long long)bytes, dtype->name, (long long)new_size);
  view->shape[last] = bytes / new_size;
  view->strides[last] = new_size;
  return OK;
}

Status view_reinterpret(Array *view, const Dtype *dtype) {
  if (!dtype->size) return fail(ERR_USAGE, "%s has no size", dtype->name);
  if (dtype->size != view->dtype->size) TRY(resize_elements(view, dtype));
  uint64_t offsets = view->address;
  for (int axis = 0; axis < view->ndim; axis++)
    if (view->shape[axis] > 1) offsets |= (uint64_t)view->strides[axis];
  if (view->size && (offsets & (dtype->alignment - 1)) != 0)
    return fail(ERR_USAGE,
                "%s must lie at multiples of %zu bytes, and this view does not; "
                "use :copy() first",
                dtype->name, dtype->alignment);
  view->dtype = dtype;
  settle(view, true);
  return OK;
}

Status view_field(Array *view, const DtypeField *field) {
  if (view->ndim + field->ndim > ARRAY_MAX_AXES)
    return fail(ERR_USAGE, "a view of field '%s' would have %d axes, and the most is %d",
                field->name, view->ndim + field->ndim, ARRAY_MAX_AXES);
  Array inner;
  TRY(array_describe(&inner, field->type, field->ndim, field->shape));
  for (int axis = 0; axis < inner.ndim; axis++, view->ndim++) {
    view->shape[view->ndim] = inner.shape[axis];
    view->strides[view->ndim] = inner.strides[axis];
  }
  if (view->size) view->address += field->offset;
  view->dtype = field->type;
  settle(view, false);
  return OK;
}

bool view_broadcast(Array *view, int ndim, const int64_t *shape) {
  Array wide = *view;
  int added = ndim - view->ndim;
  if (added < 0) return false;
  wide.ndim = ndim;
  for (int axis = 0; axis < ndim; axis++) {
    bool kept = axis >= added && view->shape[axis - added] == shape[axis];
    if (!kept && axis >= added && view->shape[axis - added] != 1) return false;
    wide.shape[axis] = shape[axis];
    wide.strides[axis] = kept ? view->strides[axis - added] : 0;
  }
  settle(&wide, false);
  *view = wide;
  return true;
}
