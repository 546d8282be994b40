#include "bindings/kernel/temporaries.h"

#include "bindings/array/table.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/kernel/boxed_lists.h"
#include "bindings/kernel/shared_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_pointer(lua_State *L, Temporaries *temporaries, int index, Binding binding) {
  lua_pushvalue(L, index);
  lua_rawseti(L, temporaries->values, 2 * temporaries->count + 1);
  temporaries->pointers[temporaries->count++] = binding;
}

static Status read_pointer_field(PointerReader *reader, lua_State *L, int index,
                                 const Dtype *pointer, void *out) {
  Temporaries *temporaries = (Temporaries *)reader;
  Binding binding = *temporaries->reading;
  set_pointer_binding(&binding, pointer);
  binding.offset = (uint32_t)((char *)out - temporaries->arguments->params);
  if (!lua_checkstack(L, 1)) return fail(ERR_HOST_MEMORY, "is nested too deeply");
  add_pointer(L, temporaries, index, binding);
  return OK;
}

static void find_pointers(lua_State *L, Temporaries *temporaries) {
  Arguments *arguments = temporaries->arguments;
  const ParamLayout *layout = arguments->layout;
  for (const Binding *at = layout->bindings; at < layout->bindings + layout->count; at++) {
    temporaries->reading = at;
    if (at->kind == BIND_POINTER || (at->kind == BIND_LIST && at->element))
      add_pointer(L, temporaries, at->index, *at);
    if (at->kind == BIND_STRUCT &&
        element_store(L, at->index, binding_param(layout, at)->type, arguments->params + at->offset,
                      &temporaries->reader) != OK)
      raise_argument(L, arguments, at);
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
static void check_writers(lua_State *L, const Temporaries *temporaries, int i, const Array *view) {
  const Binding *binding = &temporaries->pointers[i];
  for (int j = 0; binding->writes && j < temporaries->count; j++) {
    push_given(L, temporaries, j);
    const Array *other = test_array(L, -1);
    lua_pop(L, 1);
    if (!other || array_is_freed(other) || !temporaries->pointers[j].writes) continue;
    if (same_view(view, other) || !may_overlap(view, other)) continue;
    REFUSE(L, temporaries->arguments, binding,
           "is a strided view that overlaps argument %d, and both may be written; make one "
           "parameter const, or pass a :copy()",
           temporaries->pointers[j].index - 1);
  }
}

/* An earlier pointer that was given the same table or view as the value on top, or -1. */
static int find_twin(lua_State *L, const Temporaries *temporaries, int i) {
  const Array *view = test_array(L, -1);
  for (int j = 0; j < i && lua_type(L, -1) != LUA_TSTRING; j++) {
    push_given(L, temporaries, j);
    const Array *other = test_array(L, -1);
    bool same = lua_rawequal(L, -1, -2) || (view && other && same_view(view, other));
    lua_pop(L, 1);
    if (same) return j;
  }
  return -1;
}

static void pack_view(lua_State *L, const Temporaries *temporaries, const Array *view) {
  Array shape = *view; /* the view may be freed while its copy is made */
  const Array *packed = push_array(L, temporaries->state, temporaries->arguments->stream,
                                   view->dtype, shape.ndim, shape.shape);
  CHECK_WITH_MEMORY(L, array_copy(packed, check_array(L, -2), temporaries->arguments->stream));
}

static void upload_string(lua_State *L, const Temporaries *temporaries, Binding *binding) {
  const Dtype *dtype = binding_dtype(binding);
  if (!dtype || binding->writes || (dtype->kind != DTYPE_INT8 && dtype->kind != DTYPE_UINT8))
    REFUSE(L, temporaries->arguments, binding,
           "needs an array, got %s; only const char * takes a string, so use cuda.frombytes",
           describe_value(L, -1).text);
  const char *text = lua_tostring(L, -1);
  int64_t size = (int64_t)lua_rawlen(L, -1) + 1; /* with its terminator */
  const Array *copy =
      push_array(L, temporaries->state, temporaries->arguments->stream, dtype, 1, &size);
  CHECK_WITH_MEMORY(L, array_upload(copy, text, temporaries->arguments->stream));
  binding->counts = false;
}

static void upload_table(lua_State *L, const Temporaries *temporaries, const Binding *binding) {
  const Arguments *arguments = temporaries->arguments;
  const ParamLayout *layout = arguments->layout;
  const Dtype *dtype = binding_dtype(binding);
  if (!dtype)
    REFUSE(L, arguments, binding,
           "does not say what type a table should become; use cuda.array(t, dtype)");
  char error_prefix[256];
  if (layout->info)
    snprintf(error_prefix, sizeof error_prefix, "%.100s: argument %d (%.100s)", layout->title,
             binding->index - 1, binding_param(layout, binding)->declaration);
  else
    snprintf(error_prefix, sizeof error_prefix, "%.100s: '%.100s'", layout->title, binding->name);
  if (is_boxed(binding)) push_boxed(L, binding->axis);
  Array *array =
      push_array_from_table(L, temporaries->state, arguments->stream, lua_gettop(L),
                            is_boxed(binding) ? dtype_scalar(DTYPE_INT64) : dtype, error_prefix);
  if (is_boxed(binding)) array->dtype = dtype; /* which tells it from a list of integers */
  if (binding->kind == BIND_LIST && (array->ndim != binding->axis || array->size > binding->high))
    raise_error(L, "%s changed its shape during the call", error_prefix);
  warn_of_bits(L, -2, dtype, binding, arguments);
}

/* Pushes the temporary array for the value on top. */
static void make_temporary(lua_State *L, Temporaries *temporaries, int i) {
  Binding *binding = &temporaries->pointers[i];
  const Array *view = test_array(L, -1);
  if (view) {
    check_array_argument(L, view, binding, temporaries->arguments);
    check_writers(L, temporaries, i, view);
  } else if (temporaries->arguments->stream->recording) {
    REFUSE(L, temporaries->arguments, binding,
           "got %s, which cannot be recorded in a graph; make an array of it before cuda.graph",
           describe_value(L, -1).text);
  }
  int twin = find_twin(L, temporaries, i);
  if (twin >= 0) {
    push_temporary(L, temporaries, twin);
    const Dtype *first = test_array(L, -1)->dtype;
    if (binding->kind == BIND_LIST && binding->element != first)
      raise_error(L,
                  "%s: '%s' and '%s' are one table of integers, and one of them is given floats; "
                  "make an array of it",
                  temporaries->arguments->layout->title, temporaries->pointers[twin].name,
                  binding->name);
    if (!view &&
        (!binding_dtype(binding) || dtype_check_layout(binding_dtype(binding), first) != OK))
      REFUSE(L, temporaries->arguments, binding,
             "is the same table as argument %d, which holds it as %s; pass separate tables",
             temporaries->pointers[twin].index - 1, first->name);
  } else if (view) {
    pack_view(L, temporaries, view);
  } else if (lua_istable(L, -1)) {
    upload_table(L, temporaries, binding);
  } else {
    upload_string(L, temporaries, binding);
  }
}

void temporaries_begin(lua_State *L, Temporaries *temporaries, State *state, Arguments *arguments) {
  const ParamLayout *layout = arguments->layout;
  size_t most = layout->most_accesses,
         size = most * (sizeof(Access) + sizeof(Binding)) + layout->bytes;
  arguments->accesses = memset(lua_newuserdatauv(L, size, 0), 0, size);
  Binding *pointers = (Binding *)(arguments->accesses + most);
  arguments->params = (char *)(pointers + most);
  lua_createtable(L, 2 * (int)most, 0);
  *temporaries =
      (Temporaries){{read_pointer_field}, arguments, state, lua_gettop(L), .pointers = pointers};
  find_pointers(L, temporaries);
  for (int i = 0; i < temporaries->count; i++, lua_settop(L, temporaries->values)) {
    push_given(L, temporaries, i);
    compute_arrays(L, lua_gettop(L), lua_gettop(L)); /* it may be a field of a struct */
    if (!needs_temporary(L, -1)) continue;
    make_temporary(L, temporaries, i);
    lua_rawseti(L, temporaries->values, 2 * i + 2);
  }
  share_rows(L, temporaries);
  for (int i = 0; i < temporaries->count; i++, lua_settop(L, temporaries->values)) {
    if (push_temporary(L, temporaries, i) == LUA_TNIL) push_given(L, temporaries, i);
    if (pointers[i].kind == BIND_LIST)
      lua_replace(L, pointers[i].index);
    else
      bind_parameter(L, -1, &pointers[i], arguments);
  }
  arguments->has_pointers = true;
}

void temporaries_check_room(lua_State *L, const Temporaries *temporaries) {
  for (int i = 0; i < temporaries->count; i++) {
    bool is_empty = push_given(L, temporaries, i) == LUA_TTABLE && lua_rawlen(L, -1) == 0 &&
                    push_temporary(L, temporaries, i) && !test_array(L, -1)->size;
    if (is_empty && temporaries->pointers[i].writes)
      REFUSE(L, temporaries->arguments, &temporaries->pointers[i],
             "got an empty table, which has no room for results; fill it first, as { 0 }, or pass "
             "cuda.zeros(n)");
    lua_settop(L, temporaries->values);
  }
}

void temporaries_finish(lua_State *L, const Temporaries *temporaries, bool launched) {
  for (int i = 0; launched && i < temporaries->count; i++) {
    int given = lua_gettop(L) + 1;
    push_given(L, temporaries, i);
    if (temporaries->pointers[i].writes && push_temporary(L, temporaries, i) != LUA_TNIL) {
      const Array *temporary = test_array(L, -1);
      if (is_boxed(&temporaries->pointers[i]))
        boxed_write_back(L, given, temporary, temporaries->arguments->stream);
      else if (lua_istable(L, given))
        table_write_back(L, given, temporary, temporaries->arguments->stream);
      else
        CHECK_WITH_MEMORY(
            L, array_copy(check_array(L, given), temporary, temporaries->arguments->stream));
    }
    lua_settop(L, given - 1);
  }
  for (int i = 0; i < temporaries->count; i++) {
    if (push_temporary(L, temporaries, i) != LUA_TNIL) close_object(lua_touserdata(L, -1));
    push_given(L, temporaries, i);
    if (temporaries->pointers[i].kind == BIND_LIST) lua_copy(L, -1, temporaries->pointers[i].index);
    lua_pop(L, 2);
  }
}
