#include "bindings/kernel/repeat.h"

Repeat *push_repeat(lua_State *L, const Plan *plan) {
  size_t arrays = 0;
  for (int i = 0; i < plan->info->param_count; i++) arrays += plan->slots[i].kind == SLOT_POINTER;
  size_t numbers = (size_t)plan->info->param_count - arrays;
  size_t size = sizeof(Repeat) + arrays * (sizeof(KeptArray) + sizeof(Access)) +
                numbers * sizeof(KeptNumber) + plan->info->param_bytes;
  Repeat *repeat = lua_newuserdatauv(L, size, 0);
  *repeat = (Repeat){.plan = plan, .top = FIRST_ARGUMENT - 1 + plan->info->param_count};
  repeat->arrays_end = repeat->arrays + arrays;
  repeat->accesses = (Access *)repeat->arrays_end;
  repeat->numbers = (KeptNumber *)(repeat->accesses + arrays);
  repeat->numbers_end = repeat->numbers + numbers;
  repeat->launch.params = repeat->numbers_end;
  return repeat;
}

/* With the size, the first three axes settle the product of the rest. */
static size_t shape_bytes(const Array *array) {
  return (size_t)(array->ndim < 3 ? array->ndim : 3) * sizeof *array->shape;
}

bool repeat_fits_shape(const KeptArray *kept, const Array *array) {
  return array->ndim == kept->ndim && memcmp(array->shape, kept->shape, shape_bytes(array)) == 0;
}

bool repeat_change_number(lua_State *L, Repeat *repeat, KeptNumber *kept) {
  const Slot *slot = &repeat->plan->slots[kept->index - FIRST_ARGUMENT];
  if (!bind_plain_number(L, kept->index, slot, repeat->launch.params)) return false;
  kept->value = *call_slot(L, kept->index);
  repeat->is_resized |= kept->is_read;
  return true;
}

bool repeat_resize(Repeat *repeat) {
  const SimpleGuard *guard = repeat->guard;
  if (!guard) return false;
  const char *params = repeat->launch.params;
  int64_t count = parameter_value(params, guard->offset, (int)guard->size);
  if (count < 1 || count > guard->most) return false;
  for (const KeptArray *kept = repeat->arrays; kept < repeat->arrays_end; kept++)
    if (!kept->size || simple_reach(guard, (uint32_t)(kept->param - params) / 8, count) >
                           kept->size * (int64_t)kept->dtype->size)
      return false;
  Geometry *geometry = &repeat->launch.geometry;
  repeat->ready.config.gridDimX = geometry->grid[0] =
      ((unsigned)count - 1) / geometry->block[0] + 1;
  repeat->is_resized = false;
  return true;
}

static bool is_read(const Plan *plan, const Slot *slot) {
  const Summary *summary = plan->info->summary;
  for (uint32_t i = 0; summary && i < summary->parameter_count; i++)
    if (summary->terms[summary->parameters[i]].value == slot->offset) return true;
  return false;
}

static bool keep_array(lua_State *L, Repeat *repeat, const Slot *slot, KeptArray *kept) {
  int index = FIRST_ARGUMENT + slot->position;
  const Array *array = test_array(L, index);
  bool has_axes = repeat->plan->rank > 1;
  if (!array || !array->contiguous || !array->size || (has_axes && !array->ndim)) return false;
  if (is_read(repeat->plan, slot)) return false; /* as in `i < end - begin` */
  *kept = (KeptArray){.index = index,
                      .misalignment = (uint32_t)slot_alignment(slot) - 1,
                      .dtype = array->dtype,
                      .size = array->size,
                      .param = (char *)repeat->launch.params + slot->offset,
                      .ndim = has_axes ? array->ndim : 0};
  /* Scalars that stand for vectors must come in whole vectors. */
  if (slot->element && slot->element->size != array->dtype->size) repeat->guard = NULL;
  if (has_axes) memcpy(kept->shape, array->shape, shape_bytes(array));
  return true;
}

static bool keep_number(lua_State *L, const Plan *plan, const Slot *slot, KeptNumber *kept) {
  int index = FIRST_ARGUMENT + slot->position;
  *kept = (KeptNumber){index, *call_slot(L, index), is_read(plan, slot)};
  return kept->value.tag == SLOT_OF_INTEGER || kept->value.tag == SLOT_OF_FLOAT;
}

void repeat_keep(lua_State *L, Repeat *repeat, const Launch *launch, const Choice *choice) {
  const Plan *plan = repeat->plan;
  KeptArray *array = repeat->arrays;
  KeptNumber *number = repeat->numbers;
  repeat->context = NULL;
  repeat->guard = choice->guard;
  repeat->is_resized = false;
  if (!choice->proved || choice->is_limited || choice->counts_arrays ||
      !bounds_are_inside(launch, choice->words, choice->footprints))
    return;
  for (const Slot *slot = plan->slots; slot < plan->slots + plan->info->param_count; slot++)
    if (slot->kind == SLOT_POINTER ? !keep_array(L, repeat, slot, array++)
                                   : !keep_number(L, plan, slot, number++))
      return;
  void *params = memcpy(repeat->launch.params, launch->params, plan->info->param_bytes);
  memcpy(repeat->accesses, launch->accesses, (size_t)launch->access_count * sizeof(Access));
  repeat->launch = *launch;
  repeat->launch.params = params;
  repeat->launch.accesses = repeat->accesses;
  repeat->plain = launch_prepare_plainly(&repeat->launch, &repeat->ready);
  repeat->context = launch->stream->context;
}

Launch *repeat_launch(lua_State *L, Repeat *repeat, Stream *stream) {
  for (int i = 0; i < repeat->launch.access_count; i++) {
    const Array *array = test_array(L, repeat->arrays[i].index);
    repeat->accesses[i].buffer = array->buffer;
    repeat->accesses[i].address = array->address;
    repeat->accesses[i].size = (size_t)array->size * array->dtype->size;
  }
  repeat->launch.stream = stream;
  return &repeat->launch;
}
