#include "bindings/kernel/parameters.h"

#include "bindings/array/element.h"
#include "bindings/device/ltexture.h"

#include <stdio.h>
#include <string.h>

static int null_tostring(lua_State *L) {
  lua_pushliteral(L, "cuda.null");
  return 1;
}

static const luaL_Reg null_metamethods[] = {{"__tostring", null_tostring}, {NULL, NULL}};

const Class null_class = {
    .name = "null pointer", .size = sizeof(Object), .metamethods = null_metamethods};

static size_t count_pointers(const Dtype *type) {
  size_t count = type->kind == DTYPE_POINTER;
  for (int i = 0; i < type->field_count; i++)
    count += count_pointers(type->fields[i].type) * (size_t)field_length(&type->fields[i]);
  return count;
}

static Slot plan_slot(const Param *param) {
  const Dtype *type = param->type;
  switch (type->kind) {
  case DTYPE_FLOAT32: return (Slot){.kind = SLOT_FLOAT32};
  case DTYPE_FLOAT64: return (Slot){.kind = SLOT_FLOAT64};
  case DTYPE_INT32: return (Slot){.kind = SLOT_INT32, .low = INT32_MIN, .high = INT32_MAX};
  case DTYPE_UINT32: return (Slot){.kind = SLOT_INT32, .high = UINT32_MAX};
  case DTYPE_INT64: return (Slot){.kind = SLOT_INT64, .low = INT64_MIN, .high = INT64_MAX};
  case DTYPE_UINT64: return (Slot){.kind = SLOT_INT64, .high = INT64_MAX};
  case DTYPE_POINTER:
    return (Slot){.kind = SLOT_POINTER,
                  .writes = !type->points_to_const,
                  .counts = !param->is_reference,
                  .element = type->element};
  default:
    return (Slot){.kind = dtype_is_scalar(dtype_as_numbers(type)) ? SLOT_SCALAR : SLOT_AGGREGATE};
  }
}

Plan *push_plan(lua_State *L, const KernelInfo *info) {
  Plan *plan = lua_newuserdatauv(L, sizeof *plan + (size_t)info->param_count * sizeof(Slot), 0);
  *plan = (Plan){.info = info, .rank = kernel_rank(info)};
  for (int i = 0; i < info->param_count; i++) {
    const Param *param = &info->params[i];
    Slot *slot = &plan->slots[i];
    *slot = plan_slot(param);
    slot->offset = param->offset;
    slot->position = i;
    slot->name = param->name;
    plan->most_accesses += count_pointers(param->type) + (param->type->kind == DTYPE_UINT64);
    plan->has_aggregates |= slot->kind == SLOT_AGGREGATE;
  }
  return plan;
}

_Noreturn void raise_argument(lua_State *L, const Plan *plan, int position) {
  raise_error(L, "%s: argument %d (%s) %s", plan->info->name, position + 1,
              plan->info->params[position].declaration, failure_text());
}

static void bind_texture(lua_State *L, int index, const Slot *slot, Arguments *arguments) {
  uint64_t handle = 0;
  Access *access = &arguments->accesses[arguments->access_count];
  if (texture_argument(L, index, arguments->context, &handle, access) != OK)
    REFUSE(L, arguments, slot, "cannot take this texture: %s", failure_text());
  arguments->access_count++;
  memcpy(arguments->params + slot->offset, &handle, sizeof handle);
}

void warn_of_bits(lua_State *L, int index, const Dtype *type, const Slot *slot,
                  const Arguments *arguments) {
  FaultSlot *warning = &arguments->context->warning;
  if (!dtype_wraps_float(type) || atomic_load(&warning->full)) return;
  int top = lua_gettop(L);
  luaL_checkstack(L, ARRAY_MAX_AXES + LUA_MINSTACK, NULL);
  lua_pushvalue(L, index);
  while (lua_istable(L, -1) && !element_is_table(L, -1, type)) lua_rawgeti(L, -1, 1);
  if (lua_istable(L, -1) && lua_rawgeti(L, -1, 1) == LUA_TNUMBER) {
    const KernelInfo *info = arguments->plan->info;
    snprintf(
        warning->text, sizeof warning->text,
        "%s: argument %d (%s) takes {%d} as the bits of a bfloat16, not as its value; pass %s, "
        "or write {__x = bits} where bits are meant",
        info->name, slot->position + 1, info->params[slot->position].declaration,
        (int)lua_tointeger(L, -1),
        slot->kind == SLOT_POINTER ? "cuda.array(t, \"bfloat16\")" : "a number");
    atomic_store(&warning->full, true);
  }
  lua_settop(L, top);
}

static void bind_any_scalar(lua_State *L, int index, const Slot *slot, Arguments *arguments) {
  const Dtype *type = arguments->plan->info->params[slot->position].type;
  if (type->kind == DTYPE_UINT64 && is_texture(L, index)) {
    bind_texture(L, index, slot, arguments);
    return;
  }
  if (lua_type(L, index) == LUA_TNUMBER && dtype_is_half(dtype_as_numbers(type))) {
    /* A number that is too large becomes an infinity, as in C. */
    element_round(L, index, dtype_as_numbers(type), arguments->params + slot->offset);
    return;
  }
  if (element_store(L, index, type, arguments->params + slot->offset, NULL) == OK) {
    warn_of_bits(L, index, type, slot, arguments);
    return;
  }
  if (test_array(L, index))
    failure_append("; check the arguments' order, or pass one element, as a[1]");
  raise_argument(L, arguments->plan, slot->position);
}

void bind_scalar(lua_State *L, int index, const Slot *slot, Arguments *arguments) {
  if (!bind_plain_number(L, index, slot, arguments->params))
    bind_any_scalar(L, index, slot, arguments);
}

const Dtype *slot_dtype(const Slot *slot) {
  const Dtype *element = slot->element;
  if (!element || element->kind == DTYPE_OPAQUE) return NULL;
  return element->kind == DTYPE_POINTER ? dtype_scalar(DTYPE_UINT64) : element;
}

static int check_dtype_argument(lua_State *L, const Array *array, const Slot *slot,
                                const Arguments *arguments) {
  const Dtype *wanted = slot_dtype(slot), *given = array->dtype;
  if (!wanted && slot->element && slot->element->size && slot->element->size != given->size)
    REFUSE(L, arguments, slot, "needs an array with elements of %zu bytes, got %s",
           slot->element->size, given->name);
  if (!wanted || wanted == given || dtype_as_numbers(wanted) == dtype_as_numbers(given)) return 1;
  if (given->kind != DTYPE_STRUCT) wanted = dtype_as_numbers(wanted);
  if (wanted->kind == DTYPE_VECTOR && wanted->element == given) {
    if (array->size % wanted->lanes)
      REFUSE(L, arguments, slot,
             "needs whole %s elements, got %lld of %s, which is no multiple of %d", wanted->name,
             (long long)array->size, given->name, wanted->lanes);
    return wanted->lanes;
  }
  if (wanted->kind == DTYPE_STRUCT && given->kind == DTYPE_STRUCT) {
    if (dtype_check_layout(wanted, given) == OK) return 1;
    REFUSE(L, arguments, slot, "needs an array of %s: %s; make it with m:type(\"%s\")",
           wanted->name, failure_text(), wanted->name);
  }
  failure_set("needs %s %s array, got %s", article_for(wanted->name), wanted->name, given->name);
  if (wanted->kind == DTYPE_STRUCT)
    failure_append("; make it with m:type(\"%s\")", wanted->name);
  else
    failure_append("; use :%s(\"%s\")",
                   dtype_is_scalar(wanted) && dtype_is_scalar(given) ? "astype" : "reinterpret",
                   wanted->name);
  raise_argument(L, arguments->plan, slot->position);
}

int check_array_argument(lua_State *L, const Array *array, const Slot *slot,
                         const Arguments *arguments) {
  if (array_is_freed(array)) REFUSE(L, arguments, slot, "got an array that has been freed");
  const Context *home = array->buffer->context, *here = arguments->context;
  if (home != here && array->buffer->kind == MEMORY_DEVICE) {
    if (home->device == here->device)
      REFUSE(L, arguments, slot, "got an array of another context; use :copy()");
    REFUSE(L, arguments, slot,
           "is on device %d, but the kernel runs on device %d; use :copy{ device = %d }, or "
           "cuda.device(%d):use()",
           home->device->id, here->device->id, here->device->id, home->device->id);
  }
  return check_dtype_argument(L, array, slot, arguments);
}

/* Each of the slot's elements is `lanes` of the array's. */
static void bind_array(const Array *array, const Slot *slot, Arguments *arguments, int lanes) {
  Access *access = &arguments->accesses[arguments->access_count++];
  *access = array_access(array, slot->writes);
  access->element_size *= (uint32_t)lanes;
  access->name = slot->name;
  access->pointer_end = slot->offset + sizeof array->address;
  memcpy(arguments->params + slot->offset, &array->address, sizeof array->address);
  if (slot->counts) workload_add(&arguments->workload, arguments->plan->rank, array, lanes);
}

static void bind_null(lua_State *L, int index, const Slot *slot, Arguments *arguments) {
  const Dtype *wanted = slot_dtype(slot);
  bool is_reference = arguments->plan->info->params[slot->position].is_reference;
  if (test_object(L, index, &null_class) && !is_reference) {
    memset(arguments->params + slot->offset, 0, sizeof(CUdeviceptr));
    return;
  }
  if (wanted) wanted = dtype_as_numbers(wanted);
  if (wanted)
    failure_set("needs %s %s array or a table", article_for(wanted->name), wanted->name);
  else
    failure_set("needs an array");
  failure_append(", got %s", describe_value(L, index).text);
  if (lua_isnil(L, index) && !is_reference) failure_append("; for a null pointer, pass cuda.null");
  if (lua_type(L, index) == LUA_TNUMBER && wanted)
    failure_append("; for one value, pass { %s }", describe_value(L, index).text);
  raise_argument(L, arguments->plan, slot->position);
}

void bind_pointer(lua_State *L, int index, const Slot *slot, Arguments *arguments) {
  const Array *array = test_array(L, index);
  if (!array) {
    bind_null(L, index, slot, arguments);
    return;
  }
  int lanes = check_array_argument(L, array, slot, arguments);
  size_t alignment = slot_alignment(slot);
  if (array->size && array->address % alignment)
    REFUSE(L, arguments, slot,
           "needs an address that is a multiple of %zu, and this view starts %zu bytes past one; "
           "use :copy()",
           alignment, (size_t)(array->address % alignment));
  if (!array->size && arguments->plan->info->params[slot->position].is_reference)
    REFUSE(L, arguments, slot, "needs one element to refer to, got none");
  bind_array(array, slot, arguments, lanes);
}

bool needs_staging(lua_State *L, int index) {
  const Array *array = test_array(L, index);
  if (array) return !array->contiguous && !array->pitched;
  return lua_istable(L, index) || lua_type(L, index) == LUA_TSTRING;
}

bool bind_directly(lua_State *L, Arguments *arguments) {
  const Plan *plan = arguments->plan;
  for (int i = 0; i < plan->info->param_count; i++) {
    if (plan->slots[i].kind != SLOT_POINTER)
      bind_scalar(L, FIRST_ARGUMENT + i, &plan->slots[i], arguments);
    else if (needs_staging(L, FIRST_ARGUMENT + i))
      return false;
    else
      bind_pointer(L, FIRST_ARGUMENT + i, &plan->slots[i], arguments);
  }
  return true;
}
