/* A kernel's last launch, kept ready. Most calls are like the one before: numbers that fit, and
   arrays of the same dtypes and shapes. Those pass the same checks and get the same grid, so only
   the values and the addresses need to be put in. A kernel with a SimpleGuard may change its sizes
   too. */
#ifndef CUDALUA_BINDINGS_KERNEL_REPEAT_H
#define CUDALUA_BINDINGS_KERNEL_REPEAT_H

#include "bindings/kernel/parameters.h"
#include "runtime/launch/choice.h"

/* All that the checks and the automatic launch ask of a contiguous array, apart from its memory. */
typedef struct KeptArray {
  int index;             /* in the call */
  uint32_t misalignment; /* the bits that must be clear in its address */
  const Dtype *dtype;
  int64_t size;
  char *param;
  int ndim; /* 0 where the kernel has one axis, so that only the size counts */
  int64_t shape[3];
} KeptArray;

typedef struct KeptNumber {
  int index;
  ValueSlot value; /* what its parameter holds */
  bool is_read;    /* the launch or its bounds depend on it */
} KeptNumber;

typedef struct Repeat {
  const Context *context;   /* NULL while no launch is kept */
  int top;                  /* of the stack, in such a call */
  bool plain;               /* `ready` will do, as far as the kernel and its settings go */
  bool is_resized;          /* a size has changed since the grid and the bounds were worked out */
  const SimpleGuard *guard; /* NULL where no size may change */
  KeptArray *arrays_end;
  KeptNumber *numbers, *numbers_end;
  PlainLaunch ready;
  const Plan *plan;
  Access *accesses;
  Launch launch;
  KeptArray arrays[];
} Repeat;

/* Pushes an empty Repeat, as a plain userdata, for a plan without aggregates. */
Repeat *push_repeat(lua_State *L, const Plan *plan);

/* Keeps the launch that the running call has just made, if it can be repeated. */
void repeat_keep(lua_State *L, Repeat *repeat, const Launch *launch, const Choice *choice);

bool repeat_fits_shape(const KeptArray *kept, const Array *array);
bool repeat_change_number(lua_State *L, Repeat *repeat, KeptNumber *kept);
bool repeat_resize(Repeat *repeat);

/* Puts the running call's arguments into the kept parameters, and orders its arrays for `stream`.
   False where they need a closer look. It is inline, and takes few branches, because a launch
   leaves the processor's caches cold. */
static inline bool repeat_bind(lua_State *L, Repeat *repeat, const Stream *stream) {
  const Context *context = stream->context;
  if (UNLIKELY(repeat->context != context || call_slot_count(L) != repeat->top)) return false;
  const ValueSlot *values = call_slot(L, 0);
  for (KeptArray *kept = repeat->arrays; kept < repeat->arrays_end; kept++) {
    /* slot_object, without loading the sizes from the class. */
    const ArrayObject *object = slot_userdata(&values[kept->index], sizeof *object, 0);
    if (UNLIKELY(!object || object->object.class != &array_class)) return false;
    const Array *array = &object->array;
    if (UNLIKELY(array->dtype != kept->dtype || !array->contiguous ||
                 array->address & kept->misalignment || !array->buffer ||
                 array->buffer->context != context || !buffer_order_quickly(array->buffer, stream)))
      return false;
    repeat->is_resized |= array->size != kept->size;
    kept->size = array->size;
    memcpy(kept->param, &array->address, sizeof array->address);
    if (UNLIKELY(kept->ndim) && !repeat_fits_shape(kept, array)) return false;
  }
  for (KeptNumber *kept = repeat->numbers; kept < repeat->numbers_end; kept++) {
    const ValueSlot *value = &values[kept->index];
    if (UNLIKELY(value->tag != kept->value.tag || value->integer != kept->value.integer) &&
        !repeat_change_number(L, repeat, kept))
      return false;
  }
  return !UNLIKELY(repeat->is_resized) || repeat_resize(repeat);
}

/* The whole launch that repeat_bind has just prepared, for when `ready` will not do. */
Launch *repeat_launch(lua_State *L, Repeat *repeat, Stream *stream);

#endif
