/* Indexing an array, and assigning to it. */
#include "bindings/array/array_parts.h"
#include "bindings/array/element.h"
#include "bindings/array/replaced.h"
#include "bindings/array/table.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/options.h"
#include "runtime/array/view.h"

#include <stdio.h>

static int64_t index_count(lua_State *L, const Array *array) {
  if (array->ndim > 0) return array->shape[0];
  if (!array_is_record(array))
    raise_error(L, "an array with no axes has no length and no index; :totable() gives its value");
  return dtype_member_count(array->dtype);
}

static lua_Integer check_index(lua_State *L) {
  lua_Integer index;
  if (!to_integer(L, 2, &index))
    raise_error(L, "an array's index must be an integer, got %s%s", describe_value(L, 2).text,
                lua_istable(L, 2)  ? "; :slice takes ranges"
                : test_array(L, 2) ? "; :take and :filter take arrays"
                                   : "");
  return index;
}

/* Makes `view` into `view[index]`: a row, an element, or a field of one element. */
static void select_index(lua_State *L, Array *view, lua_Integer index) {
  long long count = index_count(L, view);
  if (index < 1 || index > count)
    raise_error(L, "index %lld is out of range: the length is %lld%s", (long long)index, count,
                index < 1 ? ", and indices start at 1" : "");
  if (view->ndim > 0) {
    view_select(view, 0, index - 1);
    return;
  }
  DtypeField field = dtype_member(view->dtype, (int)index - 1);
  check_status(L, view_field(view, &field));
}

/* Pushes a part of `array`: a single scalar is downloaded, and anything else becomes a view. */
static int push_part(lua_State *L, const Array *array, const Array *part) {
  if (part->ndim > 0 || array_is_record(part)) {
    push_array_part(L, array, part);
    if (part->ndim == 0) watch_element(L, part);
    return 1;
  }
  Stream *stream = array_stream(L, array);
  char small[SMALL_SCRATCH];
  void *bytes = push_scratch(L, part->dtype->size, small);
  check_status(L, array_check_live(array));
  check_status(L, array_download(part, bytes, stream));
  element_push(L, part->dtype, bytes);
  return 1;
}

/* Handles `a.name` where the elements have a field of that name. It gives the array's method or
   property if there is one, and otherwise raises an error that shows how to reach the field. */
static int index_past_field(lua_State *L) {
  const char *name = lua_tostring(L, 2);
  check_array(L, 1);
  push_index_object(L);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 2);
  int outcome = lua_pcall(L, 2, 1, 0);
  if (outcome != LUA_ERRRUN) return outcome == LUA_OK ? 1 : lua_error(L);
  raise_error(L, "'%s' is a field of each element; write a[i].%s, or a:field(\"%s\") for all", name,
              name, name);
}

/* On a single element, a field hides a method or a property of the same name. */
static int index_by_name(lua_State *L) {
  const Array *array = test_array(L, 1);
  DtypeField field;
  if (!array) array = check_array(L, 1);
  if (!array->dtype || array_state(array)->closed || array->dtype->kind < DTYPE_VECTOR ||
      !dtype_find_field(array->dtype, lua_tostring(L, 2), &field))
    return index_object(L);
  if (array->ndim > 0) return index_past_field(L);
  Array part = *check_array(L, 1);
  check_status(L, view_field(&part, &field));
  return push_part(L, array, &part);
}

int array_index_metamethod(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) return index_by_name(L);
  const Array *array = check_array(L, 1);
  lua_Integer index = check_index(L);
  if (index == index_count(L, array) + 1) return 0; /* so that ipairs ends */
  Array part = *array;
  select_index(L, &part, index);
  return push_part(L, array, &part);
}

int array_len_metamethod(lua_State *L) {
  lua_pushinteger(L, index_count(L, check_shaped(L, 1)));
  return 1;
}

void fill_with_value(lua_State *L, const Array *array, Stream *stream, int index,
                     const char *error_prefix) {
  char small[SMALL_SCRATCH];
  const Dtype *dtype = array->dtype;
  char *element = push_scratch(L, dtype->size, small);
  bool each_lane = dtype->kind == DTYPE_VECTOR && lua_type(L, index) == LUA_TNUMBER;
  if (each_lane) dtype = dtype->element;
  for (size_t at = 0; at < array->dtype->size; at += dtype->size)
    if (element_store(L, index, dtype, element + at, NULL) != OK)
      raise_error(L, "%s: the %s value %s", error_prefix, array->dtype->name, failure_text());
  CHECK_WITH_MEMORY(L, array_fill(array, element, stream));
  lua_pop(L, 1);
}

/* Whether assignment may convert between these dtypes. Rounding to a float is allowed; any other
   conversion that can change a value needs :astype. */
static bool keeps_values(const Dtype *to, const Dtype *from) {
  if (to->kind == DTYPE_VECTOR && from->kind == DTYPE_VECTOR)
    return keeps_values(to->element, from->element);
  if (to == from || !dtype_is_scalar(to) || !dtype_is_scalar(from)) return true;
  if (dtype_is_float(to) || dtype_is_complex(to) || from->kind == DTYPE_BOOL) return true;
  return dtype_is_integer(to) && dtype_is_integer(from) && to->size > from->size &&
         integer_low(to) <= integer_low(from);
}

/* `source` must belong to a userdata on the stack. A finalizer may free it before a retry. */
static void assign_array(lua_State *L, const Array *to, const Array *source, Stream *stream,
                         const char *error_prefix) {
  check_call(L, error_prefix, dtype_check_parts(to->dtype, source->dtype));
  if (!keeps_values(to->dtype, source->dtype))
    raise_error(L, "%s: %s may not hold the values of %s; convert them with :astype(\"%s\")",
                error_prefix, to->dtype->name, source->dtype->name, to->dtype->name);
  Array from = *source;
  if (!view_broadcast(&from, to->ndim, to->shape))
    raise_error(L, "%s: shape %s does not fit shape %s", error_prefix,
                shape_text(from.ndim, from.shape).text, shape_text(to->ndim, to->shape).text);
  CHECK_WITH_MEMORY(L, fusion_copy(to, source, stream));
}

static void assign_bytes(lua_State *L, const Array *to, int index, Stream *stream,
                         const char *error_prefix) {
  size_t size;
  const char *bytes = lua_tolstring(L, index, &size);
  if (size != array_bytes(to))
    raise_error(L, "%s: shape %s of %s needs %zu bytes, but the string has %zu", error_prefix,
                shape_text(to->ndim, to->shape).text, to->dtype->name, array_bytes(to), size);
  CHECK_WITH_MEMORY(L, array_upload(to, bytes, stream));
}

/* For a value of `ndim` axes whose elements are all written {re, im}. */
static void refuse_pairs_for_rows(lua_State *L, const Array *to, int ndim,
                                  const char *error_prefix) {
  if (to->ndim > ndim && to->shape[to->ndim - 1] == 2)
    raise_error(L,
                "%s: {a, b} could be one complex number or a row of two; write cuda.complex(a, b), "
                "or cuda.array of the rows",
                error_prefix);
}

/* `to` must belong to a userdata on the stack. A table is first converted to a temporary array, so
   that a bad element leaves `to` unchanged. */
static void assign(lua_State *L, const Array *to, int index, const char *error_prefix) {
  Stream *stream = array_stream(L, to);
  if (test_array(L, index)) {
    assign_array(L, to, check_shaped(L, index), stream, error_prefix);
  } else if (lua_istable(L, index) && !element_is_table(L, index, to->dtype)) {
    Array *values =
        push_array_from_table(L, array_state(to), stream, index, to->dtype, error_prefix);
    if (table_could_be_rows(L, index, values))
      refuse_pairs_for_rows(L, to, values->ndim, error_prefix);
    assign_array(L, to, values, stream, error_prefix);
    array_release(values);
  } else {
    if (dtype_is_complex(to->dtype) && lua_istable(L, index) && lua_rawlen(L, index) == 2)
      refuse_pairs_for_rows(L, to, 0, error_prefix);
    fill_with_value(L, to, stream, index, error_prefix);
  }
}

/* a:assign(array | table | string | number) -> a */
int array_assign_method(lua_State *L) {
  lua_settop(L, 2);
  const Array *to = check_array(L, 1);
  if (lua_type(L, 2) == LUA_TSTRING)
    assign_bytes(L, to, 2, array_stream(L, to), "assign");
  else
    assign(L, to, 2, "assign");
  lua_settop(L, 1);
  return 1;
}

int array_newindex_metamethod(lua_State *L) {
  lua_settop(L, 3);
  warn_if_replaced(L, 3);
  const Array *array = check_array(L, 1);
  Array part = *array;
  char error_prefix[96];
  if (lua_type(L, 2) != LUA_TSTRING) {
    lua_Integer index = check_index(L);
    select_index(L, &part, index);
    snprintf(error_prefix, sizeof error_prefix, "assigning to [%lld]", (long long)index);
  } else if (array_is_record(array)) {
    DtypeField field = check_field(L, 2, array->dtype);
    check_status(L, view_field(&part, &field));
    snprintf(error_prefix, sizeof error_prefix, "assigning to field '%.64s'", field.name);
  } else {
    raise_error(L, "cannot set '%.64s': an array's properties are read-only%s", lua_tostring(L, 2),
                dtype_member_count(array->dtype) ? "; a:field(name):assign(v) sets a field" : "");
  }
  /* Storing one scalar allocates nothing in Lua, so no finalizer can free the array, and `part`
     needs no userdata to hold a reference. */
  if (part.ndim == 0 && dtype_is_scalar(part.dtype) && !test_array(L, 3)) {
    fill_with_value(L, &part, array_stream(L, array), 3, error_prefix);
    return 0;
  }
  Array *view = push_array_part(L, array, &part);
  assign(L, view, 3, error_prefix);
  if (array_is_record(&part)) note_replaced(L, &part, 3);
  array_release(view);
  return 0;
}
