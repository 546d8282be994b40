#include "bindings/kernel/temporaries.h"

#include "bindings/array/table.h"
#include "bindings/core/gc_pacing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int push_given(lua_State *L, const Staging *staging, int i) {
  return lua_rawgeti(L, staging->values, 2 * i + 1);
}

/* Nil where the kernel gets the given value itself. */
static int push_temporary(lua_State *L, const Staging *staging, int i) {
  return lua_rawgeti(L, staging->values, 2 * i + 2);
}

static void add_pointer(lua_State *L, Staging *staging, int index, Slot slot) {
  lua_pushvalue(L, index);
  lua_rawseti(L, staging->values, 2 * staging->count + 1);
  staging->pointers[staging->count++] = slot;
}

static Status read_pointer_field(PointerReader *reader, lua_State *L, int index,
                                 const Dtype *pointer, void *out) {
  Staging *staging = (Staging *)reader;
  Slot slot = staging->arguments->plan->slots[staging->position];
  slot.kind = SLOT_POINTER;
  slot.offset = (uint32_t)((char *)out - staging->arguments->params);
  slot.writes = !pointer->points_to_const;
  slot.counts = true;
  slot.element = pointer->element;
  if (!lua_checkstack(L, 1)) return fail(ERR_HOST_MEMORY, "is nested too deeply");
  add_pointer(L, staging, index, slot);
  return OK;
}

static void read_pointers_and_aggregates(lua_State *L, Staging *staging) {
  const Plan *plan = staging->arguments->plan;
  for (int i = 0; i < plan->info->param_count; i++) {
    const Slot *slot = &plan->slots[i];
    staging->position = i;
    if (slot->kind == SLOT_POINTER) add_pointer(L, staging, FIRST_ARGUMENT + i, *slot);
    if (slot->kind != SLOT_AGGREGATE) continue;
    char *out = staging->arguments->params + slot->offset;
    if (element_store(L, FIRST_ARGUMENT + i, plan->info->params[i].type, out, &staging->reader) !=
        OK)
      raise_argument(L, plan, i);
  }
}

static bool same_view(const Array *a, const Array *b) {
  size_t bytes = (size_t)a->ndim * sizeof a->shape[0];
  return a->address == b->address && a->dtype == b->dtype && a->ndim == b->ndim &&
         memcmp(a->shape, b->shape, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0;
}

/* The bytes that an array can touch, as a range that repeats every `period`. */
static void fold(const Array *array, int64_t period, int64_t *first, int64_t *length) {
  int64_t low = (int64_t)(array->address % (uint64_t)period);
  *length = (int64_t)array->dtype->size;
  for (int axis = 0; axis < array->ndim; axis++) {
    int64_t reach =
        array->strides[axis] % period ? array->strides[axis] * (array->shape[axis] - 1) : 0;
    *length += llabs(reach);
    if (reach < 0) low += reach;
  }
  *first = (low % period + period) % period;
}

/* False for views that lie apart or interleave, as two columns or two fields do. */
static bool may_overlap(const Array *a, const Array *b) {
  Access x = array_access(a, false), y = array_access(b, false);
  if (x.address >= y.address + y.size || y.address >= x.address + x.size) return false;
  for (int axis = 0; axis < a->ndim; axis++) {
    int64_t period = llabs(a->strides[axis]), a_first, a_length, b_first, b_length;
    if (!period) continue;
    fold(a, period, &a_first, &a_length);
    fold(b, period, &b_first, &b_length);
    int64_t gap = (b_first - a_first + period) % period;
    if (a_length <= gap && gap + b_length <= period) return false;
  }
  return true;
}

/* Unpacking a view would undo what the kernel wrote to the same bytes through another pointer. */
static void check_writers(lua_State *L, const Staging *staging, int i, const Array *view) {
  const Slot *slot = &staging->pointers[i];
  for (int j = 0; slot->writes && j < staging->count; j++) {
    push_given(L, staging, j);
    const Array *other = test_array(L, -1);
    lua_pop(L, 1);
    if (!other || array_is_freed(other) || !staging->pointers[j].writes) continue;
    if (same_view(view, other) || !may_overlap(view, other)) continue;
    REFUSE(L, staging->arguments, slot,
           "is a strided view that overlaps argument %d, and both may be written; make one "
           "parameter const, or pass a :copy()",
           staging->pointers[j].position + 1);
  }
}

/* An earlier pointer that was given the same table or view as the value on top, or -1. */
static int find_twin(lua_State *L, const Staging *staging, int i) {
  const Array *view = test_array(L, -1);
  for (int j = 0; j < i && lua_type(L, -1) != LUA_TSTRING; j++) {
    push_given(L, staging, j);
    const Array *other = test_array(L, -1);
    bool same = lua_rawequal(L, -1, -2) || (view && other && same_view(view, other));
    lua_pop(L, 1);
    if (same) return j;
  }
  return -1;
}

static void pack_view(lua_State *L, const Staging *staging, const Array *view) {
  Array shape = *view; /* the view may be freed while its copy is made */
  const Array *packed =
      push_array(L, staging->state, staging->stream, view->dtype, shape.ndim, shape.shape);
  CHECK_WITH_MEMORY(L, array_copy(packed, check_array(L, -2), staging->stream));
}

static void upload_string(lua_State *L, const Staging *staging, Slot *slot) {
  const Dtype *dtype = slot_dtype(slot);
  if (!dtype || slot->writes || (dtype->kind != DTYPE_INT8 && dtype->kind != DTYPE_UINT8))
    REFUSE(L, staging->arguments, slot,
           "needs an array, got %s; only const char * takes a string, so use cuda.frombytes",
           describe_value(L, -1).text);
  const char *text = lua_tostring(L, -1);
  int64_t size = (int64_t)lua_rawlen(L, -1) + 1; /* with its terminator */
  const Array *copy = push_array(L, staging->state, staging->stream, dtype, 1, &size);
  CHECK_WITH_MEMORY(L, array_upload(copy, text, staging->stream));
  slot->counts = false;
}

static void upload_table(lua_State *L, const Staging *staging, const Slot *slot) {
  const KernelInfo *info = staging->arguments->plan->info;
  const Dtype *dtype = slot_dtype(slot);
  if (!dtype)
    REFUSE(L, staging->arguments, slot,
           "does not say what type a table should become; use cuda.array(t, dtype)");
  char what[256];
  snprintf(what, sizeof what, "%.100s: argument %d (%.100s)", info->name, slot->position + 1,
           info->params[slot->position].declaration);
  push_array_from_table(L, staging->state, staging->stream, lua_gettop(L), dtype, what);
  warn_of_bits(L, -2, dtype, slot, staging->arguments);
}

/* Pushes the temporary array for the value on top. */
static void stage(lua_State *L, Staging *staging, int i) {
  Slot *slot = &staging->pointers[i];
  const Array *view = test_array(L, -1);
  if (view) {
    check_array_argument(L, view, slot, staging->arguments);
    check_writers(L, staging, i, view);
  } else if (staging->stream->recording) {
    REFUSE(L, staging->arguments, slot,
           "got %s, which cannot be recorded in a graph; make an array of it before cuda.graph",
           describe_value(L, -1).text);
  }
  int twin = find_twin(L, staging, i);
  if (twin >= 0) {
    push_temporary(L, staging, twin);
    const Dtype *first = test_array(L, -1)->dtype;
    if (!view && (!slot_dtype(slot) || dtype_check_layout(slot_dtype(slot), first) != OK))
      REFUSE(L, staging->arguments, slot,
             "is the same table as argument %d, which holds it as %s; pass separate tables",
             staging->pointers[twin].position + 1, first->name);
  } else if (view) {
    pack_view(L, staging, view);
  } else if (lua_istable(L, -1)) {
    upload_table(L, staging, slot);
  } else {
    upload_string(L, staging, slot);
  }
}

static void bind_all(lua_State *L, const Staging *staging) {
  const Plan *plan = staging->arguments->plan;
  for (int i = 0; i < staging->count; i++) {
    if (push_temporary(L, staging, i) == LUA_TNIL) {
      lua_pop(L, 1);
      push_given(L, staging, i);
    }
    bind_pointer(L, -1, &staging->pointers[i], staging->arguments);
    lua_pop(L, 1);
  }
  for (int i = 0; i < plan->info->param_count; i++)
    if (plan->slots[i].kind < SLOT_POINTER)
      bind_scalar(L, FIRST_ARGUMENT + i, &plan->slots[i], staging->arguments);
}

void staging_begin(lua_State *L, Staging *staging, State *state, Stream *stream,
                   Arguments *arguments) {
  const Plan *plan = arguments->plan;
  size_t most = plan->most_accesses,
         size = most * (sizeof(Access) + sizeof(Slot)) + plan->info->param_bytes;
  arguments->accesses = memset(lua_newuserdatauv(L, size, 0), 0, size);
  Slot *pointers = (Slot *)(arguments->accesses + most);
  arguments->params = (char *)(pointers + most);
  lua_createtable(L, 2 * (int)most, 0);
  *staging =
      (Staging){{read_pointer_field}, arguments, stream, state, lua_gettop(L), pointers, 0, 0};
  read_pointers_and_aggregates(L, staging);
  for (int i = 0; i < staging->count; i++) {
    push_given(L, staging, i);
    if (needs_staging(L, -1)) {
      stage(L, staging, i);
      lua_rawseti(L, staging->values, 2 * i + 2);
    }
    lua_settop(L, staging->values);
  }
  bind_all(L, staging);
}

void staging_check_room(lua_State *L, const Staging *staging) {
  for (int i = 0; i < staging->count; i++) {
    bool is_empty = push_given(L, staging, i) == LUA_TTABLE && lua_rawlen(L, -1) == 0 &&
                    push_temporary(L, staging, i) && !test_array(L, -1)->size;
    if (is_empty && staging->pointers[i].writes)
      REFUSE(L, staging->arguments, &staging->pointers[i],
             "got an empty table, which has no room for results; fill it first, as { 0 }, or pass "
             "cuda.zeros(n)");
    lua_settop(L, staging->values);
  }
}

void staging_finish(lua_State *L, const Staging *staging, bool launched) {
  for (int i = 0; launched && i < staging->count; i++) {
    int given = staging->values + 1;
    push_given(L, staging, i);
    if (staging->pointers[i].writes && push_temporary(L, staging, i) != LUA_TNIL) {
      const Array *temporary = test_array(L, -1);
      if (lua_istable(L, given))
        table_write_back(L, given, temporary, staging->stream);
      else
        CHECK_WITH_MEMORY(L, array_copy(check_array(L, given), temporary, staging->stream));
    }
    lua_settop(L, staging->values);
  }
  for (int i = 0; i < staging->count; i++) {
    if (push_temporary(L, staging, i) != LUA_TNIL) close_object(lua_touserdata(L, -1));
    lua_pop(L, 1);
  }
}
