#include "runtime/ops/strides.h"

#include <stdlib.h>
#include <string.h>

/* The copy engines spend about as long on a row as on WIDE_ROW bytes. */
enum { WIDE_ROW = 512, FEW_ROWS = 4096 };

void strides_begin(Strides *plan, const Array *const arrays[], int slots) {
  plan->slots = slots;
  plan->ndim = 0;
  for (int slot = 0; slot < slots; slot++) {
    plan->starts[slot] = arrays[slot] ? arrays[slot]->address : 0;
    plan->sizes[slot] = arrays[slot] ? (int64_t)arrays[slot]->dtype->size : 0;
  }
}

static bool follows_on(const Strides *plan, const StrideAxis *outer) {
  const StrideAxis *inner = &plan->axes[plan->ndim - 1];
  for (int slot = 0; slot < plan->slots; slot++)
    if (outer->strides[slot] != inner->extent * inner->strides[slot]) return false;
  return true;
}

void strides_append(Strides *plan, const StrideAxis *axes, int count, int leader) {
  const StrideAxis *sorted[COPY_MAX_AXES];
  int length = 0, first = plan->ndim;
  for (const StrideAxis *axis = axes; axis < axes + count; axis++) {
    if (axis->extent == 1) continue;
    int place = length++;
    for (; leader >= 0 && place > 0 &&
           llabs(sorted[place - 1]->strides[leader]) > llabs(axis->strides[leader]);
         place--)
      sorted[place] = sorted[place - 1];
    sorted[place] = axis;
  }
  for (int i = 0; i < length; i++) {
    if (plan->ndim > first && follows_on(plan, sorted[i]))
      plan->axes[plan->ndim - 1].extent *= sorted[i]->extent;
    else
      plan->axes[plan->ndim++] = *sorted[i];
  }
  if (plan->ndim == 0) plan->axes[plan->ndim++] = (StrideAxis){.extent = 1};
}

static void move_starts(Strides *plan, const StrideAxis *axis, int64_t count) {
  for (int slot = 0; slot < plan->slots; slot++)
    plan->starts[slot] += (CUdeviceptr)(count * axis->strides[slot]);
}

void strides_for_copy(Strides *plan, const Array *to, const Array *from, int64_t items) {
  strides_begin(plan, (const Array *[]){to, from}, 2);
  plan->sizes[TO] /= items;
  plan->sizes[FROM] /= items;
  StrideAxis axes[COPY_MAX_AXES], *next = axes;
  *next++ = (StrideAxis){items, {plan->sizes[TO], plan->sizes[FROM]}};
  for (int axis = to->ndim; axis-- > 0; next++) {
    int sign = to->strides[axis] < 0 ? -1 : 1;
    *next = (StrideAxis){to->shape[axis], {sign * to->strides[axis], sign * from->strides[axis]}};
    if (sign < 0) move_starts(plan, next, 1 - next->extent);
  }
  strides_append(plan, axes, to->ndim + 1, TO);
}

int64_t strides_count(const Strides *plan, int ndim) {
  int64_t count = 1;
  for (int axis = 0; axis < ndim; axis++) count *= plan->axes[axis].extent;
  return count;
}

void strides_skip(Strides *plan, int axis, int64_t count) {
  move_starts(plan, &plan->axes[axis], count);
  plan->axes[axis].extent -= count;
}

bool strides_have_vectors(const Strides *plan, int axis, int first_slot, int vector) {
  for (int slot = first_slot; slot < plan->slots; slot++) {
    if (plan->axes[axis].strides[slot] != plan->sizes[slot]) return false;
    uint64_t offsets = plan->starts[slot];
    for (int other = 0; other < plan->ndim; other++)
      if (other != axis) offsets |= (uint64_t)plan->axes[other].strides[slot];
    if (offsets & (uint64_t)(vector * plan->sizes[slot] - 1)) return false;
  }
  return true;
}

int strides_fastest_axis(const Strides *plan, int slot) {
  int fastest = 0;
  for (int axis = 1; axis < plan->ndim; axis++) {
    int64_t stride = llabs(plan->axes[axis].strides[slot]);
    if (stride != 0 && stride < llabs(plan->axes[fastest].strides[slot])) fastest = axis;
  }
  return fastest;
}

bool strides_as_rows(const Strides *plan, Rows *rows) {
  bool has_run = strides_have_vectors(plan, 0, TO, 1);
  int64_t width = has_run ? plan->axes[0].extent : 1;
  if (plan->ndim > has_run + 1) return false;
  StrideAxis down = plan->ndim > has_run ? plan->axes[has_run] : (StrideAxis){1, {width, width}};
  int64_t to = down.strides[TO], from = down.strides[FROM];
  *rows = (Rows){(size_t)width, (size_t)down.extent, (size_t)to, (size_t)from};
  if (down.extent == 1) return true;
  return to >= width && from >= width && to <= MOST_PITCH && from <= MOST_PITCH &&
         (width >= WIDE_ROW || down.extent <= FEW_ROWS);
}

Divisor divisor_for(int64_t extent) {
  uint64_t size = (uint64_t)extent,
           shift = size <= 1 ? 0 : 64 - (uint64_t)__builtin_clzll(size - 1);
  __extension__ unsigned __int128 excess = (1ULL << shift) - size, two_to_32 = 1ULL << 32;
  return (Divisor){size, size ? (uint64_t)(excess * two_to_32 * two_to_32 / size) + 1 : 0, shift};
}

void strides_store(const Strides *plan, void *parameter) {
  size_t axis_size = sizeof(Divisor) + (size_t)plan->slots * sizeof(int64_t);
  char *next = memset(parameter, 0, ARRAY_MAX_AXES * axis_size);
  for (int axis = 0; axis < plan->ndim; axis++, next += axis_size) {
    *(Divisor *)next = divisor_for(plan->axes[axis].extent);
    memcpy(next + sizeof(Divisor), plan->axes[axis].strides, axis_size - sizeof(Divisor));
  }
}
