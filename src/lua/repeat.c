#include "lua/repeat.h"

Repeat *push_repeat(lua_State *L, const Plan *plan) {
  size_t most = plan->most_accesses;
  Repeat *repeat = lua_newuserdatauv(
      L, sizeof *repeat + most * (sizeof(Likeness) + sizeof(Access)) + plan->info->param_bytes, 0);
  *repeat = (Repeat){.accesses = (Access *)(repeat->arrays + most)};
  return repeat;
}

static int axes_that_count(const Array *array) { return array->ndim < 3 ? array->ndim : 3; }

/* With the size, the leading axes settle the product of the rest. */
bool has_like_shape(const Array *array, const Likeness *like) {
  return array->ndim == like->ndim &&
         !memcmp(array->shape, like->shape, (size_t)axes_that_count(array) * sizeof(int64_t));
}

static bool describe_array(const Array *array, const Slot *slot, int rank, Likeness *like) {
  if (!array || !array->contiguous || !array->size || (rank > 1 && !array->ndim)) return false;
  *like = (Likeness){.dtype = array->dtype,
                     .size = array->size,
                     .misalignment = (uint32_t)slot_alignment(slot) - 1,
                     .ndim = rank > 1 ? array->ndim : 0};
  memcpy(like->shape, array->shape, (size_t)axes_that_count(array) * sizeof(int64_t));
  return true;
}

void repeat_keep(lua_State *L, Repeat *repeat, const Plan *plan, const Launch *launch) {
  repeat->context = NULL;
  int count = 0;
  for (int i = 0; i < plan->count; i++) {
    const Slot *slot = &plan->slots[i];
    if (slot->kind == SLOT_SCALAR) return;
    if (slot->kind == SLOT_POINTER && !describe_array(test_array(L, FIRST_ARGUMENT + i), slot,
                                                      plan->rank, &repeat->arrays[count++]))
      return;
  }
  if (count != launch->access_count) return; /* the others are textures */
  repeat->launch = *launch;
  repeat->launch.accesses =
      memcpy(repeat->accesses, launch->accesses, (size_t)count * sizeof(Access));
  repeat->launch.params =
      memcpy(repeat->accesses + plan->most_accesses, launch->params, plan->info->param_bytes);
  repeat->context = launch->stream->context;
}
