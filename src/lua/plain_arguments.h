/* The usual arguments, which need no closer look: numbers that fit, and contiguous arrays of the
   parameter's own dtype. All is inline, so that a launch runs through few cache lines. */
#ifndef CUDALUA_LUA_PLAIN_ARGUMENTS_H
#define CUDALUA_LUA_PLAIN_ARGUMENTS_H

#include "lua/arguments.h"
#include "lua/value_slot.h"

#include <string.h>

/* False, with nothing refused, for a value that bind_scalar must judge. */
static inline bool bind_plain_number(const ValueSlot *value, const Slot *slot, char *params) {
  char *out = params + slot->offset;
  if (slot->kind == SLOT_FLOAT32 || slot->kind == SLOT_FLOAT64) {
    if (value->tag != SLOT_OF_FLOAT && value->tag != SLOT_OF_INTEGER) return false;
    double wide = value->tag == SLOT_OF_FLOAT ? value->number : (double)value->integer;
    if (slot->kind == SLOT_FLOAT32)
      memcpy(out, &(float){(float)wide}, sizeof(float));
    else
      memcpy(out, &wide, sizeof wide);
    return true;
  }
  if (value->tag != SLOT_OF_INTEGER || value->integer < slot->low || value->integer > slot->high)
    return false;
  if (slot->kind == SLOT_INT32)
    memcpy(out, &(uint32_t){(uint32_t)value->integer}, sizeof(uint32_t));
  else if (slot->kind == SLOT_INT64)
    memcpy(out, &value->integer, sizeof(int64_t));
  return slot->kind != SLOT_SCALAR;
}

/* For an array that has passed its checks. Each of the slot's elements is `lanes` of its own. */
__attribute__((always_inline)) static inline void bind_array(const Array *array, const Slot *slot,
                                                             Arguments *arguments, int lanes) {
  Access access = array_access(array, slot->writes);
  access.element_size *= (uint32_t)lanes;
  access.name = slot->name;
  if (slot->counts) workload_add(&arguments->workload, arguments->plan->rank, array, lanes);
  arguments->accesses[arguments->access_count++] = access;
  memcpy(arguments->params + slot->offset, &array->address, sizeof array->address);
}

/* Binds all the arguments of a plan without aggregates, if all are plain. */
__attribute__((always_inline)) static inline bool bind_plainly(const ValueSlot *value,
                                                               Arguments *arguments) {
  const Plan *plan = arguments->plan;
  for (const Slot *slot = plan->slots; slot < plan->slots + plan->count; slot++, value++) {
    if (slot->kind != SLOT_POINTER) {
      if (!bind_plain_number(value, slot, arguments->params)) return false;
      continue;
    }
    const ArrayObject *object = slot_object(value, &array_class);
    if (!object) return false;
    const Array *array = &object->array;
    if (array->dtype != slot->element || !slot->counts ||
        !array_is_plain(array, arguments->context))
      return false;
    bind_array(array, slot, arguments, 1);
  }
  return true;
}

#endif
