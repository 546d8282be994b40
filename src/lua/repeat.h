/* A kernel's last launch, kept ready. Most calls are like the one before: numbers that fit, and
   arrays of the same dtypes and shapes. Those pass the same checks and get the same grid, so only
   the values and the addresses need to be put in. */
#ifndef CUDALUA_LUA_REPEAT_H
#define CUDALUA_LUA_REPEAT_H

#include "lua/arguments.h"

/* All that the checks and the automatic launch ask of a contiguous array, apart from its memory. */
typedef struct Likeness {
  const Dtype *dtype;
  int64_t size;
  uint32_t misalignment; /* the bits that must be clear in its address */
  int ndim;              /* 0 where the kernel has one axis, so that only the size counts */
  int64_t shape[3];
} Likeness;

typedef struct Repeat {
  const Context *context; /* NULL while no launch is kept */
  Access *accesses;
  Launch launch; /* it retains nothing: repeat_bind renews whatever can be freed */
  Likeness arrays[];
} Repeat;

/* Pushes an empty Repeat, as a plain userdata, for a plan without aggregates. */
Repeat *push_repeat(lua_State *L, const Plan *plan);

/* Keeps the launch that the running call's arguments have just been bound for, if it can repeat. */
void repeat_keep(lua_State *L, Repeat *repeat, const Plan *plan, const Launch *launch);

bool has_like_shape(const Array *array, const Likeness *like);

/* Makes the kept launch one of these values on `stream`, with its arrays ordered. False where they
   need a closer look. It is inline, so that a launch runs through few cache lines. */
static inline bool repeat_bind(Repeat *repeat, const Plan *plan, const ValueSlot *value,
                               Stream *stream) {
  const Context *context = stream->context;
  if (UNLIKELY(repeat->context != context)) return false;
  char *params = repeat->launch.params;
  const Likeness *like = repeat->arrays;
  Access *access = repeat->accesses;
  for (const Slot *slot = plan->slots, *end = slot + plan->count; slot < end; slot++, value++) {
    if (slot->kind != SLOT_POINTER) {
      if (UNLIKELY(!bind_plain_number(value, slot, params))) return false;
      continue;
    }
    const ArrayObject *object = slot_userdata(value, sizeof *object, 0);
    if (UNLIKELY(!object || object->object.class != &array_class)) return false;
    const Array *array = &object->array;
    Buffer *buffer = array->buffer;
    if (UNLIKELY(array->dtype != like->dtype || array->size != like->size || !array->contiguous ||
                 array->address & like->misalignment || !buffer || buffer->context != context ||
                 (like->ndim && !has_like_shape(array, like)) ||
                 !buffer_order_quickly(buffer, stream)))
      return false;
    access->buffer = buffer;
    access->address = array->address;
    memcpy(params + slot->offset, &access->address, sizeof access->address);
    access++, like++;
  }
  repeat->launch.stream = stream;
  return true;
}

#endif
